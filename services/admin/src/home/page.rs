//! The first page: how the last days went, and which templates need a look.

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::ShopAccess;
use domain::offers::wording::for_merchants;
use service_kit::Problem;
use store::Database;
use store::offers::templates::attention::Reason;

use crate::console::frame::{Frame, Html, redirect};
use crate::console::{numbers, paths, wording};
use crate::home::{self, Comparison};

const DAYS: [u64; 3] = [7, 30, 90];
const USUAL_DAYS: u64 = 30;
const MAX_LISTED: usize = 6;

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "home/page.html")]
struct HomePage<'a> {
    frame: &'a Frame,
    days: u64,
    comparison: Option<Comparison>,
    lists: Vec<List>,
    failed_webhooks: u64,
}

struct List {
    title: &'static str,
    /// With none, an empty list is not shown.
    when_empty: &'static str,
    /// Each template's id and name, and what there is to say of it.
    items: Vec<(domain::id::TemplateId, String, String)>,
    has_more: bool,
}

impl HomePage<'_> {
    fn change(&self, now: &i64, before: &i64) -> String {
        let (difference, base) = (i128::from(now.abs_diff(*before)), i128::from(*before).max(0));
        let tenths = (1000 * difference + base / 2).checked_div(base);
        let percent = tenths.map(|tenths| numbers::percentage(i64::try_from(10 * tenths).unwrap_or(i64::MAX)));
        match percent {
            _ if now == before => "The same as before".to_owned(),
            Some(percent) => format!("{} {percent}", if now > before { "Up" } else { "Down" }),
            None if *before == 0 => "None before".to_owned(),
            // Refunds outweighed sales, and a percentage of that would mislead.
            None => if now > before { "Up" } else { "Down" }.to_owned(),
        }
    }
}

#[get("/home")]
async fn show(caller: Result<ShopAccess, Problem>, frame: Frame, db: Data<Database>) -> Html {
    // Signing in leads here, and a cashier has only the one page.
    if caller.is_err() && frame.may_run_counter() {
        return Ok(redirect(paths::COUNTER));
    }
    let caller = caller?;
    let days = frame.form.id("days").filter(|days| DAYS.contains(days)).unwrap_or(USUAL_DAYS);
    let comparison = match frame.may_report() {
        true => Some(home::compare(&db, &caller, days, frame.zone).await?),
        false => None,
    };
    let mut lists = Vec::new();
    for (reason, title, when_empty) in [
        (Reason::Live, "Live now", "No template is active, with stock and budget left."),
        (Reason::NearlyOut, "Nearly out", "No stock or budget is down to its last tenth."),
        (Reason::StartsSoon, "Starting within 7 days", "Nothing is about to start."),
        (Reason::EndsSoon, "Ending within 7 days", "Nothing is about to end."),
        (Reason::Draft, "Drafts", ""),
    ] {
        let found = home::needing_a_look(&db, &caller, reason, MAX_LISTED as u64 + 1).await?;
        let item = |it: &domain::offers::template::Template| (it.id, it.terms.name.clone(), remark(it, reason, &frame));
        let items = found.iter().take(MAX_LISTED).map(item).collect();
        lists.push(List { title, when_empty, items, has_more: found.len() > MAX_LISTED });
    }
    lists.retain(|list| !(list.items.is_empty() && list.when_empty.is_empty()));
    let failed_webhooks = if frame.may_manage_webhooks() { home::failed_webhooks(&db, &caller).await? } else { 0 };
    frame.render(HomePage { frame: &frame, days, comparison, lists, failed_webhooks })
}

fn remark(template: &domain::offers::template::Template, reason: Reason, frame: &Frame) -> String {
    let terms = &template.terms;
    let remark = match reason {
        Reason::Draft if template.draft.as_ref().is_some_and(|it| it.approval_requested_at.is_some()) => {
            "Waiting for approval".to_owned()
        }
        Reason::Live | Reason::Draft => for_merchants::summary(terms),
        Reason::StartsSoon => format!("Starts {}", frame.time(&terms.starts_at)),
        Reason::EndsSoon => format!("Ends {}", frame.time(&terms.ends_at)),
        Reason::NearlyOut => {
            let stock = template.remaining().map(|left| wording::counted(left, "coupon"));
            let budget =
                template.budget.map(|budget| numbers::money(&(budget - template.budget_used), &terms.currency));
            format!("{} left", Vec::from_iter(stock.into_iter().chain(budget)).join(" and "))
        }
    };
    match terms.shop_id.as_ref().filter(|_| frame.sees_all_shops()) {
        Some(shop_id) => format!("{shop_id} · {remark}"),
        None => remark,
    }
}
