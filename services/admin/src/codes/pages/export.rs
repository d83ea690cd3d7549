//! A template's codes as a file for a merchant, who needs to tell one batch from another.

use actix_web::get;
use actix_web::web::{Data, Path};
use auth::ReportAccess;
use chrono::SecondsFormat;
use domain::id::TemplateId;
use domain::offers::promo_code::PromoCode;
use domain::page::Limit;
use service_kit::http::csv_export::{stream_csv, text_cell};
use store::Database;

use crate::codes::{CodeQuery, TemplateCodes, batch};
use crate::console::downloads;
use crate::console::frame::{Frame, Html};

const HEADER: [&str; 9] =
    ["code", "kind", "status", "used_by", "created_at", "batch_id", "customer_id", "uses", "max_uses"];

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
    let pages = async move |cursor| Ok(codes.page(cursor, Limit::EXPORT).await?.for_export(|code| code.id, row));
    stream_csv(&name, HEADER, None, pages).await
}

fn row(code: PromoCode) -> [String; 9] {
    [
        text_cell(&code.code),
        if code.single_use { "single_use" } else { "shared" }.to_owned(),
        code.status.as_ref().to_owned(),
        text_cell(&code.used_by.unwrap_or_default()),
        code.created_at.to_rfc3339_opts(SecondsFormat::Secs, true),
        code.batch_id.map(|id| id.to_string()).unwrap_or_default(),
        text_cell(&code.customer_id.unwrap_or_default()),
        code.uses.to_string(),
        code.max_uses.map(|cap| cap.to_string()).unwrap_or_default(),
    ]
}
