//! Orders that are confirmed at once, and refunds of an amount.

use serde_json::json;
use testkit::app::{App, Tier, cart, id_of};
use testkit::on_both_tiers;

on_both_tiers!(a_till_holds_and_confirms_in_one_step, money_is_refunded_with_no_unit_coming_back);

async fn a_till_holds_and_confirms_in_one_step(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.create_code(&app.admin.template(json!({"budget": 1000})).await, "TILL").await.is(201);
    let at_once = json!({"codes": ["TILL"], "confirm": true});
    let order = app.engine.hold("A", "ann", at_once.clone()).await.is(201);
    assert!(order["status"] == "confirmed" && order["confirmed_at"].is_string());
    assert_eq!(app.engine.hold("A", "ann", at_once.clone()).await.is(200), order);

    let held = app.engine.hold("B", "bob", json!({"codes": ["TILL"]})).await.is(201);
    let confirmed = app.engine.hold("B", "bob", at_once.clone()).await.is(200);
    assert_eq!(json!([confirmed["id"], confirmed["status"]]), json!([id_of(&held), "confirmed"]));
    app.engine.hold("C", "cat", at_once).await.is_problem(409, "budget_exhausted");
    assert_eq!(app.admin.list("/admin/v1/ledger").await.len(), 2);
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    app.verify().await;
}

async fn money_is_refunded_with_no_unit_coming_back(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"discount": {"type": "amount_off", "amount": 200}, "budget": 200})).await;
    let coupon = app.engine.coupon(&template, "ann").await;
    let of =
        |quantity| json!({"coupon_ids": [coupon], "cart": cart(json!([{"unit_price": 700, "quantity": quantity}]))});
    let weighed = app.engine.quote("ann", of(0.75)).await;
    weighed.is_invalid("cart.lines[0].quantity");
    assert!(weighed.text.contains("weighed goods"));
    let order = app.engine.buy("A", "ann", of(3.0)).await;
    let refund = |id: &str, mut line: serde_json::Value| {
        line["id"] = json!("0");
        app.engine.refund(&order, json!({"refund_id": id, "lines": [line]}))
    };

    refund("both", json!({"amount": 1, "quantity": 1})).await.is_invalid("lines[0].quantity");
    refund("more", json!({"amount": 1901})).await.is_problem(409, "refund_exceeds_order");
    let scratch = refund("scratch", json!({"amount": 500})).await.is(201);
    assert_eq!(
        json!([scratch["amount"], scratch["discount_reversed"], scratch["lines"][0]["quantity"]]),
        json!([500, 52, 0])
    );
    assert_eq!(refund("scratch", json!({"amount": 500})).await.is(201), scratch);
    for (id, amount, restored) in [("1", 466, 0), ("2", 467, 0), ("3", 467, 1)] {
        let unit = refund(id, json!({"quantity": 1.0})).await.is(201);
        assert_eq!(
            (&unit["amount"], unit["restored_coupon_ids"].as_array().unwrap().len()),
            (&json!(amount), restored)
        );
    }
    assert_eq!(app.admin.read_template(&template).await["budget_used"], 0);
    app.verify().await;
}
