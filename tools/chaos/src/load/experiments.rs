//! An automatic offer with a control group, in a currency whose fractions cannot be charged.

use rand::RngExt;
use serde_json::json;
use testkit::app::cart;

use super::actor::Actor;
use super::merchant::create;
use super::shopper::{SHOP, order};

pub const CURRENCY: &str = "HUF";
pub const STEP: i64 = 100;
const CUSTOMERS: u32 = 60;

/// Before any order.
pub async fn set_up(actor: &mut Actor<'_>) {
    let terms = json!({
        "shop_id": SHOP, "currency": CURRENCY, "automatic": true, "stock": null, "control_basis_points": 5000,
        "discount": {"type": "percent_off", "basis_points": 1500},
    });
    let template = create(actor, terms).await;
    actor.run.history.in_bulk.borrow_mut().extend(template);
}

pub async fn buy(actor: &mut Actor<'_>) {
    let customer = format!("compared-{}", actor.random.random_range(0..CUSTOMERS));
    let mut line = || json!({"shop_id": SHOP, "unit_price": STEP * actor.random.random_range(7..300), "quantity": 3});
    let mut cart = cart(json!([line(), line()]));
    (cart["currency"], cart["discount_step"]) = (json!(CURRENCY), json!(STEP));
    order(actor, &customer, json!({"cart": cart, "automatic": true})).await;
    actor.run.history.count("orders under a control group's offer");
}
