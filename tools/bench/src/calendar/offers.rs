//! A shop's calendar of automatic offers.

use serde_json::{Value, json};

pub const CATEGORIES: u64 = 150;
pub const BRANDS: u64 = 400;

/// The same for every run, and unrelated to any other number or topic.
pub fn pick(topic: &str, of: impl std::fmt::Display, choices: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(format!("{topic} {of}").as_bytes()) % choices
}

/// It is on one category or brand, and in that tag's stack group.
pub fn on_a_tag(number: usize) -> Value {
    let tag = match pick("tag", number, CATEGORIES + BRANDS) {
        category @ ..CATEGORIES => format!("category:{category}"),
        brand => format!("brand:{}", brand - CATEGORIES),
    };
    offer(number, &tag)
}

/// No cart has its tag.
pub fn on_nothing(number: usize) -> Value {
    offer(number, &format!("collection:{number}"))
}

/// Each of ten groups has a hundred of them, and each covers a few categories.
pub fn of_sets(number: usize) -> Value {
    let categories =
        Vec::from_iter((0..3).map(|turn| format!("category:{}", pick("covers", 3 * number + turn, CATEGORIES))));
    json!({
        "name": format!("Sets {number}"), "automatic": true, "stock": null, "stack_group": format!("sets:{}", number % 10),
        "discount": percent(1000 + 5 * number as u64), "sets": {"buy": 1 + number % 4, "get": 1}, "line_tags": {"any": categories},
    })
}

/// As [`on_a_tag`], but every tenth is a bundle of its tag and a category.
pub fn with_bundles(number: usize) -> Value {
    let mut terms = on_a_tag(number);
    if number.is_multiple_of(10) {
        let second = json!({"any": [format!("category:{}", pick("second", number, CATEGORIES))]});
        terms["sets"] = json!({"parts": [{"tags": terms["line_tags"].take()}, {"tags": second, "quantity": 2}]});
        terms["discount"] = json!({"type": "fixed_price", "amount": 300});
    }
    terms
}

/// As [`of_sets`], but a tenth of each group are bundles of three parts, which each share a category with both others.
pub fn of_overlapping_bundles(number: usize) -> Value {
    let mut terms = of_sets(number);
    if !(number / 10).is_multiple_of(10) {
        return terms;
    }
    let categories = terms["line_tags"].take()["any"].take();
    let part = |place: usize| json!({"tags": {"any": [categories[place], categories[(place + 1) % 3]]}, "quantity": 1 + place});
    terms["sets"] = json!({"parts": [part(0), part(1), part(2)]});
    if number.is_multiple_of(2) {
        terms["discount"] = json!({"type": "fixed_price", "amount": 2000 + number});
    }
    terms
}

fn percent(basis_points: u64) -> Value {
    json!({"type": "percent_off", "basis_points": basis_points})
}

/// A fifth have a budget, and a tenth a limit for each customer.
fn offer(number: usize, tag: &str) -> Value {
    let size = pick("size", number, 20);
    let tier = |min_spend, basis_points| json!({"min_spend": min_spend, "discount": percent(basis_points)});
    let mut terms = match pick("kind", number, 5) {
        0 => json!({"discount": percent(500 + 100 * size)}),
        1 => json!({"discount": percent(10_000), "sets": {"buy": 2, "get": 1}}),
        2 => json!({"discount": {"type": "amount_off", "amount": 100 + 20 * size}, "min_spend": 1000 + 100 * size}),
        3 => json!({"discount": {"type": "tiered", "tiers": [tier(1000, 500), tier(5000, 1000 + 50 * size)]}}),
        _ => json!({"discount": percent(1000 + 100 * size), "cart_tags": {"any": ["member"]}}),
    };
    (terms["name"], terms["automatic"], terms["stock"]) =
        (json!(format!("Offer {number} on {tag}")), json!(true), Value::Null);
    (terms["line_tags"], terms["stack_group"]) = (json!({"any": [tag]}), json!(tag));
    terms["budget"] = json!((pick("budget", number, 5) == 0).then_some(100_000_000));
    terms["per_customer_limit"] = json!((pick("limit", number, 10) == 0).then_some(3));
    terms
}
