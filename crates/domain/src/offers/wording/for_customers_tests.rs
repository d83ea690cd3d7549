use serde_json::{Value, json};

use super::*;

/// With plain spaces, which are easier to write.
fn wording(changes: Value) -> Value {
    let mut terms = json!({
        "name": "Spring", "description": "", "currency": "EUR", "discount": percent(1500), "applies_to": "goods",
        "min_spend": 0, "claimable": true, "starts_at": "2026-01-01T00:00:00Z", "ends_at": "2999-01-01T00:00:00Z",
        "restore_on_refund": true,
    });
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let json = Wording::of(&serde_json::from_value(terms).unwrap()).to_json();
    serde_json::from_str(&json.get().replace('\u{a0}', " ")).unwrap()
}

fn percent(basis_points: i64) -> Value {
    json!({"type": "percent_off", "basis_points": basis_points})
}

fn tiers(first: Value, second: Value) -> Value {
    json!({"type": "tiered", "tiers": [{"min_spend": 2000, "discount": first}, {"min_spend": 5000, "discount": second}]})
}

#[test]
fn each_kind_of_offer_has_a_short_summary() {
    let (price, amount) = (json!({"type": "fixed_price", "amount": 999}), json!({"type": "amount_off", "amount": 500}));
    for (terms, summary) in [
        (json!({}), "15% off"),
        (json!({"discount": amount, "currency": "JPY"}), "500 JPY off"),
        (json!({"discount": price}), "For just 9.99 EUR"),
        (json!({"discount": percent(10_000)}), "Free"),
        (json!({"discount": percent(10_000), "applies_to": "shipping"}), "Free shipping"),
        (json!({"discount": percent(10_000), "sets": {"buy": 2, "get": 1}}), "3 for 2"),
        (json!({"discount": price, "sets": {"buy": 0, "get": 3}}), "Any 3 for 9.99 EUR"),
        (json!({"sets": {"buy": 1, "get": 1}}), "Buy 1 and get 1 at 15% off"),
        (json!({"discount": tiers(percent(1000), percent(2000))}), "Up to 20% off"),
        (json!({"discount": tiers(amount.clone(), percent(2000))}), "5.00 EUR off"),
    ] {
        assert_eq!(wording(terms)["summary"], summary);
    }
}

#[test]
fn every_condition_has_a_line() {
    let capped = json!({"type": "percent_off", "basis_points": 2550, "max_amount": 1999});
    let said = wording(json!({
        "discount": tiers(percent(1000), capped), "shipping_discount": percent(10_000), "sku_count": 2,
        "line_tags": {"any": ["socks", "shoes"], "none": ["sale"]}, "cart_tags": {"all": ["app"]}, "min_quantity": 3,
        "min_spend_after_discounts": true, "exclusive": true, "valid_for_seconds": 172_800, "per_customer_limit": 1,
        "schedule": {"time_zone": "America/New_York", "days": ["fri"], "from": "17:00", "to": "19:00"},
    }));

    assert_eq!(said["headline"], json!({"before": "up to", "figure": "25.5%", "after": "off"}));
    assert_eq!(said["main_condition"], "Spend 20.00 EUR or more");
    assert_eq!(
        said["conditions"],
        json!([
            "10% off when you spend 20.00 EUR",
            "25.5% off when you spend 50.00 EUR, saving at most 19.99 EUR",
            "Also: Free shipping",
            "Only on 2 selected products",
            "Only on items marked “socks” or “shoes” but not “sale”",
            "What counts is your spend on those items alone, after other discounts",
            "Buy 3 items or more",
            "Only for orders marked “app”",
            "On Fridays from 17:00 to 19:00 (America/New York time)",
            "Cannot be combined with similar offers",
            "Valid for 2 days once it is yours",
            "1 coupon for each customer",
        ])
    );
}
