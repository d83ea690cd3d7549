//! The largest order: quotes and holds have the same bounds, and all that is accepted can be told of and exported.

use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::eventually;

use crate::{count_status, send_all};

async fn stacked_sales(app: &App, count: usize) -> Vec<String> {
    let discount = json!({"type": "percent_off", "basis_points": 100});
    let mut ids = Vec::new();
    for number in 0..count {
        let terms = json!({"automatic": true, "stock": null, "discount": discount, "stack_group": number.to_string()});
        ids.push(app.admin.template(terms).await);
    }
    ids
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_largest_order_reaches_kafka_and_one_more_discount_is_refused_in_a_quote_and_a_hold() {
    let app = App::start(Tier::Cluster).await;
    let ids = stacked_sales(&app, 16).await;
    let tags = Vec::from_iter((0..14).map(|number| format!("{number:0>128}")));
    let cart =
        cart(json!(vec![json!({"unit_price": 4_000_000_000_000_i64, "sku": "s".repeat(128), "tags": tags}); 2000]));
    let (too_many, most) =
        (json!({"cart": cart, "template_ids": ids}), json!({"cart": cart, "template_ids": ids[1..]}));

    app.engine.quote("ann", json!({"cart": cart, "automatic": true})).await.is_problem(409, "order_too_large");
    app.engine.hold("A", "ann", too_many).await.is_problem(409, "order_too_large");
    let held = app.engine.hold("A", "ann", most).await;

    assert!(held.status == 201 && held.text.len() > 8_000_000, "{} bytes with status {}", held.text.len(), held.status);
    let topic = app.backing.topic("events.v1").await;
    eventually("its event", async || {
        topic.read().await.iter().any(|it| it.json()["type"] == "couponry.redemption.held")
    })
    .await;
}

#[tokio::test]
async fn a_quote_picks_no_more_coupons_than_a_hold_can_name() {
    let app = App::start(Tier::Embedded).await;
    for number in 0..203 {
        let (sku, discount) = (number.to_string(), json!({"type": "amount_off", "amount": 1 + number}));
        app.engine
            .coupon(&app.admin.template(json!({"skus": [sku], "stack_group": sku, "discount": discount})).await, "ann")
            .await;
    }
    let cart = cart((0..203).map(|number| json!({"sku": number.to_string(), "unit_price": 1000})).collect());

    let quote = app.engine.quote("ann", json!({"cart": cart})).await.is(200);

    let field =
        |list: &str, name: &str| Vec::from_iter(quote[list].as_array().unwrap().iter().map(|it| it[name].clone()));
    assert_eq!(field("unusable", "reason"), ["too_many_discounts"; 3]);
    let hold =
        app.engine.hold("A", "ann", json!({"cart": cart, "coupon_ids": field("applied", "coupon_id")})).await.is(201);
    assert_eq!(json!([quote["discount"], hold["discount"]]), json!([(4..=203).sum::<i64>(); 2].to_vec()));
}

#[tokio::test]
async fn an_export_of_large_orders_and_their_refunds_is_streamed_whole() {
    let app = App::start(Tier::Embedded).await;
    let request = json!({
        "template_ids": stacked_sales(&app, 2).await, "confirm": true,
        "cart": cart(json!(vec![json!({"unit_price": 1000}); 2000])),
    });
    let orders = send_all((0..3).map(|number| app.engine.hold(&number.to_string(), "ann", request.clone())), 1).await;
    let refunds =
        send_all(orders.iter().map(|order| app.engine.refund(&order.json(), json!({"refund_id": "r"}))), 1).await;
    assert_eq!(count_status(&refunds, 201), 3);

    let reply = app.admin.get("/admin/v1/customers/ann").await;

    let (data, newest_first) =
        (reply.is(200), |all: &[testkit::app::Reply]| Value::from_iter(all.iter().rev().map(|it| it.json())));
    assert_eq!((reply.header("transfer-encoding"), &data["is_complete"]), ("chunked", &json!(true)));
    let mut refunded_orders = newest_first(&orders);
    refunded_orders.as_array_mut().unwrap().iter_mut().for_each(|order| order["version"] = json!(2));
    assert!(data["redemptions"] == refunded_orders && data["refunds"] == newest_first(&refunds));
    assert_eq!(app.admin.get("/admin/v1/customers/nobody").await.is(200)["refunds"], json!([]));
}
