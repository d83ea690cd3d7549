use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::{ReportAccess, ShopAccess};
use domain::id::{CodeBatchId, CodeId, TemplateId};
use domain::input::ExternalId;
use domain::offers::code_text::{CodePrefix, TypedCode};
use domain::offers::promo_code::PromoCode;
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use service_kit::http::query::Query;
use store::Database;
use store::offers::codes;
use store::offers::codes::search::Filter;
use utoipa::IntoParams;

use crate::template_lookup;

/// How many of the template's codes were still to be generated when the reply began.
const CODES_PENDING: HeaderName = HeaderName::from_static("couponry-codes-pending");

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CodeQuery {
    #[param(value_type = Option<String>)]
    pub code: Option<TypedCode>,
    /// Codes that start with this, in any case.
    #[param(value_type = Option<String>)]
    pub prefix: Option<CodePrefix>,
    /// False for shared codes alone, and true for single-use ones alone.
    pub single_use: Option<bool>,
    /// Codes that are bound to this customer.
    #[param(value_type = Option<String>)]
    pub customer_id: Option<ExternalId>,
    /// The id of a batch, or of an import.
    #[param(value_type = Option<Uuid>)]
    pub batch_id: Option<CodeBatchId>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<CodeId>,
}

/// Lists a template's codes, newest first. With `Accept: text/csv` it streams all that match.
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
        stream_file(codes).await?
    } else {
        HttpResponse::Ok().json(codes.requested_page().await?)
    };
    reply.headers_mut().insert(CODES_PENDING, HeaderValue::from(pending));
    Ok(reply)
}

/// The codes of one template that match a query.
pub struct TemplateCodes {
    pub template: Template,
    /// How many are still to be generated.
    pub pending: i64,
    query: CodeQuery,
    filter: Filter,
    db: Database,
}

impl TemplateCodes {
    pub async fn find(db: &Database, caller: &ShopAccess, id: TemplateId, query: CodeQuery) -> store::Result<Self> {
        let template = template_lookup::find_own(db, caller, id).await?;
        let ids = match &query.code {
            Some(code) => Some(codes::search::ids_with_text(db, code).await?),
            None => None,
        };
        let (batch_id, single_use, prefix) = (query.batch_id, query.single_use, query.prefix.clone());
        let filter = Filter {
            template_id: id,
            batch_id,
            ids,
            single_use,
            prefix,
            customer_id: query.customer_id.clone().map(String::from),
        };
        Ok(Self { template, pending: codes::manage::count_pending(db, id).await?, query, filter, db: db.clone() })
    }

    pub async fn requested_page(&self) -> store::Result<Page<PromoCode>> {
        self.page(self.query.cursor, self.query.limit).await
    }

    pub async fn page(&self, cursor: Option<CodeId>, limit: Limit) -> store::Result<Page<PromoCode>> {
        let Page { data, next_cursor } = codes::search::list(&self.db, &self.filter, cursor, limit).await?;
        Ok(Page { data: codes::search::view(&self.db, data).await?, next_cursor })
    }
}

async fn stream_file(codes: TemplateCodes) -> Result<HttpResponse, Problem> {
    let (file_name, first_cursor) = (format!("codes-{}.csv", codes.template.id), codes.query.cursor);
    let pages = async move |cursor| Ok(codes.page(cursor, Limit::EXPORT).await?.for_export(|code| code.id, csv_row));
    stream_csv(&file_name, ["code", "status", "used_by", "id"], first_cursor, pages).await
}

fn csv_row(code: PromoCode) -> [String; 4] {
    [
        text_cell(&code.code),
        code.status.as_ref().to_owned(),
        text_cell(&code.used_by.unwrap_or_default()),
        code.id.to_string(),
    ]
}
