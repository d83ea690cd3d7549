//! The ledger as a file, for the API and the console.

use actix_web::HttpResponse;
use chrono::SecondsFormat;
use domain::orders::ledger::LedgerEntry;
use domain::page::Limit;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};

use super::entries::SealedEntries;

const HEADER: [&str; 13] = [
    "id",
    "type",
    "occurred_at",
    "order_id",
    "redemption_id",
    "refund_id",
    "line_id",
    "shop_id",
    "template_id",
    "coupon_id",
    "funder",
    "currency",
    "amount",
];

pub async fn stream(entries: SealedEntries, file_name: &str) -> Result<HttpResponse, Problem> {
    let first_cursor = entries.query.cursor;
    let pages = async move |cursor| Ok(entries.page(cursor, Limit::EXPORT).await?.for_export(|entry| entry.id, row));
    stream_csv(file_name, HEADER, first_cursor, pages).await
}

fn row(entry: LedgerEntry) -> [String; 13] {
    [
        entry.id.to_string(),
        entry.kind.as_ref().to_owned(),
        entry.occurred_at.to_rfc3339_opts(SecondsFormat::Micros, true),
        text_cell(&entry.order_id),
        entry.redemption_id.to_string(),
        text_cell(&entry.refund_id.unwrap_or_default()),
        text_cell(&entry.line_id),
        text_cell(&entry.shop_id.unwrap_or_default()),
        entry.template_id.to_string(),
        entry.coupon_id.to_string(),
        entry.funder.as_ref().to_owned(),
        entry.currency,
        entry.amount.to_string(),
    ]
}
