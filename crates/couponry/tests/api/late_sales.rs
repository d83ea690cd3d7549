//! A sale that a till has been told no about, or has given up, never goes through afterwards.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier};
use testkit::on_both_tiers;

on_both_tiers!(
    a_refused_sale_stays_refused_until_it_has_a_new_key,
    a_refused_late_confirmation_stays_refused,
    a_voided_order_is_never_sold_and_a_sold_one_is_not_voided,
    a_repeat_of_a_live_hold_brings_its_metadata,
    a_full_refund_gives_a_shared_codes_use_back,
);

fn sale() -> Value {
    json!({"codes": ["LAST"], "confirm": true})
}

/// Gives the hold that has the only coupon of the code `LAST`.
async fn sell_out(app: &App) -> Value {
    app.admin.create_code(&app.admin.template(json!({"stock": 1})).await, "LAST").await.is(201);
    app.engine.hold("other", "bob", json!({"codes": ["LAST"]})).await.is(201)
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_try_on_a_frozen_engine_gets_the_refusal_of_its_retry() {
    let app = App::start(Tier::Cluster).await;
    let (other, frozen) = (sell_out(&app).await, app.backing.spawn("couponry-engine").await);
    let till = frozen.client("engine").with_key(&app.key(json!({"role": "checkout"})).await);
    frozen.freeze();
    let first = tokio::spawn(till.hold("1", "ann", sale()).try_send());

    let refusal = app.engine.hold("1", "ann", sale()).await.is_problem(409, "sold_out");
    app.engine.release(&other).await.is(200);
    frozen.thaw();

    assert_eq!(first.await.unwrap().unwrap().is(409), refusal);
    assert!(app.engine.list("/v1/redemptions?order_id=1").await.is_empty());
}

async fn a_refused_sale_stays_refused_until_it_has_a_new_key(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let other = sell_out(&app).await;
    let with_key = |key| app.engine.hold("1", "ann", sale()).idempotency_key(key);
    let refusal = app.engine.hold("1", "ann", sale()).await.is_problem(409, "sold_out");
    with_key("first").await.is(409);
    app.engine.release(&other).await.is(200);
    app.advance_clock(TimeDelta::hours(23));

    assert_eq!(
        [app.engine.hold("1", "ann", sale()).await.is(409), with_key("first").await.is(409)],
        [refusal.clone(), refusal]
    );
    assert_eq!(with_key("second").await.is(201)["status"], "confirmed");
    app.verify().await;
}

async fn a_refused_late_confirmation_stays_refused(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let lapsed = sell_out(&app).await;
    app.advance_clock(TimeDelta::hours(1));
    let other = app.engine.hold("1", "ann", json!({"codes": ["LAST"]})).await.is(201);
    let refusal = app.engine.confirm(&lapsed).await.is_problem(409, "hold_expired");
    app.engine.release(&other).await.is(200);

    assert_eq!(app.engine.confirm(&lapsed).await.is(409), refusal);
    app.engine.confirm(&lapsed).idempotency_key("again").await.is(200);
    app.verify().await;
}

async fn a_voided_order_is_never_sold_and_a_sold_one_is_not_voided(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let held = sell_out(&app).await;
    let void = |order: &str| app.engine.act(&format!("/v1/orders/{order}/void"));

    let voided = void("unanswered").await.is(200);
    void("other").await.is(200);
    app.advance_clock(TimeDelta::days(400));

    assert_eq!(void("unanswered").await.is(200), voided);
    for order in ["unanswered", "other"] {
        app.engine.hold(order, "ann", sale()).await.is_problem(409, "order_voided");
    }
    assert_ne!(app.engine.confirm(&held).await.status, 200);
    let sold = app.engine.hold("sold", "ann", sale()).await.is(201);
    void("sold").await.is_problem(409, "order_already_confirmed");
    assert_eq!(app.engine.hold("sold", "ann", sale()).await.is(200)["id"], sold["id"]);
    app.verify().await;
}

async fn a_repeat_of_a_live_hold_brings_its_metadata(tier: Tier) {
    let app = App::start(tier).await;
    let held = sell_out(&app).await;
    let repeat = async |mut request: Value| {
        request["codes"] = json!(["LAST"]);
        let reply = app.engine.hold("other", "bob", request).await.is(200);
        assert_eq!(app.engine.read_redemption(&held).await, reply);
        json!([reply["status"], reply["metadata"]])
    };

    assert_eq!(repeat(json!({"metadata": {"till": 3}})).await, json!(["held", {"till": 3}]));
    assert_eq!(repeat(json!({})).await, json!(["held", {"till": 3}]));
    assert_eq!(
        repeat(json!({"metadata": {"receipt": 7}, "confirm": true})).await,
        json!(["confirmed", {"receipt": 7}])
    );
    app.verify().await;
}

async fn a_full_refund_gives_a_shared_codes_use_back(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 1})).await;
    let path = format!("/admin/v1/templates/{template}/codes");
    app.admin.post(&path, json!({"code": "ANNA", "max_uses": 2})).await.is(201);
    let order = app.engine.buy("1", "ann", json!({"codes": ["ANNA"]})).await;

    assert_eq!(app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201)["restored_coupon_ids"], json!([]));

    assert_eq!(app.engine.quote("ann", json!({})).await.is(200)["discount"], 0);
    assert_eq!(
        json!([app.admin.list(&path).await[0]["uses"], app.admin.read_template(&template).await["issued"]]),
        json!([0, 0])
    );
    assert_eq!(app.engine.buy("2", "ann", json!({"codes": ["ANNA"]})).await["discount"], 500);
    app.verify().await;
}
