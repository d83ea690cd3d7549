//! Limits by period, by amount and by identity.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use testkit::app::{App, Client, MOVABLE_CLOCK, OPERATOR_KEY, Request, Tier, cart, id_of, template_body};
use testkit::on_both_tiers;

use crate::campaigns::{cart_in, replace};
use crate::customers::{columns_with, erase, merge};
use crate::{count, count_status, send_all};

on_both_tiers!(
    a_rolling_period_forgets_each_use_in_its_turn,
    a_calendar_period_turns_at_its_own_midnight_and_is_exact_on_both_sides,
    a_customers_budget_gives_the_last_order_what_is_left,
    customers_who_share_an_identity_share_a_limit_under_any_race,
    a_merged_account_has_the_uses_and_the_identities_of_both,
    identities_are_stored_as_hashes_and_go_with_an_erasure,
    verify_finds_a_limit_that_was_passed,
);

async fn offer(app: &App, terms: Value) -> String {
    let id = app.admin.template(terms).await;
    app.admin.create_code(&id, "HELLO").await.is(201);
    id
}

fn sell(engine: &Client, order: &str, customer: &str, identities: &[&str]) -> Request {
    engine.hold(order, customer, json!({"codes": ["HELLO"], "confirm": true, "identities": identities}))
}

/// Two engines on the cluster tier.
async fn engines(app: &App, tier: Tier) -> ([Client; 2], Option<testkit::app::Process>) {
    let second = if tier == Tier::Cluster { Some(app.backing.spawn("couponry-engine").await) } else { None };
    let other = second.as_ref().map_or(app.engine.clone(), |it| it.client("engine").with_key(OPERATOR_KEY));
    ([app.engine.clone(), other], second)
}

async fn a_rolling_period_forgets_each_use_in_its_turn(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = offer(&app, json!({"per_customer_limit": 2, "limit_period": {"days": 90}})).await;
    for (days_later, status) in [(0, 201), (50, 201), (39, 409), (2, 201), (0, 409), (48, 409), (2, 201)] {
        app.advance_clock(TimeDelta::days(days_later));
        let quoted = app.engine.quote("ann", json!({"codes": ["HELLO"], "coupon_ids": []})).await.is(200);
        assert_eq!(quoted["discount"], if status == 201 { 500 } else { 0 });
        sell(&app.engine, &uuid::Uuid::now_v7().to_string(), "ann", &[]).await.is(status);
    }
    app.engine.claim(&id, "ann").await.is_problem(409, "customer_limit_reached");
    app.advance_clock(TimeDelta::days(41));
    app.engine.claim(&id, "ann").await.is(201);
    app.admin.grant(&id, "ann").await.is_problem(409, "customer_limit_reached");
    app.verify().await;
}

async fn a_calendar_period_turns_at_its_own_midnight_and_is_exact_on_both_sides(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (engines, _second) = engines(&app, tier).await;
    offer(&app, json!({"limit_period": {"calendar": "year", "time_zone": "Asia/Tokyo"}})).await;
    let new_year: DateTime<Utc> = "2099-12-31T15:00:00Z".parse().unwrap();
    app.advance_clock_past(new_year - TimeDelta::hours(1));
    let race = |round: &'static str| {
        send_all(
            (0..24)
                .map(|number| sell(&engines[number % 2], &format!("{round}{number}"), "ann", &["card"]))
                .collect::<Vec<_>>(),
            6,
        )
    };
    assert_eq!(count_status(&race("before").await, 201), 1);

    let (during, ()) = tokio::join!(race("during"), async {
        sell(&app.engine, "last", "ann", &[]).await.is_problem(409, "customer_limit_reached");
        app.advance_clock_past(new_year);
    });

    assert_eq!(count_status(&during, 201) + count_status(&race("after").await, 201), 1);
    app.verify().await;
}

async fn a_customers_budget_gives_the_last_order_what_is_left(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let staff = json!({
        "automatic": true, "stock": null, "discount": {"type": "percent_off", "basis_points": 2000},
        "per_customer_limit": null, "per_customer_budget": 1500, "limit_period": {"days": 365},
    });
    let old = app.admin.template(staff.clone()).await;
    let hold = |order: &str, confirm| app.engine.hold(order, "ann", json!({"automatic": true, "confirm": confirm}));
    let quoted = async || app.engine.quote("ann", json!({"automatic": true})).await.is(200)["discount"].take();
    let (paid, held) = (hold("1", true).await.is(201), hold("2", false).await.is(201));
    assert_eq!(quoted().await, 300);
    replace(&app.admin, &old, staff).await.is(201);

    let racing = send_all((3..9).map(|order| hold(&order.to_string(), true)), 6).await;

    assert_eq!(racing.iter().map(|reply| reply.is(201)["discount"].as_i64().unwrap()).sum::<i64>(), 300);
    assert_eq!(quoted().await, 0);
    app.engine.refund(&paid, json!({"refund_id": "r", "lines": [{"id": "0", "amount": 1200}]})).await.is(201);
    assert_eq!(quoted().await, 300);
    app.engine.release(&held).await.is(200);
    assert_eq!(hold("9", true).await.is(201)["discount"], 600);
    app.advance_clock(TimeDelta::days(365));
    assert_eq!(quoted().await, 600);
    let visitor = json!({"order_id": "v", "automatic": true, "cart": cart(json!([{"unit_price": 3000}]))});
    assert_eq!(app.engine.post("/v1/redemptions", visitor).await.is(201)["discount"], 0);
    app.verify().await;
}

async fn customers_who_share_an_identity_share_a_limit_under_any_race(tier: Tier) {
    let app = App::start(tier).await;
    let (engines, _second) = engines(&app, tier).await;
    let euros = offer(&app, json!({"per_customer_limit": 2})).await;
    app.admin.template(json!({"per_customer_limit": 2, "currency": "GBP", "campaign_of": euros})).await;
    let step = |number: usize| {
        let (engine, customer, own) = (&engines[number % 2], format!("guest-{number}"), format!("email-{number}"));
        let request = json!({"codes": ["HELLO"], "confirm": true, "identities": [own, "card"], "cart": cart_in(["EUR", "GBP"][number / 2 % 2])});
        match number {
            3 => replace(&app.admin, &euros, json!({"per_customer_limit": 2})),
            _ if number.is_multiple_of(3) => engine
                .post(&format!("/v1/customers/{customer}/coupons"), json!({"code": "HELLO", "identities": ["card"]})),
            _ => engine.hold(&customer, &customer, request),
        }
    };

    let mut replies = send_all((0..30).map(step), 15).await;

    replies.remove(3).is(201);
    assert_eq!(count_status(&replies, 201), 2);
    replies.iter().filter(|it| it.status != 201).for_each(|it| _ = it.is_problem(409, "customer_limit_reached"));
    let quote = app.engine.quote("new", json!({"codes": ["HELLO"], "identities": ["card"]})).await.is(200);
    assert_eq!(quote["unusable"][0]["reason"], "customer_limit_reached");
    let held = app.engine.hold("other", "new", json!({"codes": ["HELLO"], "identities": ["other card"]})).await.is(201);
    sell(&app.engine, "second", "newer", &["other card"]).await.is(201);
    sell(&app.engine, "third", "newest", &["other card"]).await.is_problem(409, "customer_limit_reached");
    app.engine.release(&held).await.is(200);
    sell(&app.engine, "fourth", "newest", &["other card"]).await.is(201);
    app.verify().await;
}

async fn a_merged_account_has_the_uses_and_the_identities_of_both(tier: Tier) {
    let app = App::start(tier).await;
    offer(&app, json!({"per_customer_limit": 3, "per_customer_budget": 1200, "limit_period": {"days": 30}})).await;
    sell(&app.engine, "1", "guest", &["card"]).await.is(201);
    sell(&app.engine, "2", "ann", &[]).await.is(201);

    merge(&app, "guest", "ann").await.is(200);

    assert_eq!(sell(&app.engine, "3", "ann", &[]).await.is(201)["discount"], 200);
    sell(&app.engine, "4", "guest", &[]).await.is_problem(409, "customer_limit_reached");
    sell(&app.engine, "5", "bob", &["card"]).await.is(201);
    assert_eq!(sell(&app.engine, "6", "cat", &["card"]).await.is(201)["discount"], 200);
    merge(&app, "bob", "ann").await.is(200);
    app.verify().await;
}

async fn identities_are_stored_as_hashes_and_go_with_an_erasure(tier: Tier) {
    const EMAIL: &str = "eve@example.com";
    let app = App::start(tier).await;
    let id = offer(&app, json!({"per_customer_limit": 2})).await;
    let claim = |customer: &str| {
        app.engine.post(&format!("/v1/customers/{customer}/coupons"), json!({"template_id": id, "identities": [EMAIL]}))
    };
    sell(&app.engine, "1", "eve", &[EMAIL]).idempotency_key("sale").await.is(201);
    claim("eve").idempotency_key("claim").await.is(201);
    claim("evelyn").await.is_problem(409, "customer_limit_reached");
    let sql = app.backing.sql().await;
    let stored = "SELECT (SELECT count(*) FROM order_identities) + (SELECT count(*) FROM coupon_identities)";
    assert_eq!((columns_with(&app, EMAIL).await, count(&sql, stored).await), (Vec::new(), 2));

    erase(&app, "eve").await;

    assert_eq!(count(&sql, stored).await, 0);
    claim("evelyn").await.is(201);
    app.verify().await;
}

async fn verify_finds_a_limit_that_was_passed(tier: Tier) {
    let app = App::start(tier).await;
    offer(&app, json!({})).await;
    sell(&app.engine, "1", "ann", &["one"]).await.is(201);
    sell(&app.engine, "2", "bob", &["two"]).await.is(201);
    // Citus joins the table with itself only after it has been read whole.
    let joining = "WITH known AS MATERIALIZED (SELECT identity, redemption_id FROM order_identities) \
        INSERT INTO order_identities SELECT mine.identity, theirs.redemption_id \
        FROM known AS mine, known AS theirs WHERE mine.identity <> theirs.identity";
    sea_orm::ConnectionTrait::execute_unprepared(&app.backing.sql().await, joining).await.unwrap();

    assert!(!app.backing.command(&["verify"]).await.status.success());
}

#[tokio::test]
async fn unknown_codes_count_against_an_identity_and_a_token_sends_none() {
    let app = App::start(Tier::Embedded).await;
    let id = offer(&app, json!({})).await;
    let guess = |number: u32, code: &str| {
        app.engine.quote(&format!("guest-{number}"), json!({"codes": [code], "identities": ["card"]}))
    };
    for number in 0..10 {
        guess(number, &format!("GUESS{number}")).await.is(200);
    }
    guess(10, "HELLO").await.is_problem(429, "too_many_guesses");

    let browser = app.engine.with_key(&crate::browsers::token(&app, "ann").await);
    browser
        .post("/v1/customers/ann/coupons", json!({"template_id": id, "identities": ["x"]}))
        .await
        .is_invalid("identities");

    app.engine
        .quote("ann", json!({"identities": Vec::from_iter((0..9).map(|it| it.to_string()))}))
        .await
        .is_invalid("identities");
    app.engine.quote("ann", json!({"identities": [" "]})).await.is_invalid("identities[0]");
}

#[tokio::test]
async fn a_period_that_cannot_be_meant_is_refused_with_its_field() {
    let app = App::start(Tier::Embedded).await;
    for (terms, field) in [
        (json!({"limit_period": {"calendar": "day"}}), "limit_period.time_zone"),
        (json!({"limit_period": {"days": 0}}), "limit_period.days"),
        (json!({"limit_period": {}}), "limit_period"),
        (json!({"limit_period": {"days": 1}, "per_customer_limit": null}), "limit_period"),
        (json!({"at_counters": true, "discount": {"type": "percent_off", "basis_points": 1000}}), "at_counters"),
    ] {
        app.admin.post("/admin/v1/templates", template_body(terms)).await.is_invalid(field);
    }
    id_of(&app.admin.post("/admin/v1/templates", template_body(json!({"limit_period": {"days": 1}}))).await.is(201));
}
