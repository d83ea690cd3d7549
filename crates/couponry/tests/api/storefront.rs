//! What a product page, a cart page and an order history read.

use serde_json::json;
use testkit::app::{App, Tier, cart, from_now, id_of};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(a_product_page_lists_the_offers_that_cover_it, an_order_is_repriced_and_its_history_is_listed);

#[tokio::test]
async fn a_lookup_gives_the_same_reply_and_the_same_metric_however_its_id_is_spelt() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({})).await;
    let usual = app.engine.look_up(&id).await;

    for spelling in [id.to_uppercase(), id.replace('-', ""), id.replace('-', "").replacen('0', "%30", 2)] {
        let reply = app.engine.look_up(&spelling).await;
        assert_eq!((&reply.text, reply.header("etag")), (&usual.text, usual.header("etag")), "{spelling}");
    }
    let served =
        r#"http_request_duration_seconds_count{service="engine",method="GET",route="/v1/templates/{id}",status="200"}"#;
    assert_eq!(app.engine_process().metric(served).await, 4.0);
    app.engine.look_up(&id.replace('-', "/")).await.is_problem(404, "route_not_found");
    for path in [format!("/v1/templates/{id}"), "/v1/templates".to_owned()] {
        let reply = app.engine.act(&path).await;
        assert_eq!((reply.status, reply.header("allow")), (405, "GET, HEAD"));
    }
}

async fn a_product_page_lists_the_offers_that_cover_it(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, rival) = (app.shop("acme").await, app.shop("rival").await);
    rival.template(json!({"name": "Rival's", "automatic": true})).await;
    app.admin.template(json!({"name": "Platform"})).await;
    for terms in [
        json!({"name": "By code", "claimable": false}),
        json!({"name": "Members", "automatic": true, "cart_tags": {"any": ["member"]}}),
        json!({"name": "Sold out", "stock": 0}),
        json!({"name": "No budget", "automatic": true, "budget": 499}),
        json!({"name": "Later", "automatic": true, "starts_at": from_now(3600)}),
        json!({"name": "Listed", "skus": ["A"]}),
        json!({"name": "Socks", "automatic": true, "line_tags": {"any": ["socks"], "none": ["sale"]}}),
    ] {
        shop.template(terms).await;
    }
    for (query, expected) in [
        ("shop_id=acme&sku=A&tag=red&tag=socks&limit=2", &["Socks", "Listed", "Platform"][..]),
        ("shop_id=acme&sku=B&tag=socks&tag=sale", &["Platform"]),
        ("shop_id=rival", &["Platform", "Rival's"]),
        ("", &["Platform"]),
    ] {
        let names = async || {
            Vec::from_iter(
                app.engine.anonymous().list(&format!("/v1/offers?{query}")).await.iter().map(|it| it["name"].clone()),
            )
        };
        eventually(&format!("{expected:?} for {query}"), async || names().await == expected).await;
    }
    app.engine.anonymous().get(&format!("/v1/offers?{}", "tag=a&".repeat(101))).await.is_invalid("tag");
}

async fn an_order_is_repriced_and_its_history_is_listed(tier: Tier) {
    let app = App::start(tier).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({"budget": 500})).await, "ann").await;
    let request = json!({"coupon_ids": [coupon], "cart": cart(json!([{"unit_price": 700, "quantity": 3}]))});
    let hold = app.engine.hold("A", "ann", request).await.is(201);
    let quote = async |customer, order_id| {
        app.engine.quote(customer, json!({"order_id": order_id})).await.is(200)["discount"].clone()
    };
    assert_eq!([quote("ann", "A").await, quote("ann", "B").await, quote("bob", "A").await], [500, 0, 0]);

    let order = app.engine.confirm(&hold).await.is(200);
    assert_eq!(quote("ann", "A").await, 0);
    let mut refunds = Vec::new();
    for refund_id in ["b", "c", "a"] {
        refunds.insert(
            0,
            app.engine
                .refund(&order, json!({"refund_id": refund_id, "lines": [{"id": "0", "quantity": 1}]}))
                .await
                .is(201),
        );
    }
    assert_eq!(app.engine.list(&format!("/v1/redemptions/{}/refunds?limit=2", id_of(&order))).await, refunds);
    let other = app.engine.hold("B", "ann", json!({})).await.is(201);
    let history = app.engine.list("/v1/customers/ann/redemptions?limit=1").await;
    assert_eq!(Vec::from_iter(history.iter().map(id_of)), [id_of(&other), id_of(&order)]);
    assert!(app.engine.list("/v1/customers/bob/redemptions").await.is_empty());
}
