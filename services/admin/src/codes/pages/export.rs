//! A template's codes as a file for a merchant, who needs to tell one batch from another.

use actix_web::get;
use actix_web::web::{Data, Path};
use auth::ReportAccess;
use domain::id::TemplateId;
use store::Database;

use crate::codes::{CodeQuery, TemplateCodes, batch};
use crate::console::downloads;
use crate::console::frame::{Frame, Html};

/// One batch, or else all the codes.
#[get("/templates/{id}/codes/export")]
pub async fn export(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let batch_id = frame.form.id("batch_id");
    let codes = TemplateCodes::find(&db, &caller, *id, CodeQuery { batch_id, ..CodeQuery::default() }).await?;
    let (kind, time) = match batch_id {
        Some(batch_id) => {
            let batch = batch::find_in(&db, &codes.template, batch_id).await?;
            (format!("{}-single-use", batch.count), batch.created_at)
        }
        None => ("all".to_owned(), db.now()),
    };
    let (terms, time) = (&codes.template.terms, frame.zone.local(time).format("%Y-%m-%d-%H%M%S").to_string());
    let name =
        downloads::file_name(&["codes", terms.shop_id.as_deref().unwrap_or("platform"), &terms.name, &kind, &time]);
    crate::codes::export::stream(&name, vec![codes]).await
}
