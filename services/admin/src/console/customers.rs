//! Support: a customer's coupons and orders, and revoking a coupon.

use std::collections::HashMap;

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use domain::coupon::{Coupon, CouponStatus};
use domain::redemption::Redemption;
use domain::page::Page;
use store::Database;
use uuid::Uuid;

use super::form::{replied, text, unknown_action};
use super::frame::{Frame, Html, Submitted};
use super::{numbers, wording};
use crate::support::{self, Search};

#[derive(Template)]
#[template(path = "customers.html")]
struct CustomersPage<'a> {
    frame: &'a Frame,
    found: Option<Found>,
}

struct Found {
    coupons: Page<Coupon>,
    orders: Page<Redemption>,
    templates: HashMap<Uuid, domain::template::Template>,
}

#[get("/customers")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let form = &mut frame.form;
    let search = Search {
        customer_id: form.optional("customer_id", text),
        order_id: form.optional("order_id", text),
        code: form.optional("code", text),
        ..Search::default()
    };
    if !form.is_valid() || !["customer_id", "order_id", "code"].iter().any(|name| form.has(name)) {
        return frame.render(CustomersPage { frame: &frame, found: None });
    }
    let from = |cursor| Search { cursor: form.id(cursor), ..search.clone() };
    let coupons = support::find_coupons(&db, &caller, from("coupons_cursor")).await?;
    let orders = support::find_redemptions(&db, &caller, from("orders_cursor")).await?;
    let templates =
        store::templates::find_many(&**db, coupons.data.iter().map(|coupon| coupon.template_id).collect()).await?;
    frame.render(CustomersPage { frame: &frame, found: Some(Found { coupons, orders, templates }) })
}

#[post("/customers")]
pub async fn revoke_coupon(caller: ShopAccess, Submitted(frame): Submitted, db: Data<Database>) -> Html {
    let id = frame.form.id("coupon_id").ok_or_else(unknown_action)?;
    let coupon = db.write(|txn| support::revoke(txn, &caller, id)).await?;
    let is_held = replied(&coupon, "status").as_deref() == Some(CouponStatus::Held.as_ref());
    frame.done(if is_held { "coupon_held" } else { "coupon_revoked" })
}
