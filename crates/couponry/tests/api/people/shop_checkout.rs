//! A checkout key of one shop spends only that shop's money, and touches only the orders that such a key made.

use serde_json::{Value, json};
use testkit::app::{App, Client, Tier, cart, id_of};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(
    only_the_shops_own_offers_count,
    only_the_shops_own_orders_can_be_seen_or_changed,
    each_maker_has_order_ids_of_its_own,
    another_issuers_codes_count_as_guesses
);

async fn till(app: &App, shop: &str) -> Client {
    app.shop(shop).await;
    app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": shop})).await)
}

fn at(shop: &str, mut request: Value) -> Value {
    request["cart"] = cart(json!([{"shop_id": shop, "unit_price": 3000}]));
    request
}

fn templates_in(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["template_id"].as_str().unwrap()).collect()
}

async fn only_the_shops_own_offers_count(tier: Tier) {
    let app = App::start(tier).await;
    let (till, _) = (till(&app, "acme").await, app.shop("rival").await);
    let (own, rivals) =
        (app.admin.template(json!({"shop_id": "acme"})).await, app.admin.template(json!({"shop_id": "rival"})).await);
    let platforms = app.admin.template(json!({})).await;
    let automatic = app.admin.template(json!({"automatic": true})).await;
    for (template, code) in [(&own, "OWN"), (&rivals, "RIVALS"), (&platforms, "PLATFORMS")] {
        app.admin.create_code(template, code).await.is(201);
    }
    let platform_coupon = id_of(&app.engine.claim(&platforms, "ann").idempotency_key("claim").await.is(201));
    app.engine.coupon(&rivals, "ann").await;

    for (template, code) in [(&rivals, "RIVALS"), (&platforms, "PLATFORMS")] {
        till.claim(template, "ann").idempotency_key("claim").await.is_problem(404, "template_not_found");
        till.claim_code(code, "bob").await.is_problem(404, "code_not_found");
        till.hold("1", "bob", at("acme", json!({"codes": [code]}))).await.is_problem(409, "code_not_found");
    }
    till.claim_code("OWN", "ann").await.is(201);
    assert_eq!(templates_in(&till.wallet("ann").await.into()), [&own]);
    till.hold("1", "ann", at("acme", json!({"coupon_ids": [platform_coupon]})))
        .await
        .is_problem(409, "coupon_not_found");
    till.hold("1", "ann", at("acme", json!({"template_ids": [automatic]}))).await.is_invalid("template_ids");
    till.hold("1", "ann", at("rival", json!({}))).await.is_invalid("cart.lines[0].shop_id");
    till.quote("ann", json!({})).await.is_invalid("cart.lines[0].shop_id");

    let request = at("acme", json!({"automatic": true}));
    let offers_it = async || app.engine.quote("bob", request.clone()).await.text.contains(&automatic);
    eventually("the platform's backend to be offered its automatic template", offers_it).await;
    let price = till.quote("ann", request).await.is(200);
    assert_eq!((templates_in(&price["applied"]), &price["unusable"]), (vec![&*own], &json!([])));
    assert_eq!(till.buy("1", "bob", at("acme", json!({"codes": ["OWN"]}))).await["discount"], 500);
    app.verify().await;
}

async fn only_the_shops_own_orders_can_be_seen_or_changed(tier: Tier) {
    let app = App::start(tier).await;
    let (till, rival) = (till(&app, "acme").await, till(&app, "rival").await);
    let template = app.admin.template(json!({"shop_id": "acme", "stock": 2})).await;
    app.admin.create_code(&template, "OWN").await.is(201);
    let request = || at("acme", json!({"codes": ["OWN"]}));
    let platforms = app.engine.hold("platforms", "ann", request()).await.is(201);
    let own = till.hold("own", "bob", request()).await.is(201);

    for (stranger, made_by, order) in [(&till, "", &platforms), (&rival, "&made_by=acme", &own)] {
        let [id, order_id, customer] = ["id", "order_id", "customer_id"].map(|field| order[field].as_str().unwrap());
        let reads = ["", "/refunds"].map(|part| stranger.get(&format!("/v1/redemptions/{id}{part}")));
        let changes =
            [stranger.confirm(order), stranger.release(order), stranger.refund(order, json!({"refund_id": "1"}))];
        for request in reads.into_iter().chain(changes) {
            request.await.is_problem(404, "redemption_not_found");
        }
        for list in
            [format!("/v1/redemptions?order_id={order_id}{made_by}"), format!("/v1/customers/{customer}/redemptions")]
        {
            assert_eq!((stranger.list(&list).await.len(), app.engine.list(&list).await.len()), (0, 1));
        }
        assert_eq!(app.engine.read_redemption(order).await["status"], "held");
    }
    let discount = async |order_id| {
        till.quote("cy", at("acme", json!({"codes": ["OWN"], "order_id": order_id}))).await.is(200)["discount"].clone()
    };
    assert_eq!([discount("platforms").await, discount("own").await], [0, 500]);

    till.hold("own", "bob", request()).await.is(200);
    till.confirm(&own).await.is(200);
    till.refund(&own, json!({"refund_id": "1"})).await.is(201);
    assert_eq!(till.list("/v1/customers/bob/redemptions").await.len(), 1);
    app.verify().await;
}

async fn each_maker_has_order_ids_of_its_own(tier: Tier) {
    let app = App::start(tier).await;
    let (acme, rival) = (till(&app, "acme").await, till(&app, "rival").await);
    let makers =
        [(&acme, "acme", json!("acme")), (&rival, "rival", json!("rival")), (&app.engine, "acme", Value::Null)];

    let mut holds = Vec::new();
    for (maker, shop, _) in &makers {
        holds.push(maker.hold("1001", "ann", at(shop, json!({}))).await.is(201));
    }
    acme.confirm(&holds[0]).await.is(200);
    rival.act("/v1/orders/1001/void").await.is(200);
    holds[2] = app.engine.hold("1001", "bob", at("acme", json!({}))).await.is(201);

    for (((maker, _, made_by), hold), status) in makers.iter().zip(&holds).zip(["confirmed", "released", "held"]) {
        let current = &maker.list("/v1/redemptions?order_id=1001").await[0];
        assert_eq!(json!([current["id"], current["made_by"], current["status"]]), json!([hold["id"], made_by, status]));
    }
    app.verify().await;
}

async fn another_issuers_codes_count_as_guesses(tier: Tier) {
    let app = App::start(tier).await;
    let (till, rival) = (till(&app, "acme").await, app.shop("rival").await);
    let template = rival.template(json!({})).await;
    let path = format!("/admin/v1/templates/{template}/codes");
    rival.post(&path, json!({"count": 11})).await.is(202);
    let codes = eventually("the codes", async || Some(rival.list(&path).await).filter(|all| all.len() == 11)).await;

    let quote = |code: &Value| till.quote("ann", at("acme", json!({"codes": [code["code"]]})));
    for code in &codes[..10] {
        let unusable = &quote(code).await.is(200)["unusable"][0];
        assert_eq!(json!([unusable["reason"], unusable["template_id"]]), json!(["code_not_found", null]));
    }
    quote(&codes[10]).await.is_problem(429, "too_many_guesses");
}
