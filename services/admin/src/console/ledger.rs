use actix_web::get;
use actix_web::web::Data;
use askama::Template;
use auth::ShopAccess;
use chrono::Datelike;
use store::Database;

use super::form::text;
use super::frame::{Frame, Html};
use super::times::{read_date, start_of};
use crate::ledger::{self, LedgerQuery, SealedEntries};

#[derive(Template)]
#[template(path = "ledger.html")]
struct LedgerPage<'a> {
    frame: &'a Frame,
}

/// The form or, once that is filled in, the file.
#[get("/ledger")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let (form, zone, now) = (&mut frame.form, frame.zone, store::now());
    if !form.has("download") {
        let today = now.with_timezone(&zone).date_naive();
        form.set("first_day", today.with_day(1).unwrap_or(today).to_string());
        form.set("last_day", today.to_string());
        return frame.render(LedgerPage { frame: &frame });
    }
    let from = form.optional("first_day", |value| start_of(read_date(value)?, zone));
    let to = form.optional("last_day", |value| start_of(read_date(value)?.succ_opt().ok_or("Give a date.")?, zone));
    if from.zip(to).is_some_and(|(from, to)| to.get() <= from.get()) {
        form.fail("last_day", "The last day is before the first.");
    }
    // A day that is not over is exported as far as it has come.
    let to = to.filter(|to| to.get() <= now);
    let query = LedgerQuery { from, to, shop_id: form.optional("shop_id", text), ..LedgerQuery::default() };
    if let (None, Some(shop_id)) = (&caller.shop_id, &query.shop_id) {
        form.accept(crate::shops::check_exists(&**db, Some(shop_id.as_str())).await, &[("shop_not_found", "shop_id")]);
    }
    if form.is_valid() {
        ledger::csv::stream(SealedEntries::find(&db, caller, query).await?).await
    } else {
        frame.render(LedgerPage { frame: &frame })
    }
}
