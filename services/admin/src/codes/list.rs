use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ReportAccess;
use domain::id::TemplateId;
use domain::offers::promo_code::PromoCode;
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::csv_export::wants_csv;
use service_kit::http::query::Query;
use store::Database;

use super::export;
use super::matching::{CodeQuery, TemplateCodes};

/// How many of the template's codes were still to be generated when the reply began.
const CODES_PENDING: HeaderName = HeaderName::from_static("couponry-codes-pending");

/// Lists the codes of a template's campaign, newest first. With `Accept: text/csv` it streams all that match.
///
/// The header `Couponry-Codes-Pending` says how many are still to be generated.
#[service_kit::route(
    tag = "codes",
    params(CodeQuery, ("id" = Uuid, Path)),
    responses(
        (status = 200, description = "A page, or the file.", content((Page<PromoCode> = "application/json"), (String = "text/csv"))),
    ),
    refusals(template_not_found),
    example(id = "$TEMPLATE", gives = "CODE_ID"),
)]
#[get("/templates/{id}/codes")]
pub async fn list_codes(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    request: HttpRequest,
    query: Query<CodeQuery>,
) -> Result<HttpResponse, Problem> {
    let codes = TemplateCodes::find(&db, &caller, *id, query.0).await?;
    let pending = codes.pending;
    let mut reply = if wants_csv(&request) {
        export::stream(&format!("codes-{id}.csv"), vec![codes]).await?
    } else {
        HttpResponse::Ok().json(codes.requested_page().await?)
    };
    reply.headers_mut().insert(CODES_PENDING, HeaderValue::from(pending));
    Ok(reply)
}
