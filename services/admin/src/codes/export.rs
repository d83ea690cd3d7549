//! Codes as a CSV file, which an import reads back as they were.

use actix_web::HttpResponse;
use chrono::{DateTime, SecondsFormat, Utc};
use domain::files::code_cells::UNLIMITED;
use domain::offers::promo_code::PromoCode;
use domain::page::Limit;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};

use super::matching::TemplateCodes;

const HEADER: [&str; 11] = [
    "code",
    "status",
    "used_by",
    "id",
    "kind",
    "customer_id",
    "uses",
    "max_uses",
    "expires_at",
    "batch_id",
    "created_at",
];

/// One list after another, each from its query's cursor.
pub async fn stream(file_name: &str, lists: Vec<TemplateCodes>) -> Result<HttpResponse, Problem> {
    let pages = async move |(place, cursor): (usize, _)| {
        let Some(codes) = lists.get(place) else { return Ok((Vec::new(), None)) };
        let page = codes.page(Option::or(cursor, codes.query.cursor), Limit::EXPORT).await?;
        let (rows, next) = page.for_export(|code| code.id, row);
        Ok((rows, Some(next.map_or((place + 1, None), |cursor| (place, cursor)))))
    };
    stream_csv(file_name, HEADER, (0, None), pages).await
}

fn row(code: PromoCode) -> [String; 11] {
    let time = |time: DateTime<Utc>| time.to_rfc3339_opts(SecondsFormat::AutoSi, true);
    [
        text_cell(&code.code),
        code.status.as_ref().to_owned(),
        text_cell(&code.used_by.unwrap_or_default()),
        code.id.to_string(),
        if code.single_use { "single_use" } else { "shared" }.to_owned(),
        text_cell(&code.customer_id.unwrap_or_default()),
        code.uses.to_string(),
        code.max_uses.map_or_else(|| UNLIMITED.to_owned(), |cap| cap.to_string()),
        code.expires_at.map(time).unwrap_or_default(),
        code.batch_id.map(|id| id.to_string()).unwrap_or_default(),
        time(code.created_at),
    ]
}
