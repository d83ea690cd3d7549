//! The ledger as a file, for the API and the console.

use actix_web::HttpResponse;
use domain::offers::template::Template;
use domain::orders::ledger::LedgerEntry;
use domain::page::Limit;
use service_kit::Problem;
use service_kit::http::csv_export::{Amounts, stream_csv, text_cell, time_cell};
use store::orders::ledger::details::{self, Details};

use super::entries::SealedEntries;
use super::order::own_templates;

const HEADER: [&str; 16] = [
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
    "sku",
    "template_name",
    "code",
];

pub async fn stream(entries: SealedEntries, amounts: Amounts, file_name: &str) -> Result<HttpResponse, Problem> {
    let first_cursor = entries.query.cursor;
    let pages = async move |cursor| {
        let page = entries.page(cursor, Limit::EXPORT).await?;
        let templates = own_templates(&entries.db, &entries.caller, &page.data).await?;
        let mut details = details::of(&entries.db, &page.data).await?.into_iter();
        let line = |entry: LedgerEntry| {
            let template = templates.get(&entry.template_id);
            row(entry, details.next().unwrap_or_default(), template, amounts)
        };
        Ok(page.for_export(|entry| entry.id, line))
    };
    stream_csv(file_name, HEADER, first_cursor, pages).await
}

/// A shop gets no `template` for one of the platform's, whose codes are worth money to whoever learns them.
fn row(entry: LedgerEntry, details: Details, template: Option<&Template>, amounts: Amounts) -> [String; 16] {
    [
        entry.id.to_string(),
        entry.kind.as_ref().to_owned(),
        time_cell(entry.occurred_at),
        text_cell(&entry.order_id),
        entry.redemption_id.to_string(),
        text_cell(&entry.refund_id.unwrap_or_default()),
        text_cell(&entry.line_id),
        text_cell(&entry.shop_id.unwrap_or_default()),
        entry.template_id.to_string(),
        entry.coupon_id.to_string(),
        entry.funder.as_ref().to_owned(),
        entry.currency.clone(),
        amounts.cell(entry.amount, &entry.currency),
        text_cell(&details.sku.unwrap_or_default()),
        text_cell(template.map_or("", |template| &template.terms.name)),
        text_cell(&template.and(details.code).unwrap_or_default()),
    ]
}
