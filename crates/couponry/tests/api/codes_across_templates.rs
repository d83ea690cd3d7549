//! One text that several templates have: in several shops at once, or handed from a template to its replacement.

use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, cart, id_of, template_body};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(
    a_hold_costs_its_quote_when_a_code_lost_to_an_offer_that_then_gave_nothing,
    a_late_confirmation_ignores_a_shop_that_has_since_taken_the_same_text,
    revoking_a_code_reaches_what_it_issued_before_it_was_handed_over,
);

fn two_shops() -> Value {
    cart(json!([{"shop_id": "a", "unit_price": 1000}, {"shop_id": "b", "unit_price": 5000}]))
}

fn off(amount: i64) -> Value {
    json!({"type": "amount_off", "amount": amount})
}

async fn a_hold_costs_its_quote_when_a_code_lost_to_an_offer_that_then_gave_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    a.create_code(&a.template(json!({"discount": off(100), "min_spend": 0})).await, "SUMMER").await.is(201);
    let in_group = b.template(json!({"discount": off(300), "min_spend": 0, "stack_group": "g", "priority": 1})).await;
    b.create_code(&in_group, "SUMMER").await.is(201);
    let sale = b.template(json!({"automatic": true, "discount": {"type": "percent_off", "basis_points": 2000}})).await;
    b.template(json!({
        "automatic": true, "discount": off(500), "stack_group": "g", "priority": 1,
        "min_spend": 5000, "min_spend_after_discounts": true,
    }))
    .await;

    let quote = eventually("the sale in a quote", async || {
        let request = json!({"cart": two_shops(), "codes": ["SUMMER"], "automatic": true});
        Some(app.engine.quote("ann", request).await.is(200)).filter(|quote| quote["unusable"][0]["shortfall"] == 1000)
    })
    .await;
    let named = json!({"cart": two_shops(), "codes": ["SUMMER"], "template_ids": [sale]});
    let hold = app.engine.hold("A", "ann", named).await.is(201);

    assert_eq!([&quote["discount"], &hold["discount"]], [1400, 1400]);
}

async fn a_late_confirmation_ignores_a_shop_that_has_since_taken_the_same_text(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    a.create_code(&a.template(json!({"discount": off(100), "min_spend": 0})).await, "LATE").await.is(201);
    let hold =
        app.engine.hold("A", "ann", json!({"cart": two_shops(), "codes": ["LATE"], "hold_seconds": 60})).await.is(201);
    b.create_code(&b.template(json!({})).await, "LATE").await.is(201);
    crate::holds::lapse_of(&app, &hold).await;

    assert_eq!(app.engine.confirm(&hold).await.is(200)["discount"], 100);
    app.verify().await;
}

async fn revoking_a_code_reaches_what_it_issued_before_it_was_handed_over(tier: Tier) {
    let app = App::start(tier).await;
    let mut template = app.admin.template(json!({})).await;
    app.admin.create_code(&template, "LEAKED").await.is(201);
    app.engine.claim_code("LEAKED", "ann").await.is(201);
    let order = app.engine.buy("A", "bob", json!({"codes": ["LEAKED"]})).await;
    for _ in 0..2 {
        let replace = format!("/admin/v1/templates/{template}/replace");
        template = id_of(&app.admin.post(&replace, template_body(json!({}))).await.is(201));
    }
    app.engine.claim_code("LEAKED", "cat").await.is(201);
    let code = id_of(&app.admin.list(&format!("/admin/v1/templates/{template}/codes")).await[0]);

    app.admin.act(&format!("/admin/v1/codes/{code}/revoke")).await.is(202);

    let path = format!("/admin/v1/codes/{code}/revocation");
    eventually("the revocation", async || app.admin.get(&path).await.is(200)["status"] == "completed").await;
    assert_eq!(app.admin.get(&path).await.is(200)["revoked"], 2);
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "revoked");
    assert_eq!(app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201)["restored_coupon_ids"], json!([]));
    app.verify().await;
}
