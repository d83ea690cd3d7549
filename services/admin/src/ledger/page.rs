use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::ReportAccess;
use chrono::Datelike;
use domain::page::Limit;
use service_kit::http::csv_export::Amounts;
use store::Database;

use super::csv;
use super::entries::{LedgerQuery, SealedEntries};
use super::order::{OrderEntries, entries_of_order};
use crate::console::form::text;
use crate::console::frame::{Frame, Html};
use crate::console::times::{read_date, start_of};
use crate::console::{downloads, numbers};
use crate::support::{self, Search};

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "ledger/page.html")]
struct LedgerPage<'a> {
    frame: &'a Frame,
    found: Option<OrderEntries>,
}

/// The forms, with the entries of an order or, once the days are filled in, the file.
#[get("/ledger")]
async fn show(caller: ReportAccess, mut frame: Frame, db: Data<Database>) -> Html {
    if frame.form.has("download") {
        return download(caller, frame, &db).await;
    }
    let (form, today) = (&mut frame.form, frame.zone.local(db.now()).date_naive());
    if !form.was_sent("first_day") {
        form.set("first_day", today.with_day(1).unwrap_or(today).to_string());
        form.set("last_day", today.to_string());
    }
    let order_id = form.optional("order_id", text);
    let query = LedgerQuery { order_id, cursor: form.id("cursor"), limit: Limit::MAX, ..LedgerQuery::default() };
    let found = if query.order_id.is_some() { Some(entries_of_order(&db, caller, query).await?) } else { None };
    frame.render(LedgerPage { frame: &frame, found })
}

async fn download(caller: ReportAccess, mut frame: Frame, db: &Database) -> Html {
    let (form, zone, now) = (&mut frame.form, frame.zone, db.now());
    let from = form.optional("first_day", |value| start_of(read_date(value)?, zone));
    let to = form.optional("last_day", |value| start_of(read_date(value)?.succ_opt().ok_or("Give a date.")?, zone));
    if from.zip(to).is_some_and(|(from, to)| to.get() <= from.get()) {
        form.fail("last_day", "The last day is before the first.");
    }
    // A day that is not over is exported as far as it has come.
    let to = to.filter(|to| to.get() <= now);
    let query = LedgerQuery { from, to, shop_id: form.optional("shop_id", text), ..LedgerQuery::default() };
    if let (None, Some(shop_id)) = (&caller.shop_id, &query.shop_id) {
        form.accept(crate::shops::check_exists(db, Some(shop_id.as_str())).await, &[("shop_not_found", "shop_id")]);
    }
    if !form.is_valid() {
        return frame.render(LedgerPage { frame: &frame, found: None });
    }
    let shop = caller.shop_id.as_deref().or(query.shop_id.as_ref().map(|id| id.as_str())).unwrap_or("all-shops");
    let name = |what| downloads::file_name(&[what, shop, &downloads::period(&frame)]);
    let (search, shop_id) = (Search { from, to, ..Search::default() }, query.shop_id.clone().map(String::from));
    let export =
        support::Export { db: db.clone(), shop_id: caller.shop_id.clone().or(shop_id), amounts: Amounts::Decimal };
    match frame.form.value("download") {
        "orders" => export.of_redemptions(&caller, search, &name("orders")).await,
        "coupons" => export.of_coupons(&caller, search, &name("coupons")).await,
        _ => {
            let name = name("ledger");
            csv::stream(SealedEntries::find(db, caller, query).await?, Amounts::Decimal, &name).await
        }
    }
}
