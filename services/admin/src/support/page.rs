//! Support: a customer's coupons and orders, and revoking a coupon.

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::{ShopAccess, SupportAccess};
use domain::offers::coupon::CouponStatus;
use domain::offers::wording::for_merchants;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use super::history::{self, Cursors, Found, Order};
use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::{numbers, usability, wording};
use crate::support::{self, Search};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, revoke_coupon));
}

#[derive(Template)]
#[template(path = "support/page.html")]
struct CustomersPage<'a> {
    frame: &'a Frame,
    found: Option<Found>,
}

#[get("/customers")]
async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let form = &mut frame.form;
    let search = Search {
        customer_id: form.optional("customer_id", text),
        order_id: form.optional("order_id", text),
        code: form.optional("code", text),
        ..Search::default()
    };
    let is_asked = form.is_valid() && ["customer_id", "order_id", "code"].iter().any(|name| form.has(name));
    let cursors = Cursors { coupons: form.id("coupons_cursor"), orders: form.id("orders_cursor") };
    let found = if is_asked { Some(history::find(&db, &caller, search, cursors).await?) } else { None };
    frame.render(CustomersPage { frame: &frame, found })
}

impl Order {
    fn refunded(&self) -> String {
        let total = self.refunds.iter().map(|refund| refund.amount).sum();
        let money = numbers::money(&total, self.redemption.cart.currency.as_str());
        if self.has_more_refunds { format!("At least {money}") } else { money }
    }
}

#[post("/customers")]
async fn revoke_coupon(caller: SupportAccess, Submitted(frame): Submitted, db: Data<Database>) -> Html {
    let id = frame.form.id("coupon_id").ok_or_else(unknown_action)?;
    let coupon = support::revoke(&db, &caller, id, &IdempotencyKey::default()).await?.into_value()?;
    frame.done(if coupon.status == CouponStatus::Held { "coupon_held" } else { "coupon_revoked" })
}
