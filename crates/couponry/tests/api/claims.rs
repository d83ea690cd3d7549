use chrono::TimeDelta;
use serde_json::json;
use testkit::app::{App, MOVABLE_CLOCK, Tier, from_now, id_of, time_of};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    a_claim_lands_in_the_wallet_with_its_terms,
    refusals_come_in_the_documented_order,
    a_rush_issues_exactly_the_stock_within_the_limit,
    a_grant_may_come_before_the_start_and_is_valid_from_it,
    a_coupon_expires_by_the_clock,
    customer_ids_are_compared_exactly,
);

async fn a_claim_lands_in_the_wallet_with_its_terms(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let checkout = app.engine.with_key(&app.key(json!({"role": "checkout"})).await);

    let mut coupon = checkout.claim(&id, "ann").await.is(201);
    assert_eq!((&coupon["status"], &coupon["expires_at"]), (&json!("available"), &json!("2999-01-01T00:00:00Z")));
    app.admin.change_template(&id, "end").await;

    let wallet = checkout.wallet("ann").await;
    assert_eq!(wallet[0]["terms"]["discount"], json!({"type": "amount_off", "amount": 500}));
    coupon["terms"] = wallet[0]["terms"].clone();
    assert_eq!(wallet[0]["wording"]["summary"], "5.00\u{a0}EUR off");
    coupon["wording"] = wallet[0]["wording"].clone();
    coupon["works_at_a_counter"] = json!(false);
    assert_eq!(wallet, [coupon]);
    assert!(checkout.wallet("bob").await.is_empty());
}

async fn refusals_come_in_the_documented_order(tier: Tier) {
    let app = App::start(tier).await;
    let refused = async |id: &str, code: &str| {
        eventually(code, async || app.engine.claim(id, "ann").await.code() == code).await;
        app.engine.claim(id, "ann").idempotency_key(id).await.is_problem(409, code);
    };
    let all_wrong = app.admin.template(json!({"starts_at": from_now(3600), "claimable": false, "stock": 0})).await;
    refused(&all_wrong, "not_started").await;
    app.admin.change_template(&all_wrong, "pause").await;
    refused(&all_wrong, "template_paused").await;
    app.admin.change_template(&all_wrong, "end").await;
    refused(&all_wrong, "template_ended").await;
    refused(&app.admin.template(json!({"claimable": false, "stock": 0})).await, "not_claimable").await;

    let last_one = app.admin.template(json!({"stock": 1})).await;
    app.engine.claim(&last_one, "ann").await.is(201);
    refused(&last_one, "sold_out").await;
    app.admin.post(&format!("/admin/v1/templates/{last_one}/stock"), json!({"add": 1})).await.is(200);
    refused(&last_one, "customer_limit_reached").await;
    app.engine.claim(&last_one, "bob").await.is(201);
    app.engine.claim(&uuid::Uuid::now_v7().to_string(), "ann").await.is_problem(404, "template_not_found");
}

async fn a_rush_issues_exactly_the_stock_within_the_limit(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 250, "per_customer_limit": 3})).await;

    let replies = send_all((0..600).map(|n| app.engine.claim(&id, &format!("c{}", n / 6))), 100).await;

    assert_eq!((count_status(&replies, 201), count_status(&replies, 409)), (250, 350));
    for (customer, replies) in replies.chunks(6).enumerate() {
        let owned = app.engine.wallet(&format!("c{customer}")).await.len();
        assert!(owned <= 3 && owned == count_status(replies, 201), "c{customer} has {owned}");
    }
    let template = app.admin.read_template(&id).await;
    assert_eq!((&template["issued"], &template["remaining"]), (&json!(250), &json!(0)));
}

async fn a_grant_may_come_before_the_start_and_is_valid_from_it(tier: Tier) {
    let app = App::start(tier).await;
    let terms = json!({"starts_at": "2998-12-31T00:00:00Z", "valid_for_seconds": 2 * 86_400, "claimable": false});
    let id = app.admin.template(terms).await;

    let coupon = app.admin.grant(&id, "ann").await.is(201);

    assert_eq!(
        (&coupon["valid_from"], &coupon["expires_at"]),
        (&json!("2998-12-31T00:00:00Z"), &json!("2999-01-02T00:00:00Z"))
    );
    app.admin.grant(&id, "ann").await.is_problem(409, "customer_limit_reached");
    app.admin.change_template(&id, "pause").await;
    app.admin.grant(&id, "bob").await.is_problem(409, "template_paused");
}

async fn a_coupon_expires_by_the_clock(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let brief = app.engine.claim(&app.admin.template(json!({"valid_for_seconds": 60})).await, "ann").await.is(201);
    let lasting = app.engine.claim(&app.admin.template(json!({})).await, "ann").await.is(201);
    assert_eq!(time_of(&brief["expires_at"]) - time_of(&brief["valid_from"]), TimeDelta::seconds(60));

    app.advance_clock_past(time_of(&brief["expires_at"]));

    assert_eq!(app.engine.wallet("ann").await[1]["status"], "expired");
    for (status, coupon) in [("expired", brief), ("available", lasting)] {
        let found = app.engine.list(&format!("/v1/customers/ann/coupons?status={status}")).await;
        assert_eq!(found.iter().map(id_of).collect::<Vec<_>>(), [id_of(&coupon)]);
    }
}

async fn customer_ids_are_compared_exactly(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let spellings = [("ann", "ann"), ("Ann", "Ann"), ("ann%20", "ann "), ("a%2Fb", "a/b"), ("a%252Fb", "a%2Fb")];
    let odd =
        [("a+b", "a+b"), ("007", "007"), ("7", "7"), ("%E7%94%A8%E6%88%B7", "用户"), ("'%22%7B%5C%7D", "'\"{\\}")];

    for (in_path, customer) in spellings.into_iter().chain(odd) {
        assert_eq!(app.engine.claim(&id, in_path).await.is(201)["customer_id"], customer);
        app.admin.grant(&id, customer).await.is_problem(409, "customer_limit_reached");
        assert_eq!(app.engine.wallet(in_path).await.len(), 1);
    }
    for bad in ["a%00b", "%FF", &"x".repeat(129)] {
        app.engine.claim(&id, bad).await.is_invalid("customer_id");
    }
}
