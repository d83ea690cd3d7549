//! Orders on automatic offers that issue no coupon, and what is kept of the holds that end unpaid.

use chrono::TimeDelta;
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, cart, id_of};
use testkit::{eventually, on_both_tiers};

use crate::{count, count_status, send_all};

on_both_tiers!(
    an_offer_with_nothing_to_count_issues_no_coupon_and_is_in_the_ledger,
    the_coupons_of_several_offers_share_an_entry_of_the_log,
    a_hold_is_a_repeat_only_if_it_names_the_same_templates,
    a_new_hold_may_name_the_use_of_the_one_that_it_replaces,
    overlapping_budgets_and_limits_are_exact_under_a_race,
    a_hold_goes_by_the_database_while_the_cache_is_behind,
    holds_that_ended_unpaid_are_deleted_after_their_time,
);

fn sale(changes: Value) -> Value {
    let mut terms =
        json!({"automatic": true, "stock": null, "discount": {"type": "percent_off", "basis_points": 1000}});
    changes.as_object().unwrap().iter().for_each(|(name, value)| terms[name] = value.clone());
    terms
}

async fn an_offer_with_nothing_to_count_issues_no_coupon_and_is_in_the_ledger(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let plain = app.admin.template(sale(json!({"stack_group": "a"}))).await;
    let funded = app.admin.template(sale(json!({"stack_group": "b", "budget": 10_000}))).await;
    let request = json!({"template_ids": [plain, funded], "hold_seconds": 60});
    let order = app.engine.buy("A", "ann", request.clone()).await;
    let late = app.engine.hold("B", "ann", request.clone()).await.is(201);
    app.engine.release(&app.engine.hold("C", "ann", request).await.is(201)).await.is(200);
    app.advance_clock(TimeDelta::seconds(60));
    eventually("the lapse", async || app.admin.read_template(&funded).await["budget_used"] == 270).await;

    assert_eq!(app.engine.confirm(&late).await.is(200)["discount"], 570);
    assert_eq!(app.engine.read_redemption(&order).await, order);
    let refund = app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);

    assert_eq!(json!([refund["amount"], refund["restored_coupon_ids"]]), json!([2430, []]));
    assert_eq!(app.admin.list("/admin/v1/ledger?order_id=A").await[0]["coupon_id"], order["applied"][0]["coupon_id"]);
    assert_eq!(app.admin.read_template(&funded).await["budget_used"], 270);
    let stats = app.admin.get(&format!("/admin/v1/templates/{plain}/stats")).await.is(200);
    assert_eq!(json!([stats["issued"], stats["redeemed"], stats["discount_spent"]]), json!([0, 2, 300]));
    assert_eq!(app.admin.list(&format!("/admin/v1/redemptions?template_id={plain}")).await.len(), 3);
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM coupons").await, 0);
    app.verify().await;
}

async fn the_coupons_of_several_offers_share_an_entry_of_the_log(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("bakery").await;
    let limited = |name| sale(json!({"name": name, "stack_group": name, "per_customer_limit": 3}));
    let (own, of_platform) = (shop.template(limited("own")).await, app.admin.template(limited("other")).await);
    let cart = cart(json!([{"shop_id": "bakery", "unit_price": 4000}]));

    let hold = app.engine.hold("A", "ann", json!({"template_ids": [own, of_platform], "cart": cart})).await.is(201);

    let issued = app.admin.await_events("type=coupon.issued", 2).await;
    for applied in hold["applied"].as_array().unwrap() {
        let event = issued.iter().find(|event| event["id"] == applied["coupon_id"]).unwrap();
        let told = ["template_id", "template_name", "customer_id"].map(|field| &event["data"][field]);
        assert_eq!(json!(told), json!([applied["template_id"], applied["name"], "ann"]));
    }
    let seen_by_shop = shop.events("type=coupon.issued").await;
    assert_eq!(Vec::from_iter(seen_by_shop.iter().map(|event| &event["data"]["template_name"])), ["own"]);
    let entries = "SELECT count(*) FROM event_log WHERE name = 'coupon.issued'";
    assert_eq!(count(&app.backing.sql().await, entries).await, 1);
}

async fn a_hold_is_a_repeat_only_if_it_names_the_same_templates(tier: Tier) {
    let app = App::start(tier).await;
    let first = app.admin.template(sale(json!({"stack_group": "a"}))).await;
    let second = app.admin.template(sale(json!({"stack_group": "b"}))).await;
    let hold = app.engine.hold("A", "ann", json!({"template_ids": [first, second]})).await.is(201);

    // New metadata has the order's row written again.
    let repeat = json!({"template_ids": [second, first], "metadata": {"till": "2"}});
    for _ in 0..2 {
        assert_eq!(app.engine.hold("A", "ann", repeat.clone()).await.is(200)["id"], hold["id"]);
    }
    assert_eq!(app.engine.hold("A", "ann", json!({})).await.is(201)["discount"], 0);
}

async fn a_new_hold_may_name_the_use_of_the_one_that_it_replaces(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(sale(json!({"budget": 400}))).await;
    let first = app.engine.hold("A", "ann", json!({"template_ids": [id]})).await.is(201);
    let larger = json!({"coupon_ids": [first["applied"][0]["coupon_id"]], "cart": cart(json!([{"unit_price": 4000}]))});

    app.engine.hold("B", "ann", larger.clone()).await.is_problem(409, "coupon_not_found");
    let mut quote = larger.clone();
    quote["order_id"] = json!("A");
    assert_eq!(app.engine.quote("ann", quote).await.is(200)["discount"], 400);
    let second = app.engine.hold("A", "ann", larger).await.is(201);

    assert_eq!(second["discount"], 400);
    app.verify().await;
    app.engine.release(&second).await.is(200);
    let stored = app.admin.read_template(&id).await;
    assert_eq!(json!([stored["issued"], stored["budget_used"]]), json!([0, 0]));
}

async fn overlapping_budgets_and_limits_are_exact_under_a_race(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, mut ids) = (app.shop("acme").await, Vec::new());
    let limits =
        [json!({"budget": 1000}), json!({}), json!({"per_customer_limit": 1}), json!({"budget": 700}), json!({})];
    for (number, mut terms) in limits.into_iter().enumerate() {
        terms["line_tags"] = json!({"any": [number.to_string()]});
        ids.push(if number == 3 { &app.admin } else { &shop }.template(sale(terms)).await);
    }
    let places = |number: usize| [number % 5, (number + 1 + number / 5 % 4) % 5];
    let order = |number: usize| {
        let line = |place: usize| json!({"shop_id": "acme", "unit_price": 1000, "tags": [place.to_string()]});
        let (cart, named) = (cart(json!(places(number).map(line))), places(number).map(|place| &ids[place]));
        let request = json!({"cart": cart, "template_ids": named, "confirm": true});
        app.engine.hold(&number.to_string(), &format!("c{}", number % 7), request)
    };

    let replies = send_all((0..200).map(order), 50).await;

    assert_eq!(count_status(&replies, 201) + count_status(&replies, 409), 200);
    let sold = |place| (0..200).filter(|it| replies[*it].status == 201 && places(*it).contains(&place)).count();
    assert_eq!([sold(0), sold(2), sold(3)], [10, 7, 7]);
    assert!((0..200).all(|it| replies[it].status == 201 || !places(it).iter().all(|place| [1, 4].contains(place))));
    app.verify().await;
}

async fn a_hold_goes_by_the_database_while_the_cache_is_behind(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(sale(json!({"budget": 600, "metadata": {"team": "north"}}))).await;
    let (hold, sql) = (|order| app.engine.hold(order, "ann", json!({"template_ids": [id]})), app.backing.sql().await);
    hold("A").await.is(201);

    sql.execute_unprepared("UPDATE templates SET paused = true, version = version + 1").await.unwrap();
    hold("B").await.is_problem(409, "template_paused");
    app.admin.change_template(&id, "resume").await;
    hold("B").await.is(201);
    hold("C").await.is_problem(409, "budget_exhausted");

    let exhausted = app.admin.await_events("type=couponry.template.budget_exhausted", 1).await;
    assert_eq!(exhausted[0]["data"]["metadata"], json!({"team": "north"}));
}

async fn holds_that_ended_unpaid_are_deleted_after_their_time(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK, ("HOLDS__RETENTION_DAYS", "2")]).await;
    let id = app.shop("acme").await.template(sale(json!({"budget": 100_000}))).await;
    let request = |price, days: i64| {
        let cart = cart(json!([{"shop_id": "acme", "unit_price": price}]));
        json!({"template_ids": [id], "cart": cart, "hold_seconds": 60 + days * 86_400})
    };
    let replaced = app.engine.hold("A", "ann", request(1000, 0)).await.is(201);
    let paid = app.engine.buy("A", "ann", request(2000, 0)).await;
    let lapsed = app.engine.hold("B", "ann", request(1000, 0)).await.is(201);
    app.engine.release(&app.engine.hold("C", "ann", request(1000, 0)).await.is(201)).await.is(200);
    let (lately_lapsed, live) = (
        app.engine.hold("D", "ann", request(1000, 2)).await.is(201),
        app.engine.hold("E", "ann", request(1000, 9)).await.is(201),
    );

    // The job may run before the lapse has been written, and comes again in ten minutes.
    app.advance_clock(TimeDelta::days(3));
    let kept = [&live, &lately_lapsed, &paid].map(id_of);
    eventually("the deletion", async || {
        app.advance_clock(TimeDelta::minutes(10));
        app.engine.list("/v1/customers/ann/redemptions").await.iter().map(id_of).eq(kept.clone())
    })
    .await;

    for gone in [&replaced, &lapsed] {
        app.engine.confirm(gone).await.is_problem(404, "redemption_not_found");
    }
    app.engine.confirm(&lately_lapsed).await.is(200);
    app.engine.hold("B", "ann", request(1000, 0)).await.is(201);
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM redemption_shops").await, 4);
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_shops_orders_on_different_budgets_share_transactions_and_a_plain_offer_takes_no_lock() {
    let app = App::start(Tier::Cluster).await;
    let (plain, sql, mut funded) = (app.admin.template(sale(json!({}))).await, app.backing.sql().await, Vec::new());
    for _ in 0..40 {
        funded.push(app.admin.template(sale(json!({"budget": 100_000}))).await);
    }
    let reads = async || app.engine_process().metric(r#"cache_reads_total{cache="templates""#).await;
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("SELECT 1 FROM templates FOR NO KEY UPDATE").await.unwrap();
    let unblock = async {
        eventually("all the orders to queue", async || reads().await >= 40.0).await;
        app.engine.buy("plain", "bob", json!({"template_ids": [plain]})).await;
        blocker.rollback().await.unwrap();
    };

    let holds = funded.iter().map(|id| app.engine.hold(id, "ann", json!({"template_ids": [id]})));
    let (replies, ()) = tokio::join!(send_all(holds, 40), unblock);

    assert_eq!(count_status(&replies, 201), 40);
    assert!(count(&sql, "SELECT count(DISTINCT created_at) FROM redemptions").await < 10);
}
