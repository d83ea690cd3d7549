//! A template's codes as the API's file.

use actix_web::HttpResponse;
use domain::page::Limit;
use domain::promo_code::PromoCode;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};

use super::TemplateCodes;

pub async fn stream(codes: TemplateCodes) -> Result<HttpResponse, Problem> {
    let (file_name, first_cursor) = (format!("codes-{}.csv", codes.template.id), codes.query.cursor);
    let pages = async move |cursor| Ok(codes.page(cursor, Limit::EXPORT).await?.for_export(|code| code.id, row));
    stream_csv(&file_name, ["code", "status", "used_by", "id"], first_cursor, pages).await
}

fn row(code: PromoCode) -> [String; 4] {
    [
        text_cell(&code.code),
        code.status.as_ref().to_owned(),
        text_cell(&code.used_by.unwrap_or_default()),
        code.id.to_string(),
    ]
}
