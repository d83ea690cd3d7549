//! A listing page's prices are those of quotes, and say how long they hold.

use std::sync::Arc;

use chrono::DateTime;
use domain::offers::book::Book;
use domain::offers::terms::LineKind;
use domain::orders::listing::Listing;
use domain::orders::pricing::treats_each_unit_alone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::by_the_unit::{numbered, offer, percent};
use crate::properties::{carts, wallets};
use crate::{Owned, cart, parse, price};

fn listed(offers: &[Owned], products: Value, at: &str) -> Value {
    let book = |issuer| {
        let own = offers.iter().filter(|it| it.template.terms.shop_id.as_deref() == issuer).cloned();
        Some(Arc::new(Book::default().next_edition(own.map(Owned::into_entry).collect())))
            .filter(|it| !it.entries().is_empty())
    };
    let listing = Listing {
        request: parse(&json!({"currency": "EUR", "products": products})),
        at: DateTime::parse_from_rfc3339(at).unwrap().to_utc(),
        books: [Some("a"), Some("b"), None].into_iter().filter_map(book).collect(),
        further_skus: Default::default(),
    };
    json!(listing.price())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_products_price_is_a_quote_of_one_unit(lines in carts(), mut offers in wallets()) {
        offers.retain(|it| it.template.terms.applies_to == LineKind::Goods && !it.template.budget_is_exhausted());
        offers.iter_mut().for_each(|it| (it.template.terms.automatic, it.template.terms.per_customer_limit) = (true, None));
        let product = |line| Value::from_iter(["id", "shop_id", "sku", "unit_price", "tags", "floor_price"].map(|name| (name, json!(line)[name].take())));
        let products = Vec::from_iter(lines.lines.iter().map(product));

        let page = listed(&offers, json!(products), "1970-01-01T00:00:00Z");

        offers.retain(|it| treats_each_unit_alone(&it.template.terms));
        for (product, shown) in products.iter().zip(page["products"].as_array().unwrap()) {
            let quoted = price(&cart(json!([product])), &offers);
            let applied = quoted.applied.iter().map(|it| json!({"template_id": it.template_id, "name": it.name, "amount": it.amount}));
            prop_assert_eq!((&shown["price"], &shown["applied"]), (&json!(quoted.total), &Value::from_iter(applied)));
        }
    }
}

#[test]
fn a_reply_holds_until_an_offer_on_its_products_starts_ends_opens_or_closes() {
    let until = |terms: Value, at| {
        let page = listed(&numbered([offer(percent(10), "", terms)]), json!([{"id": "1", "unit_price": 1000}]), at);
        (page["products"][0]["price"].as_i64().unwrap(), page["valid_until"].as_str().map(String::from))
    };
    // London's clocks went back at 02:00 UTC on 31 October 1971, so that 02:10 came twice.
    let at_night = json!({"schedule": {"time_zone": "Europe/London", "days": ["sun"], "from": "02:10", "to": "02:20"}});
    for (terms, at, price, end) in [
        (json!({}), "1971-01-01T00:00:00Z", 900, Some("1978-03-19T00:00:00Z")),
        (json!({}), "1978-03-19T00:00:00Z", 1000, None),
        (json!({"starts_at": "1972-01-01T00:00:00Z"}), "1971-01-01T00:00:00Z", 1000, Some("1972-01-01T00:00:00Z")),
        (json!({"line_tags": {"all": ["other"]}}), "1971-01-01T00:00:00Z", 1000, None),
        (json!({"cart_tags": {"none": ["x"], "all": ["member"]}}), "1971-01-01T00:00:00Z", 1000, None),
        (at_night.clone(), "1971-10-26T12:00:30Z", 1000, Some("1971-10-31T01:10:00Z")),
        (at_night.clone(), "1971-10-31T01:10:00Z", 900, Some("1971-10-31T01:20:00Z")),
        (at_night, "1971-10-31T01:20:00Z", 1000, Some("1971-10-31T02:10:00Z")),
    ] {
        assert_eq!(until(terms.clone(), at), (price, end.map(String::from)), "{terms} {at}");
    }
}
