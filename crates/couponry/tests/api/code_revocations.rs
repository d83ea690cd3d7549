//! What becomes of the coupons of a code that has leaked.

use serde_json::{Value, json};
use testkit::app::{App, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    a_refund_restores_no_coupon_of_a_disabled_code,
    a_refund_restores_the_coupon_of_a_code_that_was_only_taken_over,
    revoking_a_code_takes_back_its_unused_coupons_and_no_other,
    revoking_a_code_goes_on_after_a_crash,
);

async fn restored(app: &App, order: &Value) -> usize {
    app.engine.refund(order, json!({"refund_id": "r"})).await.is(201)["restored_coupon_ids"].as_array().unwrap().len()
}

async fn finished(app: &App, code: &str) -> Value {
    eventually("the revocation to finish", async || {
        let revocation = app.admin.get(&format!("/admin/v1/codes/{code}/revocation")).await.is(200);
        (revocation["status"] == "completed").then_some(revocation)
    })
    .await
}

async fn a_refund_restores_no_coupon_of_a_disabled_code(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let code = id_of(&app.admin.create_code(&template, "LEAK").await.is(201));
    let typed = app.engine.buy("A", "ann", json!({"codes": ["LEAK"]})).await;
    let claimed = id_of(&app.engine.claim_code("LEAK", "bob").await.is(201));
    app.admin.grant(&template, "cy").await.is(201);
    let granted = app.engine.buy("C", "cy", json!({"codes": ["LEAK"]})).await;

    app.admin.act(&format!("/admin/v1/codes/{code}/disable")).await.is(200);

    let spent_later = app.engine.buy("B", "bob", json!({"coupon_ids": [claimed]})).await;
    assert_eq!(
        [restored(&app, &typed).await, restored(&app, &spent_later).await, restored(&app, &granted).await],
        [0, 0, 1]
    );
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "redeemed");
    assert_eq!(app.engine.quote("ann", json!({})).await.is(200)["applied"], json!([]));
    app.verify().await;
}

async fn a_refund_restores_the_coupon_of_a_code_that_was_only_taken_over(tier: Tier) {
    let app = App::start(tier).await;
    let last_year = app.admin.template(json!({})).await;
    app.admin.create_code(&last_year, "SPRING").await.is(201);
    let coupon = id_of(&app.engine.claim_code("SPRING", "ann").await.is(201));
    let order = app.engine.buy("A", "ann", json!({"coupon_ids": [coupon]})).await;
    app.admin.change_template(&last_year, "end").await;

    app.admin.create_code(&app.admin.template(json!({})).await, "SPRING").await.is(201);

    assert_eq!(restored(&app, &order).await, 1);
}

async fn revoking_a_code_takes_back_its_unused_coupons_and_no_other(tier: Tier) {
    let app = App::start(tier).await;
    let (acme, rival) = (app.shop("acme").await, app.shop("rival").await);
    let template = acme.template(json!({})).await;
    let code = id_of(&acme.create_code(&template, "LEAK").await.is(201));
    acme.create_code(&template, "FINE").await.is(201);
    let cart = testkit::app::cart(json!([{"shop_id": "acme", "unit_price": 900}]));
    let leak = json!({"codes": ["LEAK"], "cart": cart});
    app.engine.claim_code("LEAK", "unused").await.is(201);
    app.engine.claim_code("FINE", "other").await.is(201);
    app.engine.buy("A", "spent", leak.clone()).await;
    let released = app.engine.hold("B", "released", leak.clone()).await.is(201);
    let confirmed = app.engine.hold("C", "confirmed", leak).await.is(201);

    rival.act(&format!("/admin/v1/codes/{code}/revoke")).await.is_problem(404, "code_not_found");
    acme.act(&format!("/admin/v1/codes/{code}/revoke")).await.is(202);

    app.engine.claim_code("LEAK", "late").await.is_problem(404, "code_not_found");
    let revocation = finished(&app, &code).await;
    assert_eq!([&revocation["revoked"], &revocation["held"]], [1, 2]);
    assert_eq!(acme.act(&format!("/admin/v1/codes/{code}/revoke")).await.is(202), revocation);
    rival.get(&format!("/admin/v1/codes/{code}/revocation")).await.is(404);
    assert_eq!(app.engine.wallet("released").await[0]["revocation_pending"], true);
    app.engine.release(&released).await.is(200);
    app.engine.confirm(&confirmed).await.is(200);
    for (customer, status) in [
        ("unused", "revoked"),
        ("other", "available"),
        ("spent", "redeemed"),
        ("released", "revoked"),
        ("confirmed", "redeemed"),
    ] {
        assert_eq!(app.engine.wallet(customer).await[0]["status"], status, "{customer}");
    }
    assert_eq!(acme.read_template(&template).await["issued"], 3);
    app.verify().await;
}

async fn revoking_a_code_goes_on_after_a_crash(tier: Tier) {
    // More than one step revokes.
    const COUPONS: usize = 2100;
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": null})).await;
    let code = id_of(&app.admin.create_code(&template, "LEAK").await.is(201));
    let claims = send_all((0..COUPONS).map(|number| app.engine.claim_code("LEAK", &format!("c{number}"))), 64).await;
    assert_eq!(count_status(&claims, 201), COUPONS);

    app.admin.act(&format!("/admin/v1/codes/{code}/revoke")).await.is(202);
    let app = app.crash_and_restart().await;

    assert_eq!(finished(&app, &code).await["revoked"], COUPONS);
    assert_eq!(app.admin.read_template(&template).await["issued"], 0);
    app.verify().await;
}
