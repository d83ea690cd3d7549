use serde_json::{Value, json};
use testkit::app::{App, Request, Tier, cart};
use testkit::on_both_tiers;

use super::{automate, rewards, sell, settle};
use crate::customers::merge;
use crate::{count_status, send_all};

on_both_tiers!(only_a_new_friend_can_use_a_referral_code, a_referral_is_cancelled_by_a_refund_or_a_merge);

pub async fn code_of(app: &App, customer: &str, scheme: &str) -> String {
    let ask = || app.engine.post(&format!("/v1/customers/{customer}/referral-codes"), json!({"automation_id": scheme}));
    let replies = send_all([ask(), ask()], 2).await;
    assert_eq!(replies[0].is(200), replies[1].is(200));
    replies[0].json()["code"].as_str().unwrap().to_owned()
}

async fn scheme(app: &App, terms: Value) -> String {
    let shop = app.shop("acme").await;
    let trigger = json!({"type": "referral", "friend_template_id": shop.template(json!({})).await, "min_spend": 2000});
    automate(&shop, json!({"trigger": trigger}), terms).await.0
}

fn order(app: &App, customer: &str, code: &str, card: &str) -> Request {
    let cart = cart(json!([{"shop_id": "acme", "unit_price": 1500, "quantity": 2}]));
    let codes = Vec::from_iter(Some(code).filter(|code| !code.is_empty()));
    app.engine.hold(
        &uuid::Uuid::now_v7().to_string(),
        customer,
        json!({"cart": cart, "codes": codes, "identities": [card], "confirm": true}),
    )
}

async fn only_a_new_friend_can_use_a_referral_code(tier: Tier) {
    let app = App::start(tier).await;
    let id = scheme(&app, json!({"per_customer_limit": 2})).await;
    let (anns, bobs) = (code_of(&app, "ann", &id).await, code_of(&app, "bob", &id).await);
    for (customer, card) in [("ann", "ann's card"), ("regular", "old card")] {
        order(&app, customer, "", card).await.is(201);
    }
    for (customer, card, refusal) in [
        ("ann", "new card", "own_referral"),
        ("ann again", "ann's card", "own_referral"),
        ("regular", "new card", "not_a_new_customer"),
        ("regular again", "old card", "not_a_new_customer"),
    ] {
        order(&app, customer, &anns, card).await.is_problem(409, refusal);
    }
    app.engine.claim_code(&bobs, "bob").await.is_problem(409, "own_referral");
    let quote = json!({"codes": [anns], "cart": cart(json!([{"shop_id": "acme", "unit_price": 900}]))});
    assert_eq!(app.engine.quote("ann", quote).await.is(200)["unusable"][0]["reason"], "own_referral");
    sell(&app, "cat", json!([{"shop_id": "other", "unit_price": 100}])).await;

    let racing = (0..8).map(|number| order(&app, "cat", &anns, &number.to_string()));
    assert_eq!(count_status(&send_all(racing, 8).await, 201), 1);
    order(&app, "cat", &bobs, "new card").await.is_problem(409, "not_a_new_customer");
    for friend in ["dan", "eve"] {
        assert_eq!(order(&app, friend, &anns, friend).await.is(201)["discount"], 500);
    }

    assert_eq!(rewards(&app, &id).await, ["ann granted", "ann granted", "ann refused"]);
    let others_till = app.engine.with_key(&{
        app.shop("other").await;
        app.key(json!({"role": "checkout", "shop_id": "other"})).await
    });
    others_till
        .post("/v1/customers/ann/referral-codes", json!({"automation_id": id}))
        .await
        .is_problem(404, "automation_not_found");
    app.verify().await;
}

async fn a_referral_is_cancelled_by_a_refund_or_a_merge(tier: Tier) {
    let app = App::start(tier).await;
    let id = scheme(&app, json!({})).await;
    let code = code_of(&app, "ann", &id).await;
    let mut orders = Vec::new();
    for friend in ["whole", "part", "guest", "true friend"] {
        orders.push(order(&app, friend, &code, friend).await.is(201));
    }
    assert_eq!(rewards(&app, &id).await, ["ann granted"; 4]);

    app.engine.refund(&orders[0], json!({"refund_id": "r"})).await.is(201);
    app.engine.refund(&orders[1], json!({"refund_id": "r", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);
    merge(&app, "guest", "ann").await.is(200);

    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "ann cancelled", "ann cancelled", "ann granted"]);
    order(&app, "regular", "", "old card").await.is(201);
    order(&app, "regular's guest", &code, "new card").await.is(201);
    settle(&app).await;
    merge(&app, "regular's guest", "regular").await.is(200);
    assert_eq!(rewards(&app, &id).await.iter().filter(|reward| reward.ends_with("granted")).count(), 1);
    order(&app, "whole", &code, "whole").await.is_problem(409, "not_a_new_customer");
    app.verify().await;
}
