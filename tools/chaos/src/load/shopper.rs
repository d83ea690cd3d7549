//! Claims, checkouts, amendments and refunds. Shoppers share customers and coupons, so that they race for them.

use std::collections::BTreeMap;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use testkit::app::{Client, cart};

use super::actor::{Actor, Answer, id_in};
use super::experiments;
use crate::history::{Coupon, Ending, Order, Template};
use crate::load::Rule;

pub const SHOP: &str = "acme";
pub const RECENT_TEMPLATES: usize = 4;
pub const CATEGORIES: usize = 20;
const RECENT_COUPONS: usize = 30;
const CUSTOMERS: u32 = 40;

fn recent<T: Clone>(actor: &mut Actor<'_>, all: &[T], count: usize) -> Option<T> {
    all[all.len().saturating_sub(count)..].choose(&mut actor.random).cloned()
}

pub async fn shop(actor: &mut Actor<'_>) {
    let history = &actor.run.history;
    let Some(template) = recent(actor, &history.on_sale.borrow(), RECENT_TEMPLATES) else { return };
    let coupon = recent(actor, &history.claims.borrow(), RECENT_COUPONS);
    let customer = format!("customer-{}", actor.random.random_range(0..CUSTOMERS));
    match (actor.random.random_range(0..10), coupon, &template.code) {
        (0..2, Some(coupon), _) if template.is_automatic => {
            check_out(actor, &coupon.customer, json!({"coupon_ids": [coupon.id], "template_ids": [template.id]})).await
        }
        _ if template.is_automatic => check_out(actor, &customer, json!({"template_ids": [template.id]})).await,
        (0, Some(coupon), _) => present(actor, &coupon).await,
        (0..3, Some(coupon), _) => check_out(actor, &coupon.customer, json!({"coupon_ids": [coupon.id]})).await,
        (3, _, Some(code)) => check_out(actor, &customer, json!({"codes": [code]})).await,
        _ => claim(actor, &template, customer).await,
    }
}

async fn claim(actor: &mut Actor<'_>, template: &Template, customer: String) {
    let history = &actor.run.history;
    match actor.write("claims", "engine", |engine| engine.claim(&template.id.to_string(), &customer)).await {
        Answer::Done(coupon) => {
            history.claims.borrow_mut().push(Coupon { id: id_in(&coupon), template: template.id, customer })
        }
        Answer::Refused { is_sure: true } => {}
        Answer::Refused { is_sure: false } => {
            *history.doubtful_claims.borrow_mut().entry((template.id, customer)).or_default() += 1
        }
    }
}

async fn present(actor: &mut Actor<'_>, coupon: &Coupon) {
    let path = format!("/v1/customers/{}/coupons/{}/code", coupon.customer, coupon.id);
    let Some((reply, _)) = actor.until_answered("engine", |engine| engine.act(&path)).await else { return };
    if reply.status == 200 {
        actor.run.history.count("coupons presented by their own codes");
        check_out(actor, &coupon.customer, json!({"codes": [reply.json()["code"]]})).await;
    }
}

/// Each line has another offer. Those that have run out for this customer are left out, as a quote would.
pub async fn buy_basket(actor: &mut Actor<'_>) {
    let (count, customer) =
        (actor.random.random_range(2..9), format!("customer-{}", actor.random.random_range(0..CUSTOMERS)));
    let line = |category| json!({"shop_id": SHOP, "unit_price": 400 + 37 * category, "quantity": 3, "tags": [format!("category:{category}")]});
    let categories = rand::seq::index::sample(&mut actor.random, CATEGORIES, count).into_vec();
    let named =
        Vec::from_iter(categories.iter().filter_map(|it| Some(actor.run.history.calendar.borrow().get(*it)?.id)));
    let mut request = json!({"cart": cart(categories.into_iter().map(line).collect()), "template_ids": named});
    if actor.random.random_ratio(1, 4) {
        actor.run.history.count("orders that choose their own offers");
        return order(actor, &customer, json!({"cart": request["cart"], "automatic": true})).await;
    }
    let Some((quote, _)) = actor
        .until_answered("engine", |engine| {
            engine.quote(&customer, json!({"cart": request["cart"], "template_ids": named, "coupon_ids": []}))
        })
        .await
    else {
        return;
    };
    request["template_ids"] =
        quote.json()["applied"].as_array().into_iter().flatten().map(|it| it["template_id"].clone()).collect();
    if request["template_ids"][1].is_string() {
        actor.run.history.count("orders with several offers");
        order(actor, &customer, request).await;
    }
}

async fn check_out(actor: &mut Actor<'_>, customer: &str, mut request: Value) {
    request["cart"] = cart(json!([
        {"shop_id": SHOP, "sku": "MAIN", "unit_price": actor.random.random_range(300..3000), "quantity": 3},
        {"shop_id": SHOP, "unit_price": 199, "floor_price": 120},
        {"shop_id": SHOP, "unit_price": 495, "kind": "shipping"},
    ]));
    request["cart"]["tags"] = json!(["loyal"]);
    order(actor, customer, request).await;
}

pub async fn order(actor: &mut Actor<'_>, customer: &str, mut request: Value) {
    let price = request["cart"]["lines"][0]["unit_price"].as_i64();
    // Short enough to lapse in the middle of a fault.
    request["hold_seconds"] = json!(actor.random.random_range(1..8));
    request["confirm"] = json!(actor.random.random_ratio(1, 5));
    let Some(hold) = hold(actor, "holds", customer, &request).await else { return };
    let ending = match actor.random.random_range(0..10) {
        _ if hold["status"] == "confirmed" => Ending::Confirmed,
        0 => Ending::Lapsed,
        1 => actor
            .write_expecting_success("releases", "engine", |engine| engine.release(&hold))
            .await
            .map_or(Ending::Unknown, |_| Ending::Released),
        _ => match actor.write("confirmations", "engine", |engine| engine.confirm(&hold)).await {
            Answer::Done(_) => Ending::Confirmed,
            Answer::Refused { .. } => Ending::Lapsed,
        },
    };
    let mut order = order_of(&hold, ending);
    if ending == Ending::Confirmed {
        if request["coupon_ids"].is_array() {
            spend_again(actor, customer, request).await;
        }
        if actor.random.random_ratio(1, 4) && hold["lines"][0]["discount"].as_i64() < price {
            refund(actor, &hold, &mut order, json!([{"id": "0", "amount": 100}])).await;
        }
        if actor.random.random_ratio(1, 4) {
            refund(actor, &hold, &mut order, json!([{"id": "0", "quantity": 1}])).await;
        }
        if actor.random.random_ratio(1, 3) {
            amend(actor, &hold, &mut order).await;
        }
        if actor.random.random_ratio(1, 4) {
            refund(actor, &hold, &mut order, Value::Null).await;
            order.is_wholly_refunded = true;
        }
    }
    actor.run.history.orders.borrow_mut().push(order);
}

async fn hold(actor: &mut Actor<'_>, what: &str, customer: &str, request: &Value) -> Option<Value> {
    let order_id = actor.name("order");
    match actor.write(what, "engine", |engine| engine.hold(&order_id, customer, request.clone())).await {
        Answer::Done(hold) => Some(hold),
        Answer::Refused { .. } => None,
    }
}

/// A till that sends a sale once, and voids its order if no answer comes in time.
pub async fn sell_or_void(actor: &mut Actor<'_>) {
    let run = actor.run;
    let Some(template) = recent(actor, &run.history.calendar.borrow(), CATEGORIES) else { return };
    let (order_id, customer) = (actor.name("order"), format!("customer-{}", actor.random.random_range(0..CUSTOMERS)));
    let tags = Vec::from_iter((0..CATEGORIES).map(|category| format!("category:{category}")));
    let lines = json!([{"shop_id": SHOP, "unit_price": 900, "quantity": 3, "tags": tags}]);
    let request = json!({"cart": cart(lines), "template_ids": [template.id], "confirm": true});
    let engines = run.cluster.apis("engine");
    let Some(engine) = engines.choose(&mut actor.random) else { return };
    let sale = tokio::spawn(engine.hold(&order_id, &customer, request).try_send());
    // The pause decides which of the two comes first.
    tokio::time::sleep(Duration::from_millis(actor.random.random_range(0..20))).await;
    let void = |engine: &Client| engine.post(&format!("/v1/orders/{order_id}/void"), Value::Null);
    if let Answer::Refused { .. } = actor.write("voids", "engine", void).await {
        let find = |engine: &Client| engine.get(&format!("/v1/redemptions?order_id={order_id}"));
        if let Some((found, _)) = actor.until_answered("engine", find).await {
            run.history.orders.borrow_mut().push(order_of(&found.json()["data"][0], Ending::Confirmed));
        }
    }
    drop(sale);
}

/// Shoppers pick the same coupon only by chance, which a short run on a slow machine may never give them.
async fn spend_again(actor: &mut Actor<'_>, customer: &str, mut request: Value) {
    request["confirm"] = json!(true);
    actor.run.history.count("tries to spend a coupon again");
    if let Some(hold) = hold(actor, "second spendings", customer, &request).await {
        actor.run.history.orders.borrow_mut().push(order_of(&hold, Ending::Confirmed));
    }
}

pub fn order_of(hold: &Value, ending: Ending) -> Order {
    let [discount, paid] = ["discount", "total"].map(|name| hold[name].as_i64().unwrap_or_default());
    let loyal_customer = hold["customer_id"].as_str().filter(|_| hold["cart"]["tags"][0] == "loyal").map(String::from);
    let line = |place: usize| {
        let figure = |value: &Value| value.as_i64().unwrap_or_default();
        let goods = &hold["cart"]["lines"][place];
        figure(&goods["unit_price"]) * figure(&goods["quantity"]) - figure(&hold["lines"][place]["discount"])
    };
    Order {
        loyal_customer,
        paid_for_goods: line(0) + line(1),
        redemption: id_in(hold),
        ending,
        discount,
        has_offers: hold["applied"] != json!([]),
        paid,
        changes: BTreeMap::new(),
        is_wholly_refunded: false,
        is_compared: hold["cart"]["currency"] == experiments::CURRENCY,
    }
}

async fn refund(actor: &mut Actor<'_>, hold: &Value, order: &mut Order, lines: Value) {
    let id = actor.name("refund");
    let request = json!({"refund_id": id, "lines": lines});
    if let Some(refund) =
        actor.write_expecting_success("refunds", "engine", |engine| engine.refund(hold, request.clone())).await
    {
        order.changes.insert(id, -refund["discount_reversed"].as_i64().unwrap_or_default());
        order.paid -= refund["amount"].as_i64().unwrap_or_default();
        order.paid_for_goods -= of_goods(&refund, "amount");
    }
}

/// Another number of the first line's units. It is tried first, and made only if the order then keeps all its coupons.
async fn amend(actor: &mut Actor<'_>, hold: &Value, order: &mut Order) -> Option<()> {
    let (id, mut cart) = (actor.name("amendment"), hold["cart"].clone());
    cart["lines"][0]["quantity"] = json!(actor.random.random_range(1..6));
    let trial = json!({"amendment_id": id, "cart": cart, "dry_run": true});
    let trial = actor.until_answered("engine", |engine| engine.amend(hold, trial.clone())).await?.0.json();
    if trial["price"]["applied"].as_array()?.len() < hold["applied"].as_array()?.len() {
        return None;
    }
    let request = json!({"amendment_id": id, "cart": cart, "version": trial["version"]});
    let Answer::Done(amendment) =
        actor.write("amendments", "engine", |engine| engine.amend(hold, request.clone())).await
    else {
        return None;
    };
    let before = order.discount + order.changes.values().sum::<i64>();
    order.changes.insert(id, amendment["price"]["discount"].as_i64()? - before);
    order.paid += amendment["amount_due"].as_i64()?;
    order.paid_for_goods += of_goods(&amendment, "amount_due");
    let due = amendment["price"]["total"].as_i64()? - amendment["allowance"].as_i64()?;
    actor
        .run
        .history
        .require(order.paid == due, Rule::Miscounted, || format!("{} is paid in all after {amendment}", order.paid));
    Some(())
}

/// The last line of a loyal customer's cart is shipping.
fn of_goods(change: &Value, figure: &str) -> i64 {
    change["lines"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|line| line["id"] != "2")
        .filter_map(|line| line[figure].as_i64())
        .sum()
}
