//! A book's index never hides an offer that would change a price.

use std::sync::Arc;

use chrono::DateTime;
use domain::offers::book::{Book, BookEntry};
use domain::orders::cart::Cart;
use domain::orders::checkout::{Named, Quote, Snapshot, quote};
use domain::orders::price::Price;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{amount_off, cart, coupon};

const TEXTS: &[&str] = &["a", "b", "c", "d", "e"];

fn matches() -> impl Strategy<Value = Value> {
    let wanted = (subsequence(&TEXTS[..3], 0..=2), subsequence(&TEXTS[2..4], 0..=2), subsequence(&TEXTS[4..], 0..=1));
    prop_oneof![Just(Value::Null), wanted.prop_map(|(any, all, none)| json!({"any": any, "all": all, "none": none}))]
}

/// Gifts and bundles are also put forward for a cart that is missing their products.
fn further_terms() -> impl Strategy<Value = Value> {
    let free = || json!({"type": "percent_off", "basis_points": 10_000});
    let part = (select(&TEXTS[..3]), 0..3_usize)
        .prop_map(|(text, by)| [json!({"tags": {"any": [text]}}), json!({"skus": [text]}), json!({})][by].clone());
    prop_oneof![
        3 => Just(json!({})),
        1 => Just(json!({"discount": free(), "sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 1500, "min_spend_on": "cart"})),
        1 => matches().prop_map(move |wanted| json!({"discount": free(), "sets": {"buy": 1, "get": 1, "buy_tags": wanted}})),
        1 => vec(part, 1..4).prop_map(|parts| json!({"sets": {"parts": parts}, "skus": null})),
    ]
}

fn entry(
    number: u128,
    (line_tags, cart_tags, skus): (Value, Value, Option<Vec<&str>>),
    more: &Value,
) -> Arc<BookEntry> {
    let mut terms = json!({
        "automatic": true, "discount": amount_off(1), "stack_group": number.to_string(),
        "line_tags": line_tags, "cart_tags": cart_tags, "skus": skus,
    });
    terms.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    coupon(number, terms).into_entry()
}

fn price_among(cart: &Cart, book: &Book, places: impl Iterator<Item = usize>) -> Price {
    let automatic = &Vec::from_iter(places.map(|place| &*book.entries()[place]));
    let request = Quote { customer_id: None, order_id: None, cart, named: &Named::default(), wallet: None, automatic };
    quote(request, Snapshot::default(), DateTime::UNIX_EPOCH).unwrap()
}

fn places_for(cart: &Cart, book: &Book) -> impl Iterator<Item = usize> {
    book.places_for(cart.lines.iter().map(|line| (line.sku.as_ref(), &*line.tags)), &cart.tags)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(300) })]

    #[test]
    fn the_matches_give_the_price_that_the_whole_book_does(
        offers in vec(((matches(), matches(), proptest::option::weighted(0.3, subsequence(TEXTS, 1..3))), further_terms()), 1..12),
        lines in vec((proptest::option::of(select(TEXTS)), subsequence(TEXTS, 0..4)), 1..4),
        cart_tags in subsequence(TEXTS, 0..5),
    ) {
        let book = Book::default().next_edition((1..).zip(offers).map(|(number, (offer, more))| entry(number, offer, &more)).collect());
        let mut cart = cart(lines.iter().map(|(sku, tags)| json!({"unit_price": 1000, "sku": sku, "tags": tags})).collect());
        cart.tags = serde_json::from_value(json!(cart_tags)).unwrap();

        prop_assert_eq!(price_among(&cart, &book, places_for(&cart, &book)), price_among(&cart, &book, 0..book.entries().len()));
    }
}

#[test]
fn only_the_offers_on_a_carts_own_tags_and_skus_are_put_forward() {
    let on = |tag: &str| json!({"any": [tag]});
    let offers = [
        (on("a"), Value::Null, None),
        (on("b"), Value::Null, None),
        (Value::Null, on("a"), None),
        (Value::Null, Value::Null, Some(vec!["b"])),
        (Value::Null, Value::Null, Some(vec!["a"])),
        (Value::Null, Value::Null, None),
    ];
    let book = Book::default()
        .next_edition((1..).zip(offers).map(|(number, offer)| entry(number, offer, &json!({}))).collect());
    let cart = cart(json!([{"unit_price": 1000, "sku": "b", "tags": ["a"]}]));

    assert_eq!(Vec::from_iter(places_for(&cart, &book)), [0, 3, 5]);
    let without_the_first = book.next_edition(book.entries()[1..].to_vec());
    assert_eq!(Vec::from_iter(places_for(&cart, &without_the_first)), [2, 4]);
}
