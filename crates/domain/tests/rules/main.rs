//! The rules of pricing, refunds and orders: worked cases, and seeded properties.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod amendments;
mod book;
mod bundles_model;
mod by_the_unit;
mod calendar;
mod cases;
mod code_texts;
mod discount_step;
mod listing;
mod oracle;
mod order_lives;
mod order_model;
mod properties;
mod sets_model;

use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use domain::offers::book::BookEntry;
use domain::offers::draft::TemplateDraft;
use domain::offers::skus::Skus;
use domain::offers::template::Template;
use domain::orders::cart::Cart;
use domain::orders::price::Price;
use domain::orders::pricing;
use domain::orders::pricing::{Candidate, Offer, Origin};
use domain::orders::refund::Return;
use serde_json::{Value, json};
use uuid::Uuid;

/// A coupon in a wallet, with a template of its own.
#[derive(Clone, Debug)]
struct Owned {
    template: Template,
    skus: Option<Skus>,
}

impl Owned {
    fn into_entry(self) -> Arc<BookEntry> {
        Arc::new(BookEntry::new(self.template, self.skus.map(Arc::new)))
    }
}

fn parse<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

/// Coupon and template both get the id `number`. A lower number expires later.
fn coupon(number: u128, mut terms: Value) -> Owned {
    let fields = terms.as_object_mut().unwrap();
    for (name, default) in [("name", json!("x")), ("currency", json!("EUR")), ("stock", json!(1))] {
        fields.entry(name).or_insert(default);
    }
    terms["ends_at"] = json!(DateTime::UNIX_EPOCH + TimeDelta::days(3000 - number as i64));
    let draft: TemplateDraft = parse(&terms);
    let template = draft
        .build(Uuid::from_u128(number).into(), draft.shop_id.clone().map(String::from), None, DateTime::UNIX_EPOCH)
        .unwrap();
    Owned { template, skus: draft.listed_skus() }
}

fn amount_off(amount: i64) -> Value {
    json!({"type": "amount_off", "amount": amount})
}

/// Lines get the ids 0, 1, 2…, and a quantity of 1 unless they have one.
fn cart(mut lines: Value) -> Cart {
    for (index, line) in lines.as_array_mut().unwrap().iter_mut().enumerate() {
        line["id"] = json!(index.to_string());
        line.as_object_mut().unwrap().entry("quantity").or_insert(json!(1));
    }
    parse(&json!({"currency": "EUR", "lines": lines}))
}

fn candidate(owned: &Owned) -> Candidate<'_> {
    let offer = Offer {
        most: i64::MAX,
        template: &owned.template,
        skus: owned.skus.as_ref(),
        expires_at: owned.template.terms.ends_at,
    };
    match owned.template.terms.automatic {
        true => Candidate { coupon_id: None, code: None, origin: Origin::NamedAutomatic, offer: Ok(offer) },
        false => Candidate {
            coupon_id: Some(owned.template.id.0.into()),
            code: None,
            origin: Origin::Named,
            offer: Ok(offer),
        },
    }
}

fn price(cart: &Cart, coupons: &[Owned]) -> Price {
    cart.check().unwrap();
    pricing::price(cart, &coupons.iter().map(candidate).collect::<Vec<_>>(), DateTime::UNIX_EPOCH)
}

fn units_of(line: usize, quantity: i64) -> [Return; 1] {
    [parse(&json!({"id": line.to_string(), "quantity": quantity}))]
}

fn amount_of(line: usize, amount: i64) -> [Return; 1] {
    [parse(&json!({"id": line.to_string(), "amount": amount}))]
}
