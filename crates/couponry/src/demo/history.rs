//! The sample shop's past orders. The API dates every order now, so these go through its rules and its store directly.

use chrono::{DateTime, Datelike, TimeDelta, Utc, Weekday};
use domain::Invalid;
use domain::id::TemplateId;
use domain::offers::code_text::TypedCode;
use domain::offers::template::Template;
use domain::orders::checkout::{Context, Hold, Named, plan_hold};
use serde_json::json;
use store::orders::checkout;
use store::orders::checkout::{KeyQuery, OrderKeys, Planned, WhenBusy};
use store::{Database, Outcome, Txn};
use uuid::{NoContext, Timestamp, Uuid};

use super::SHOP;

pub const DAYS: u32 = 60;
pub const CODES: [&str; 3] = ["NEWSLETTER", "PODCAST", "FRIENDS"];
const CUSTOMERS: u32 = 173;
const PRODUCTS: [(&str, u32); 5] = [("TEAPOT", 2990), ("MUG", 850), ("SENCHA", 1240), ("KETTLE", 5900), ("ASSAM", 690)];

/// It must come before any other order, and is one transaction, because results are never added to behind their end.
pub async fn make(db: &Database, template_id: TemplateId) -> anyhow::Result<()> {
    let mut days = Vec::new();
    for days_ago in (1..DAYS).rev() {
        let time = db.now() - TimeDelta::days(days_ago.into());
        let is_weekend = matches!(time.weekday(), Weekday::Sat | Weekday::Sun);
        let orders = 2 + (DAYS - days_ago) / 15 + days_ago * days_ago % 3 + 3 * u32::from(is_weekend);
        days.push((time, (0..orders).map(|place| order(100 * days_ago + place)).collect::<Result<Vec<_>, _>>()?));
    }
    let days = &days;
    let place_all = |txn| async move {
        let template = store::offers::templates::lock(&txn, template_id).await?;
        store::offers::templates::update(&txn, &Template { created_at: template.terms.starts_at, ..template.clone() })
            .await?;
        for (time, orders) in days {
            place(&txn, &template, orders, *time).await?;
        }
        Ok(())
    };
    Ok(db.write(place_all).await?)
}

fn order(number: u32) -> serde_json::Result<Hold> {
    let mixed = number.wrapping_mul(2_654_435_761) >> 8;
    let line = |place: u32| {
        let (sku, price) = PRODUCTS[(mixed / 7 + place) as usize % PRODUCTS.len()];
        json!({"id": place.to_string(), "shop_id": SHOP, "sku": sku, "unit_price": price, "quantity": 1 + (mixed >> place) % 2})
    };
    let code: TypedCode = serde_json::from_value(json!(CODES[[0, 0, 0, 1, 1, 2][mixed as usize / 11 % 6]]))?;
    Ok(Hold {
        order_id: serde_json::from_value(json!(format!("past-{number}")))?,
        customer_id: serde_json::from_value(json!(format!("customer-{}", 1 + number % CUSTOMERS)))?,
        cart: serde_json::from_value(json!({"currency": "EUR", "lines": Vec::from_iter((0..=mixed % 3).map(line))}))?,
        named: Named::new(&[], &[code], &[]),
        seconds: Default::default(),
        metadata: Default::default(),
        confirms: true,
        expected_total: None,
    })
}

async fn place(txn: &Txn, template: &Template, orders: &[Hold], now: DateTime<Utc>) -> store::Result<()> {
    let named = |order: &Hold| Some((order.named.typist(order.holder(), &order.cart), order.named.clone()));
    let queries = Vec::from_iter(orders.iter().map(|order| KeyQuery { redemption: None, named: named(order) }));
    let mut keys = Vec::from_iter(orders.iter().map(|order| OrderKeys::to_hold(order, None)));
    let found = checkout::find_keys(txn, &Vec::from_iter(&queries)).await?;
    for ((keys, order), found) in keys.iter_mut().zip(orders).zip(found) {
        found?.codes.records.iter().for_each(|code| keys.add_code(code));
        keys.add_typed(template, order.holder().into(), now);
    }
    let mut snapshot = checkout::load(txn, keys, &Default::default(), WhenBusy::GiveUp).await?.snapshot;
    snapshot.ledger_time = Some(now);
    let new_id = || Uuid::new_v7(Timestamp::from_unix(NoContext, now.timestamp().unsigned_abs(), 0));
    let mut plans = Vec::new();
    for order in orders {
        let refused = |error| Invalid::new(order.order_id.as_str(), format!("was refused: {error:?}"));
        let (redemption, plan) =
            plan_hold(order, &[], &mut snapshot, Context { now, new_id: &new_id }).map_err(refused)?;
        plans.push(Planned::new(plan, &Outcome::created(redemption)?, None, None, now));
    }
    checkout::apply(txn, &snapshot, plans, now).await
}
