//! Quotes from the books that engines keep of automatic templates.

use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::{Value, json};
use testkit::app::{App, Client, Tier, cart, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::send_all;

on_both_tiers!(
    every_change_reaches_the_book,
    a_quote_counts_again_when_a_winner_is_near_its_limit,
    quotes_that_share_a_read_each_get_their_own_wallet_and_limits,
    a_large_cart_is_priced_and_held_like_any_other,
    an_issuer_has_room_for_a_million_skus,
);

async fn automatic(admin: &Client, mut terms: Value) -> String {
    (terms["automatic"], terms["stock"]) = (json!(true), terms["stock"].clone());
    admin.template(terms).await
}

fn visitor(lines: Value) -> Value {
    json!({"cart": cart(lines), "automatic": true})
}

async fn discount(engine: &Client, request: &Value) -> i64 {
    engine.post("/v1/quotes", request.clone()).await.is(200)["discount"].as_i64().unwrap()
}

async fn discount_becomes(engine: &Client, request: &Value, expected: i64) {
    eventually(&format!("a discount of {expected}"), async || discount(engine, request).await == expected).await;
}

async fn run(app: &App, statement: &str) {
    app.backing.sql().await.execute_unprepared(statement).await.unwrap();
}

async fn every_change_reaches_the_book(tier: Tier) {
    let app = App::start(tier).await;
    let request = visitor(json!([{"unit_price": 3000, "sku": "A"}, {"unit_price": 3000, "tags": ["socks"]}]));
    let on_a = automatic(&app.admin, json!({"skus": ["A", "B"]})).await;
    discount_becomes(&app.engine, &request, 500).await;
    let on_socks = automatic(&app.admin, json!({"line_tags": {"any": ["socks"]}, "budget": 499})).await;
    app.admin.post(&format!("/admin/v1/templates/{on_socks}/budget"), json!({"add": 1_000_000})).await.is(200);
    discount_becomes(&app.engine, &request, 1000).await;

    app.admin.change_template(&on_a, "pause").await;
    discount_becomes(&app.engine, &request, 500).await;
    app.admin.change_template(&on_a, "resume").await;
    discount_becomes(&app.engine, &request, 1000).await;
    app.admin.change_template(&on_socks, "end").await;
    discount_becomes(&app.engine, &request, 500).await;
    assert_eq!(app.engine.post("/v1/quotes", request).await.is(200)["applied"][0]["template_id"], on_a);
}

/// The counter is moved behind the cache's back, as an order on another engine would be for a moment.
async fn a_quote_counts_again_when_a_winner_is_near_its_limit(tier: Tier) {
    let app = App::start(tier).await;
    let request = visitor(json!([{"unit_price": 3000}]));
    automatic(&app.admin, json!({"budget": 5000})).await;
    automatic(&app.admin, json!({"stock": 99, "discount": {"type": "amount_off", "amount": 200}})).await;
    automatic(&app.admin, json!({"discount": {"type": "amount_off", "amount": 100}})).await;
    discount_becomes(&app.engine, &request, 500).await;

    run(&app, "UPDATE templates SET budget_used = 4501 WHERE budget = 5000").await;
    assert_eq!(discount(&app.engine, &request).await, 200);
    run(&app, "UPDATE templates SET issued = 99 WHERE stock = 99").await;
    assert_eq!(discount(&app.engine, &request).await, 100);
}

async fn quotes_that_share_a_read_each_get_their_own_wallet_and_limits(tier: Tier) {
    let app = App::start(tier).await;
    let once = automatic(&app.admin, json!({"per_customer_limit": 1, "stack_group": "once"})).await;
    let coupon = app.admin.template(json!({"discount": {"type": "amount_off", "amount": 70}})).await;
    for customer in ["1", "3"] {
        app.engine.coupon(&coupon, customer).await;
    }
    for customer in ["2", "3"] {
        app.engine.buy(customer, customer, json!({"template_ids": [once]})).await;
    }
    discount_becomes(
        &app.engine,
        &json!({"customer_id": "0", "cart": cart(json!([{"unit_price": 900}])), "automatic": true}),
        500,
    )
    .await;

    let quotes = (0..80).map(|number| app.engine.quote(&(number % 4).to_string(), json!({"automatic": true})));
    for (number, reply) in send_all(quotes, 40).await.iter().enumerate() {
        assert_eq!(reply.is(200)["discount"], [500, 570, 0, 70][number % 4], "{number}");
    }
}

async fn a_large_cart_is_priced_and_held_like_any_other(tier: Tier) {
    let app = App::start(tier).await;
    for number in 0..60 {
        let price_each = json!({"type": "fixed_price", "amount": 900});
        automatic(
            &app.admin,
            json!({"skus": [format!("S{number}")], "discount": price_each, "sets": {"buy": 0, "get": 1}}),
        )
        .await;
    }
    let request =
        visitor((0..1200).map(|number| json!({"unit_price": 1000, "sku": format!("S{}", number % 600)})).collect());
    discount_becomes(&app.engine, &request, 120 * 100).await;

    let quote = app.engine.post("/v1/quotes", request.clone()).await.is(200);
    let order = app.engine.buy("A", "ann", crate::promotion_examples::hold_of(&request["cart"], &quote)).await;
    assert_eq!((order["applied"].as_array().unwrap().len(), &order["discount"]), (60, &quote["discount"]));
    app.verify().await;
}

async fn an_issuer_has_room_for_a_million_skus(tier: Tier) {
    let app = App::start(tier).await;
    let create =
        |skus: Value| app.admin.post("/admin/v1/templates", template_body(json!({"automatic": true, "skus": skus})));
    let first = id_of(&create(json!(["A"])).await.is(201));
    run(&app, "UPDATE templates SET listed_skus = 999999").await;

    create(json!(["B", "C"])).await.is_problem(409, "too_many_automatic");
    create(json!(["B"])).await.is(201);
    create(Value::Null).await.is(201);
    app.admin.change_template(&first, "end").await;
    create(json!(["B", "C"])).await.is(201);
}

#[tokio::test]
async fn an_issuer_may_have_ten_thousand_that_have_not_ended_and_all_are_in_its_book() {
    let app = App::start(Tier::Embedded).await;
    let first = automatic(&app.admin, json!({"line_tags": {"any": ["absent"]}})).await;
    let columns = "terms, search_name, claimable, automatic, starts_at, ends_at, issued, budget_used, pinned, paused, archived, \
        metadata, version, created_at";
    let numbers = numbers_up_to(9995);
    run(
        &app,
        &format!(
            "{numbers} INSERT INTO templates (id, {columns}) SELECT randomblob(16), {columns} FROM templates, numbers; \
             UPDATE templates SET campaign_id = id"
        ),
    )
    .await;

    let create = || app.admin.post("/admin/v1/templates", template_body(json!({"automatic": true})));
    assert_eq!(crate::count_status(&send_all((0..8).map(|_| create()), 8).await, 201), 4);
    create().await.is_problem(409, "too_many_automatic");
    assert_eq!(discount(&app.engine, &visitor(json!([{"unit_price": 3000}]))).await, 500);
    let among_all =
        app.engine.post("/v1/quotes", visitor(json!([{"unit_price": 3000, "tags": ["absent"]}]))).await.is(200);
    assert_eq!((&among_all["discount"], among_all["unusable"].as_array().unwrap().len()), (&json!(500), 20));
    app.shop("acme").await.template(json!({"automatic": true})).await;
    app.admin.change_template(&first, "end").await;
    create().await.is(201);
}

#[tokio::test]
async fn a_huge_wallet_is_read_by_itself_and_the_coupons_that_expire_first_are_weighed() {
    let app = App::start(Tier::Embedded).await;
    let once = automatic(&app.admin, json!({"per_customer_limit": 1, "stack_group": "once"})).await;
    app.engine.buy("A", "ann", json!({"template_ids": [once]})).await;
    app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;
    let columns = "template_id, customer_id, status, source, was_restored, valid_from, expires_at, version, created_at";
    let copies = format!("SELECT randomblob(16), {columns} FROM coupons, numbers WHERE source = 'claim'");
    run(&app, &format!("{} INSERT INTO coupons (id, {columns}) {copies}", numbers_up_to(9000))).await;
    let soon =
        app.admin.template(json!({"valid_for_seconds": 3600, "discount": {"type": "amount_off", "amount": 700}})).await;
    app.engine.coupon(&soon, "ann").await;

    let quote = app.engine.quote("ann", json!({"automatic": true})).await.is(200);

    assert_eq!((&quote["discount"], quote["unusable"].as_array().unwrap().len()), (&json!(700), 999));
    assert_eq!(app.engine.quote("bob", json!({"automatic": true})).await.is(200)["discount"], 500);
}

fn numbers_up_to(last: usize) -> String {
    format!(
        "WITH RECURSIVE numbers(number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM numbers WHERE number < {last})"
    )
}

mod on_the_cluster {
    use super::*;

    #[tokio::test]
    #[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
    async fn a_visitor_is_quoted_with_no_sql_whatever_the_limits() {
        let app = App::start(Tier::Cluster).await;
        for (group, mut terms) in [
            ("a", json!({"stock": 1000})),
            ("b", json!({"budget": 1_000_000, "skus": ["A"]})),
            ("c", json!({"per_customer_limit": 1})),
        ] {
            terms["stack_group"] = json!(group);
            automatic(&app.admin, terms).await;
        }
        let request = visitor(json!([{"unit_price": 3000, "sku": "A"}]));
        crate::redis_cluster::marks_are_swept(&app).await;
        discount_becomes(&app.engine, &request, 1000).await;

        let lock = app.backing.sql().await.begin().await.unwrap();
        lock.execute_unprepared("LOCK TABLE templates, template_skus, coupons").await.unwrap();
        assert_eq!(discount(&app.engine, &request).await, 1000);
        lock.rollback().await.unwrap();
    }

    /// The small order is too far from the budget's end for any quote to ask SQL.
    #[tokio::test]
    #[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
    async fn a_budget_in_the_book_follows_ordinary_orders() {
        let app = App::start(Tier::Cluster).await;
        let tenth = json!({"type": "percent_off", "basis_points": 1000});
        let id = automatic(&app.admin, json!({"budget": 1_000_000, "discount": tenth})).await;
        let order = app.engine.hold("A", "ann", json!({"template_ids": [id]})).await.is(201);
        let for_all_of_it = visitor(json!([{"unit_price": 10_000_000}]));
        crate::redis_cluster::marks_are_swept(&app).await;
        assert_eq!(discount(&app.engine, &for_all_of_it).await, 0);

        app.engine.release(&order).await.is(200);

        discount_becomes(&app.engine, &for_all_of_it, 1_000_000).await;
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
    async fn a_change_reaches_every_engine_while_redis_is_down() {
        let app = App::start(Tier::Cluster).await;
        let second = app.backing.spawn("couponry-engine").await;
        let engines =
            [app.engine.clone(), second.client("engine").with_key(&app.key(json!({"role": "checkout"})).await)];
        let (sale, request) = (automatic(&app.admin, json!({})).await, visitor(json!([{"unit_price": 3000}])));
        for engine in &engines {
            discount_becomes(engine, &request, 500).await;
        }

        app.redis().kill();
        app.admin.change_template(&sale, "pause").await;

        for engine in &engines {
            discount_becomes(engine, &request, 0).await;
        }
    }
}
