//! Support: a customer's coupons and orders, and revoking a coupon.

use std::collections::HashMap;

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use domain::coupon::{Coupon, CouponStatus};
use domain::id::TemplateId;
use domain::page::Page;
use domain::redemption::Redemption;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use super::form::{text, unknown_action};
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
    templates: HashMap<TemplateId, domain::template::Template>,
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
    let paged_by = |cursor| Search { cursor: form.id(cursor), ..search.clone() };
    let coupons = support::find_coupons(&db, &caller, paged_by("coupons_cursor")).await?;
    let orders = support::find_redemptions(&db, &caller, paged_by("orders_cursor")).await?;
    let templates =
        store::templates::find_many(&**db, coupons.data.iter().map(|coupon| coupon.template_id).collect()).await?;
    frame.render(CustomersPage { frame: &frame, found: Some(Found { coupons, orders, templates }) })
}

#[post("/customers")]
pub async fn revoke_coupon(caller: ShopAccess, Submitted(frame): Submitted, db: Data<Database>) -> Html {
    let id = frame.form.id("coupon_id").ok_or_else(unknown_action)?;
    let coupon = support::revoke(&db, &caller, id, &IdempotencyKey::default()).await?.into_value()?;
    frame.done(if coupon.status == CouponStatus::Held { "coupon_held" } else { "coupon_revoked" })
}
