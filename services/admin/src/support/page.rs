//! Support: a customer's coupons and orders, and granting and revoking a coupon.

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::phone::Countries;
use auth::{ShopAccess, SupportAccess};
use domain::offers::coupon::{CouponStatus, RevocationCause};
use domain::offers::template::MerchantTemplate;
use domain::offers::wording::for_merchants;
use domain::page::Limit;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use super::history::{self, Cursors, Found, Order};
use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::{numbers, usability, wording};
use crate::support::{self, Search};
use crate::template_lookup;
use crate::templates::{self, Grant};

const SEARCH_FIELDS: [&str; 3] = ["customer_id", "order_id", "code"];

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, act));
}

#[derive(Template)]
#[template(path = "support/page.html")]
struct CustomersPage<'a> {
    frame: &'a Frame,
    found: Option<Found>,
    /// What can be granted.
    choices: Vec<MerchantTemplate>,
}

#[get("/customers")]
async fn show(caller: ShopAccess, frame: Frame, db: Data<Database>, countries: Data<Countries>) -> Html {
    page(&caller, frame, &db, &countries).await
}

async fn page(caller: &ShopAccess, mut frame: Frame, db: &Database, countries: &Countries) -> Html {
    let form = &mut frame.form;
    let search = Search {
        customer_id: form.optional("customer_id", text),
        order_id: form.optional("order_id", text),
        code: form.optional("code", text),
        ..Search::default()
    };
    let is_readable = SEARCH_FIELDS.iter().all(|name| form.error(name).is_none());
    let is_asked = is_readable && SEARCH_FIELDS.iter().any(|name| form.has(name));
    let cursors = Cursors { coupons: form.id("coupons_cursor"), orders: form.id("orders_cursor") };
    let mut found = if is_asked { Some(history::find(db, caller, search.clone(), cursors).await?) } else { None };
    let as_phone_number = countries.id_of(form.value("customer_id")).filter(|id| !form.is("customer_id", id));
    if let Some(id) = as_phone_number.filter(|_| found.as_ref().is_some_and(Found::is_nothing)) {
        let by_number = history::find(db, caller, Search { customer_id: text(&id).ok(), ..search }, cursors).await?;
        // Digits alone may as well be an id of the shop's own, which has nothing yet.
        if !by_number.is_nothing() || form.value("customer_id").starts_with('+') {
            form.set("customer_id", id);
            found = Some(by_number);
        }
    }
    let choices = match is_asked && form.has("customer_id") && frame.may_support() {
        true => template_lookup::with_coupons(db, caller, Limit::MAX).await?,
        false => Vec::new(),
    };
    let choices = choices.into_iter().filter(|it| it.template.for_support || !caller.is_support_staff()).collect();
    frame.render(CustomersPage { frame: &frame, found, choices })
}

fn cause(cause: &RevocationCause) -> &'static str {
    match cause {
        RevocationCause::Request => "by hand; the template's activity says by whom",
        RevocationCause::CodeRevoked => "with the other coupons of its code",
        RevocationCause::DistributionRevoked => "with the other coupons of its file",
        RevocationCause::RewardCancelled => "when the order that had earned it was refunded or amended",
        RevocationCause::Merge => "for being above the limit once a guest was merged in",
        RevocationCause::Erasure => "when its customer was erased",
    }
}

impl Order {
    fn refunded(&self) -> String {
        let total = self.refunds.iter().map(|refund| refund.amount).sum();
        let money = numbers::money(&total, self.redemption.cart.currency.as_str());
        if self.has_more_refunds { format!("At least {money}") } else { money }
    }
}

#[post("/customers")]
async fn act(
    caller: SupportAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    countries: Data<Countries>,
) -> Html {
    if !frame.form.is("action", "grant") {
        let id = frame.form.id("coupon_id").ok_or_else(unknown_action)?;
        let coupon = support::revoke(&db, &caller, id, &IdempotencyKey::default()).await?.into_value()?;
        return frame.done(if coupon.status == CouponStatus::Held { "coupon_held" } else { "coupon_revoked" });
    }
    let (key, form) = (frame.idempotency_key(), &mut frame.form);
    let reason = form.optional("reason", text);
    let template_id = form.required("template_id", |id| id.parse().map_err(|_| "Choose a template."));
    if let Some((id, customer_id)) = template_id.zip(form.required("customer_id", text))
        && form
            .accept(
                templates::grant(&db, &caller, id, &key, &Grant::new(customer_id, reason)).await,
                &[("reason", "reason")],
            )
            .is_some()
    {
        return frame.done("granted");
    }
    page(&caller, frame, &db, &countries).await
}
