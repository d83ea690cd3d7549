use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, get, post};
use askama::Template;
use auth::{MarketerAccess, ReportAccess};
use domain::files::distribution::Distribution;
use domain::id::TemplateId;
use domain::offers::template::{MerchantTemplate, TemplateStatus};
use domain::offers::wording::for_merchants;
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::Database;

use super::progress;
use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::distributions::{self, UploadQuery};
use crate::template_lookup;
use crate::uploads::UploadSlots;

#[derive(Template)]
#[template(path = "distributions/pages/upload.html")]
struct UploadPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    distributions: Page<Distribution>,
}

#[get("/templates/{id}/distributions")]
pub async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let shown = template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now());
    let distributions = super::list::find(&db, &caller, &frame, Some(*id)).await?;
    frame.render(UploadPage { frame: &frame, shown, distributions })
}

/// The script sends the file itself as the body, as a caller of the API would, so that it streams.
#[post("/templates/{id}/distributions")]
pub async fn receive(
    caller: MarketerAccess,
    (db, slots): (Data<Database>, Data<UploadSlots>),
    id: Path<TemplateId>,
    query: Query<UploadQuery>,
    request: HttpRequest,
    file: Payload,
) -> Result<Reply<Distribution>, Problem> {
    Frame::check_token_header(&request)?;
    distributions::upload((&db, &slots), &caller, *id, &IdempotencyKey::default(), &query.0, &request, file)
        .await
        .map(Reply)
}
