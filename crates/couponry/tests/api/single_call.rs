//! A sale in one call, which chooses its own offers.

use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::on_both_tiers;

use crate::send_all;

on_both_tiers!(
    a_sale_is_priced_as_its_quote_and_refuses_another_total,
    offers_that_run_out_give_way_and_refuse_no_sale,
    a_sale_with_no_customer_is_a_visitors
);

fn percent_off(basis_points: i64, more: Value) -> Value {
    let mut terms = json!({"automatic": true, "stock": null, "per_customer_limit": null});
    terms["discount"] = json!({"type": "percent_off", "basis_points": basis_points});
    more.as_object().unwrap().iter().for_each(|(name, value)| terms[name] = value.clone());
    terms
}

async fn a_sale_is_priced_as_its_quote_and_refuses_another_total(tier: Tier) {
    let app = App::start(tier).await;
    let socks = app.admin.template(percent_off(2000, json!({"skus": ["SOCK"]}))).await;
    app.admin.template(percent_off(1000, json!({"skus": ["SOCK", "SHOE"], "budget": 9000}))).await;
    app.admin.create_code(&app.admin.template(json!({"stack_group": "codes"})).await, "FIVE").await.is(201);
    let cart = cart(json!([{"sku": "SOCK", "unit_price": 500, "quantity": 2}, {"sku": "SHOE", "unit_price": 6000}]));
    let quote = app.engine.quote("ann", json!({"cart": cart, "codes": ["FIVE"], "automatic": true})).await.is(200);
    let sell = |total: &Value| {
        app.engine.hold(
            "1",
            "ann",
            json!({"cart": cart, "codes": ["FIVE"], "automatic": true, "confirm": true, "expected_total": total}),
        )
    };

    let changed = sell(&json!(7000)).await.is_problem(409, "price_changed");
    assert_eq!(json!([changed["price"]["total"], quote["total"]]), json!([5700, 5700]));
    assert!(app.admin.list("/admin/v1/ledger").await.is_empty());
    let sold = sell(&quote["total"]).await.is(201);

    let discounts =
        |price: &Value| Vec::from_iter(price["lines"].as_array().unwrap().iter().map(|line| line["discount"].clone()));
    assert_eq!(discounts(&sold), discounts(&quote));
    app.admin.change_template(&socks, "end").await;
    assert_eq!(sell(&quote["total"]).await.is(200), sold);
    app.verify().await;
}

async fn offers_that_run_out_give_way_and_refuse_no_sale(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.template(percent_off(5000, json!({"stock": 3}))).await;
    app.admin.template(percent_off(2000, json!({"budget": 2400}))).await;
    app.admin.template(percent_off(1500, json!({"per_customer_limit": 1}))).await;
    app.admin.template(percent_off(1000, json!({}))).await;
    let sell = |number: usize| app.engine.hold(&number.to_string(), "ann", json!({"automatic": true, "confirm": true}));

    let replies = send_all((0..30).map(sell), 15).await;

    let count = |discount: i64| replies.iter().filter(|reply| reply.is(201)["discount"] == discount).count();
    assert_eq!([1500, 600, 450, 300].map(count), [3, 4, 1, 22]);
    app.verify().await;
}

async fn a_sale_with_no_customer_is_a_visitors(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.template(percent_off(5000, json!({"per_customer_limit": 1}))).await;
    app.admin.template(percent_off(1000, json!({"stock": 5}))).await;
    for (code, limit) in [("ANYONE", None), ("ONCE", Some(1))] {
        let id = app.admin.template(json!({"per_customer_limit": limit, "stack_group": "codes"})).await;
        app.admin.create_code(&id, code).await.is(201);
    }
    let sell = |order: &str, code: &str| {
        let cart = cart(json!([{"unit_price": 3000}]));
        app.engine.post(
            "/v1/redemptions",
            json!({"order_id": order, "cart": cart, "codes": [code], "automatic": true, "confirm": true}),
        )
    };

    let (first, second) = (sell("1", "ANYONE").await.is(201), sell("2", "ANYONE").await.is(201));

    assert_eq!(json!([first["customer_id"], first["discount"], second["discount"]]), json!([null, 800, 800]));
    sell("3", "ONCE").await.is_problem(409, "customer_required");
    assert_eq!(app.engine.refund(&first, json!({"refund_id": "r"})).await.is(201)["amount"], 2200);
    app.verify().await;
}
