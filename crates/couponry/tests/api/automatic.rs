//! Automatic templates, through quotes, holds, lapses and refunds.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, cart, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    a_quote_has_automatic_templates_only_when_it_asks,
    limits_hold_under_a_race,
    the_coupon_of_an_order_never_reaches_the_wallet,
    a_replaced_or_lapsed_hold_gives_back_what_it_took,
    contradictory_terms_are_refused_by_field,
);

async fn quote_once(app: &App, request: Value, discount: i64) -> Value {
    eventually("the quote to follow", async || {
        Some(app.engine.post("/v1/quotes", request.clone()).await.is(200)).filter(|price| price["discount"] == discount)
    })
    .await
}

fn reasons(price: &Value) -> Vec<Value> {
    price["unusable"].as_array().unwrap().iter().map(|it| json!([it["name"], it["reason"], it["shortfall"]])).collect()
}

async fn a_quote_has_automatic_templates_only_when_it_asks(tier: Tier) {
    let app = App::start(tier).await;
    let automatic = async |mut terms: Value| {
        (terms["automatic"], terms["stack_group"]) = (json!(true), terms["name"].clone());
        app.admin.template(terms).await
    };
    automatic(json!({"name": "Far", "line_tags": {"any": ["absent"]}})).await;
    automatic(json!({"name": "Near", "min_spend": 4000})).await;
    automatic(json!({"name": "Once", "per_customer_limit": 1})).await;
    let sale = automatic(json!({"name": "Sale", "stock": null})).await;
    let (cart, stored) = (cart(json!([{"unit_price": 3000}])), app.admin.read_template(&sale).await);
    assert_eq!(json!([stored["claimable"], stored["per_customer_limit"]]), json!([false, null]));

    let visitor = quote_once(&app, json!({"cart": cart, "automatic": true}), 500).await;
    let applied = json!({"coupon_id": null, "code": null, "template_id": sale, "name": "Sale", "amount": 500, "next_tier_shortfall": null});
    assert_eq!(visitor["applied"], json!([applied]));
    assert_eq!(
        reasons(&visitor),
        [json!(["Once", "customer_required", null]), json!(["Near", "below_min_spend", 1000])]
    );
    quote_once(&app, json!({"cart": cart, "automatic": true, "customer_id": "ann"}), 1000).await;
    let released_client = app.engine.quote("ann", json!({})).await.is(200);
    assert_eq!(json!([released_client["applied"], released_client["unusable"]]), json!([[], []]));
    app.engine
        .post("/v1/quotes", json!({"cart": cart, "coupon_ids": [uuid::Uuid::now_v7()]}))
        .await
        .is_invalid("customer_id");

    let coupon_only = app.admin.template(json!({})).await;
    app.engine.hold("A", "ann", json!({"template_ids": [coupon_only]})).await.is_invalid("template_ids");
    app.engine.claim(&sale, "ann").await.is_problem(409, "not_claimable");
    app.admin.change_template(&sale, "pause").await;
    app.engine.hold("A", "ann", json!({"template_ids": [sale]})).await.is_problem(409, "template_paused");
    quote_once(&app, json!({"cart": cart, "automatic": true}), 0).await;
}

async fn limits_hold_under_a_race(tier: Tier) {
    let app = App::start(tier).await;
    for (limit, customers, winners, refusal) in [
        (json!({"stock": 7}), 40, 7, "sold_out"),
        (json!({"budget": 2600}), 40, 5, "budget_exhausted"),
        (json!({"per_customer_limit": 2}), 3, 6, "customer_limit_reached"),
    ] {
        let mut terms = limit.clone();
        terms["automatic"] = json!(true);
        let id = app.admin.template(terms).await;
        let hold = |number| {
            app.engine.hold(
                &format!("{id}-{number}"),
                &format!("c{}", number % customers),
                json!({"template_ids": [id]}),
            )
        };
        let replies = send_all((0..40).map(hold), 20).await;
        assert_eq!(count_status(&replies, 201), winners, "{limit}");
        assert!(replies.iter().all(|reply| reply.status == 201 || reply.code() == refusal), "{limit}");
        assert_eq!(app.engine.quote("c0", json!({"automatic": true})).await.is(200)["discount"], 0, "{limit}");
    }
    app.verify().await;
}

async fn the_coupon_of_an_order_never_reaches_the_wallet(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"automatic": true, "per_customer_limit": 1, "budget": 5000})).await;
    let request = json!({"template_ids": [id]});
    let order = app.engine.buy("A", "ann", request.clone()).await;
    let coupon = &order["applied"][0]["coupon_id"];
    assert_eq!(&app.admin.list("/admin/v1/ledger").await[0]["coupon_id"], coupon);
    app.engine.hold("B", "ann", request.clone()).await.is_problem(409, "customer_limit_reached");

    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    assert!(app.engine.wallet("ann").await.is_empty());
    assert_eq!(app.engine.quote("ann", json!({})).await.is(200)["discount"], 0);
    assert_eq!(app.engine.hold("B", "ann", json!({"coupon_ids": [coupon]})).await.status, 409);
    app.engine.buy("B", "ann", request).await;
    let stored = app.admin.read_template(&id).await;
    assert_eq!(json!([stored["issued"], stored["budget_used"]]), json!([2, 500]));
    app.verify().await;
}

async fn a_replaced_or_lapsed_hold_gives_back_what_it_took(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({"automatic": true, "stock": 1, "budget": 500, "per_customer_limit": 1})).await;
    let small = cart(json!([{"unit_price": 900}]));
    app.engine.hold("A", "ann", json!({"template_ids": [id]})).await.is(201);
    let quote = |order_id| json!({"cart": small, "customer_id": "ann", "automatic": true, "order_id": order_id});
    quote_once(&app, quote("A"), 500).await;
    quote_once(&app, quote("B"), 0).await;

    let lapsing = |order, customer| {
        app.engine.hold(order, customer, json!({"template_ids": [id], "cart": small, "hold_seconds": 60}))
    };
    let is_free = async || app.admin.read_template(&id).await["issued"] == 0;
    let first = lapsing("A", "ann").await.is(201);
    app.advance_clock(TimeDelta::seconds(60));
    eventually("the hold to lapse", is_free).await;
    let second = lapsing("C", "bob").await.is(201);
    app.advance_clock(TimeDelta::seconds(60));
    eventually("the hold to lapse", is_free).await;
    assert_eq!(app.engine.confirm(&first).await.is(200)["discount"], 500);
    app.engine.confirm(&second).await.is_problem(409, "hold_expired");
    assert_eq!(app.engine.list("/v1/customers/ann/redemptions").await.iter().map(id_of).next(), Some(id_of(&first)));
    app.verify().await;
}

async fn contradictory_terms_are_refused_by_field(tier: Tier) {
    let app = App::start(tier).await;
    let free = json!({"type": "percent_off", "basis_points": 10_000});
    let tier_from = |min_spend| json!({"min_spend": min_spend, "discount": free});
    for (terms, field) in [
        (json!({"line_tags": {"all": ["a"], "none": ["a"]}}), "line_tags"),
        (json!({"cart_tags": {"any": ["a"], "none": ["a"]}}), "cart_tags"),
        (json!({"cart_tags": {"anny": ["a"]}}), "cart_tags"),
        (json!({"exclusive": true, "stack_group": "g"}), "stack_group"),
        (json!({"applies_to": "shipping", "shipping_discount": free}), "shipping_discount"),
        (json!({"sets": {"buy": 0, "get": 1, "buy_tags": {"any": ["a"]}}}), "sets.buy_tags"),
        (json!({"sets": {"buy": 1, "get": 0}}), "sets.get"),
        (json!({"schedule": {"time_zone": "Berlin"}}), "schedule.time_zone"),
        (json!({"schedule": {"time_zone": "UTC", "from": "10:00"}}), "schedule.to"),
        (json!({"schedule": {"time_zone": "UTC", "days": []}}), "schedule.days"),
        (json!({"discount": {"type": "tiered", "tiers": [tier_from(5), tier_from(5)]}}), "discount"),
        (json!({"discount": {"type": "tiered", "tiers": [tier_from(5)]}, "min_spend": 6}), "min_spend"),
    ] {
        app.admin.post("/admin/v1/templates", template_body(terms)).await.is_invalid(field);
    }
}
