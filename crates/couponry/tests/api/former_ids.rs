//! A merged guest's id means the account.

use chrono::TimeDelta;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Request, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::customers::{columns_with, erasure_completes};
use crate::distributions::counts;

on_both_tiers!(
    whatever_names_the_guest_reaches_the_account,
    an_erasure_reaches_every_former_id,
    an_id_that_has_nothing_is_said_to,
    a_short_id_is_not_erased_from_another_files_title,
);

pub fn merge(app: &App, guest: &str, account: &str) -> Request {
    app.admin.post(&format!("/admin/v1/customers/{guest}/merge"), json!({"into": account}))
}

async fn erase(app: &App, customer: &str) -> Value {
    let erasure = app.admin.act(&format!("/admin/v1/customers/{customer}/erase")).await.is(202);
    erasure_completes(app, &id_of(&erasure)).await;
    erasure
}

async fn whatever_names_the_guest_reaches_the_account(tier: Tier) {
    let app = App::start(tier).await;
    let (many, once) =
        (app.admin.template(json!({"per_customer_limit": null})).await, app.admin.template(json!({})).await);
    app.admin
        .post(&format!("/admin/v1/templates/{once}/codes"), json!({"code": "HERS", "customer_id": "ann"}))
        .await
        .is(201);
    merge(&app, "guest", "older").await.is(200);
    merge(&app, "older", "ann").await.is(200);

    let file = app.admin.distribute(app.admin.upload(&many, "customer_id\nguest\nbob\nann\n")).await;
    let issued = [app.admin.grant(&many, "guest").await.is(201), app.engine.claim(&many, "older").await.is(201)];
    assert_eq!(app.engine.quote("guest", json!({})).await.is(200)["discount"], 500);
    let order = app.engine.buy("1", "guest", json!({"codes": ["HERS"]})).await;

    assert_eq!(counts(&file), [3, 2, 1, 0]);
    assert!(issued.iter().chain([&order]).all(|it| it["customer_id"] == "ann"));
    app.engine.claim_code("HERS", "guest").await.is_problem(409, "customer_limit_reached");
    assert_eq!(
        (app.engine.wallet("guest").await, app.engine.wallet("ann").await.len()),
        (app.engine.wallet("ann").await, 4)
    );
    assert_eq!(app.engine.list("/v1/customers/guest/redemptions").await.len(), 1);
    assert_eq!(app.admin.list("/admin/v1/coupons?customer_id=guest").await.len(), 4);
    let data = app.admin.get("/admin/v1/customers/guest").await.is(200);
    assert_eq!(json!([data["customer_id"], data["former_ids"]]), json!(["ann", ["guest", "older"]]));
    merge(&app, "guest", "older").await.is(200);
    merge(&app, "guest", "bob").await.is_problem(409, "already_merged");
    merge(&app, "ann", "guest").await.is_invalid("into");
    app.verify().await;
}

#[tokio::test]
async fn a_coupon_that_was_committed_just_after_the_merge_follows_it() {
    let app = App::start_with(Tier::Embedded, &[MOVABLE_CLOCK]).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({})).await, "latecomer").await;
    merge(&app, "guest", "ann").await.is(200);
    app.backing.sql().await.execute_unprepared("UPDATE coupons SET customer_id = 'guest'").await.unwrap();

    app.advance_clock(TimeDelta::minutes(3));

    eventually("the coupon", async || app.engine.wallet("ann").await.iter().any(|it| it["id"] == coupon)).await;
    app.verify().await;
}

async fn an_erasure_reaches_every_former_id(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    app.admin.distribute(app.admin.upload(&template, "customer_id\nguest-41\nguest-41\n")).await;
    merge(&app, "guest-41", "ann").await.is(200);
    app.admin.await_events("type=couponry.customer.merged", 1).await;
    assert!(columns_with(&app, "guest-41").await.contains(&"event_log.packed_payload".to_owned()));

    let found = erase(&app, "ann").await["found"].take();

    assert_eq!(json!([found["coupons"], found["former_ids"]]), json!([1, 1]));
    assert_eq!(columns_with(&app, "guest-41").await, [""; 0]);
    assert_eq!(app.engine.claim(&template, "guest-41").await.is(201)["customer_id"], "guest-41");
}

async fn an_id_that_has_nothing_is_said_to(tier: Tier) {
    let app = App::start(tier).await;
    app.engine
        .buy(
            "1",
            "guest",
            json!({"coupon_ids": [app.engine.coupon(&app.admin.template(json!({})).await, "guest").await]}),
        )
        .await;
    let found = |coupons, redemptions| json!({"coupons": coupons, "redemptions": redemptions, "codes": 0, "rewards": 0, "follows": 0, "likes": 0, "check_ins": 0, "former_ids": 0});

    assert_eq!(erase(&app, "Guest").await["found"], found(0, 0));
    assert_eq!(merge(&app, "guets", "ann").await.is(200)["found"], found(0, 0));
    assert_eq!(merge(&app, "guest", "ann").await.is(200)["found"], found(1, 1));
}

async fn a_short_id_is_not_erased_from_another_files_title(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let file = "Spring 2027 mailing,2027\nMade by ann@example.com,\nName,customer_id\nBo,17\nCy,2027\n";
    let id = id_of(&app.admin.distribute(app.admin.upload(&template, file)).await);

    erase(&app, "2027").await;
    erase(&app, "ann@example.com").await;

    let reading = app.admin.get(&format!("/admin/v1/distributions/{id}")).await.is(200)["reading"].take();
    let text = |list: &str, place: usize| reading[list][place]["text"].as_str().unwrap().to_owned();
    assert_eq!(text("ignored_rows", 0), "Spring 2027 mailing, 2027");
    assert!(text("ignored_rows", 1).starts_with("Made by erased-") && text("first_ids", 1).starts_with("erased-"));
}
