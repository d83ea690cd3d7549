//! Support: a customer's coupons and orders, and revoking a coupon.

use std::collections::HashMap;

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::{ShopAccess, SupportAccess};
use domain::coupon::{Coupon, CouponStatus};
use domain::id::{CouponId, TemplateId};
use domain::page::Page;
use domain::promo_code::PromoCode;
use domain::redemption::{Redemption, RedemptionStatus};
use domain::refund::Refund;
use service_kit::http::idempotency::IdempotencyKey;
use store::{Database, coupons, redemptions};

use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::{numbers, offer_wording, usability, wording};
use crate::support::{self, Search};

const REFUNDS_SHOWN: usize = 100;

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, revoke_coupon));
}

#[derive(Template)]
#[template(path = "support/page.html")]
struct CustomersPage<'a> {
    frame: &'a Frame,
    found: Option<Found>,
}

struct Found {
    codes: Vec<PromoCode>,
    coupons: Page<Coupon>,
    orders: Page<Order>,
    templates: HashMap<TemplateId, domain::template::Template>,
}

struct Order {
    redemption: Redemption,
    refunds: Vec<Refund>,
    has_more_refunds: bool,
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
    let found = if is_asked { Some(find(&db, &caller, search, form).await?) } else { None };
    frame.render(CustomersPage { frame: &frame, found })
}

async fn find(db: &Database, caller: &ShopAccess, search: Search, form: &Form) -> store::Result<Found> {
    let paged_by = |cursor| Search { cursor: form.id(cursor), ..search.clone() };
    let codes: Vec<PromoCode> =
        store::codes::search::view(db, search.codes(db, caller).await?.unwrap_or_default()).await?;
    let mut coupons = support::find_coupons(db, caller, paged_by("coupons_cursor")).await?;
    let Page { data: found, next_cursor } = support::find_redemptions(db, caller, paged_by("orders_cursor")).await?;
    // A code that found a coupon in the wallet issued none, and its order leads to the one that it used.
    if coupons.next_cursor.is_none() && !form.has("coupons_cursor") {
        let applied = found.iter().flat_map(|order| &order.price.applied);
        let of_codes = applied.filter(|applied| codes.iter().any(|code| code.template_id == applied.template_id));
        let is_missing = |id: &CouponId| coupons.data.iter().all(|coupon| coupon.id != *id);
        let missing = of_codes.filter_map(|applied| applied.coupon_id).filter(is_missing).collect();
        coupons.data.extend(coupons::search::find_many(db, missing).await?);
    }
    let mut orders = Vec::with_capacity(found.len());
    for redemption in found {
        orders.push(Order::with_refunds(db, redemption).await?);
    }
    let of_coupons = coupons.data.iter().map(|coupon| coupon.template_id);
    let templates =
        store::templates::find_many(db, of_coupons.chain(codes.iter().map(|code| code.template_id)).collect());
    Ok(Found { templates: templates.await?, codes, coupons, orders: Page { data: orders, next_cursor } })
}

impl Order {
    /// A shop's part of an order gets that shop's part of its refunds.
    async fn with_refunds(db: &Database, redemption: Redemption) -> store::Result<Self> {
        let all = match redemption.status {
            RedemptionStatus::Confirmed => {
                redemptions::refunds::first_of(db, redemption.id, REFUNDS_SHOWN as u64 + 1).await?
            }
            _ => Vec::new(),
        };
        let has_more_refunds = all.len() > REFUNDS_SHOWN;
        let own = all.into_iter().take(REFUNDS_SHOWN).map(|refund| refund.of_lines_in(&redemption.cart));
        Ok(Self { refunds: own.filter(|refund| !refund.lines.is_empty()).collect(), has_more_refunds, redemption })
    }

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
