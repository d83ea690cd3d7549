//! Orders are committed in groups, and still none waits for a lock that is not its own, or fails for another's fault.

use std::time::{Duration, Instant};

use chrono::TimeDelta;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sea_orm::{ConnectionTrait, DatabaseConnection, DatabaseTransaction, TransactionTrait};
use serde_json::json;
use testkit::app::{App, MOVABLE_CLOCK, Tier, cart, execute, id_of};
use testkit::eventually;

use crate::{count, count_status, send_all};

/// A transaction that has run the statement, and keeps its locks.
async fn holding(sql: &DatabaseConnection, statement: &str) -> DatabaseTransaction {
    let txn = sql.begin().await.unwrap();
    txn.execute_unprepared(statement).await.unwrap();
    txn
}

/// The number of an advisory lock, which every version must work out alike.
pub fn lock_key(space: u8, name: &str) -> String {
    format!(r"('x' || left(encode(sha256('\x{space:02x}'::bytea || '{name}'::bytea), 'hex'), 16))::bit(64)::bigint")
}

/// On every server that has a part of the database.
async fn waiting_for_locks(app: &App) -> i64 {
    let waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    let postgres = app.backing.postgres.as_ref().unwrap();
    let mut total = execute(postgres.url(), waiting).await;
    for worker in postgres.urls_of_workers() {
        total += execute(&worker, waiting).await;
    }
    total.cast_signed()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_flood_of_holds_is_shed_and_those_whose_callers_left_are_dropped() {
    let app = App::start_with(Tier::Cluster, &[("ENGINE__ORDER_QUEUE_SIZE", "64")]).await;
    let (template, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let blocker = holding(&sql, "LOCK TABLE redemptions IN SHARE MODE").await;
    // A large cart counts as many small ones, so that a few fill the queue.
    let large = |shop| json!({"cart": cart(json!(vec![json!({"shop_id": shop, "unit_price": 1}); 2000]))});
    let first = tokio::spawn(app.engine.hold("first", "ann", large("busy")).into_future());
    eventually("the first hold to wait", async || waiting_for_locks(&app).await > 0).await;

    let holds = (0..6).map(|n| app.engine.hold(&format!("flood-{n}"), "bob", large("busy")).into_future());
    let mut flood: FuturesUnordered<_> = holds.collect();
    let refused = flood.next().await.unwrap();

    refused.is_problem(503, "overloaded");
    assert_eq!(refused.header("retry-after"), "1");
    app.engine.claim(&template, "cy").await.is(201);
    let of_another_shop = tokio::spawn(app.engine.hold("other", "cy", large("quiet")).into_future());
    drop(flood);
    let left_at = Instant::now();
    eventually("the engine to be sure that they left", async || left_at.elapsed() > Duration::from_secs(1)).await;
    blocker.rollback().await.unwrap();
    first.await.unwrap().is(201);
    of_another_shop.await.unwrap().is(201);
    eventually("room in the queue", async || app.engine.hold("last", "ann", large("busy")).await.status == 201).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM redemptions WHERE customer_id = 'bob'").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_sale_whose_till_left_before_it_reached_its_queue_is_dropped() {
    let app = App::start(Tier::Cluster).await;
    let (coupon, sql) = (app.engine.coupon(&app.admin.template(json!({})).await, "ann").await, app.backing.sql().await);
    let sale = |order_id| app.engine.hold(order_id, "ann", json!({"coupon_ids": [coupon], "confirm": true}));
    let blocker = holding(&sql, "LOCK TABLE coupons").await;
    let abandoned = tokio::spawn(sale("abandoned").into_future());
    eventually("the search for its rows to wait", async || waiting_for_locks(&app).await > 0).await;

    abandoned.abort();
    let left_at = Instant::now();
    eventually("the engine to be sure that it left", async || left_at.elapsed() > Duration::from_secs(1)).await;
    blocker.rollback().await.unwrap();

    sale("next").await.is(201);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_order_waits_only_for_its_own_template_order_or_coupon() {
    let app = App::start_with(Tier::Cluster, &[("DATABASE__MAX_CONNECTIONS", "24")]).await;
    let (plain, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let (locked, free) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    app.admin.create_code(&locked, "LOCKED").await.is(201);
    app.admin.create_code(&free, "FREE").await.is(201);
    let (locked_coupon, free_coupon) = (app.engine.coupon(&plain, "cy").await, app.engine.coupon(&plain, "di").await);
    let locks = format!(
        "SELECT 1 FROM templates WHERE id = '{locked}' FOR UPDATE; SELECT pg_advisory_xact_lock({}); \
         SELECT 1 FROM coupons WHERE customer_id = 'cy' FOR UPDATE",
        lock_key(4, "B")
    );
    let blocker = holding(&sql, &locks).await;
    let waiting = [
        app.engine.hold("A", "ann", json!({"codes": ["LOCKED"]})),
        app.engine.hold("B", "bob", json!({})),
        app.engine.hold("C", "cy", json!({"coupon_ids": [locked_coupon]})),
    ]
    .map(|hold| tokio::spawn(hold.into_future()));
    eventually("all three to wait", async || waiting_for_locks(&app).await == 3).await;

    app.engine.buy("D", "di", json!({"coupon_ids": [free_coupon]})).await;
    app.engine.buy("E", "ed", json!({"codes": ["FREE"]})).await;

    assert!(!waiting.iter().any(|hold| hold.is_finished()));
    blocker.rollback().await.unwrap();
    for hold in waiting {
        hold.await.unwrap().is(201);
    }
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn orders_share_transactions_and_one_that_the_database_refuses_fails_alone() {
    let app = App::start(Tier::Cluster).await;
    let (template, sql) = (app.admin.template(json!({"budget": 1_000_000})).await, app.backing.sql().await);
    app.admin.create_code(&template, "SHARED").await.is(201);
    sql.execute_unprepared("ALTER TABLE redemptions ADD CHECK (order_id <> 'o50')").await.unwrap();

    let holds = (0..100).map(|n| app.engine.hold(&format!("o{n}"), &format!("c{n}"), json!({"codes": ["SHARED"]})));
    // The first group waits for the lock until all have queued. An order reads its template just before it does.
    let template_reads = async || app.engine_process().metric(r#"cache_reads_total{cache="templates""#).await;
    let blocker = holding(&sql, &format!("SELECT 1 FROM templates WHERE id = '{template}' FOR UPDATE")).await;
    let unblock = async {
        eventually("all the orders to queue", async || template_reads().await >= 100.0).await;
        blocker.rollback().await.unwrap();
    };
    let (replies, ()) = tokio::join!(send_all(holds, 100), unblock);

    assert_eq!((count_status(&replies, 201), replies[50].status), (99, 500));
    assert!(count(&sql, "SELECT count(DISTINCT xmin::text) FROM redemptions").await < 50);
    assert_eq!(app.admin.read_template(&template).await["budget_used"], 99 * 500);
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_ledger_read_waits_for_a_slow_writer_and_no_confirmation_waits_for_the_read() {
    let app = App::start(Tier::Cluster).await;
    let (shop, sql) = (app.shop("acme").await, app.backing.sql().await);
    let coupon = app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;
    let hold = app.engine.hold("A", "ann", json!({"coupon_ids": [coupon]})).await.is(201);
    let slow_writer = holding(&sql, &format!("SELECT pg_advisory_xact_lock_shared({})", lock_key(5, ""))).await;
    let read = tokio::spawn(shop.get("/admin/v1/ledger").into_future());
    let has_begun =
        async || count(&sql, "SELECT sealed_at_micros FROM ledger_seal").await + waiting_for_locks(&app).await > 0;
    eventually("the read to begin", has_begun).await;

    app.engine.confirm(&hold).await.is(200);

    assert!(!read.is_finished());
    slow_writer.rollback().await.unwrap();
    read.await.unwrap().is(200);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_lapsed_hold_whose_template_is_locked_keeps_no_other_from_being_freed() {
    let app = App::start_with(Tier::Cluster, &[MOVABLE_CLOCK]).await;
    let (locked, free) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    app.admin.create_code(&locked, "LOCKED").await.is(201);
    app.admin.create_code(&free, "FREE").await.is(201);
    let stuck = app.engine.hold("A", "ann", json!({"codes": ["LOCKED"]})).await.is(201);
    let sql = app.backing.sql().await;
    let blocker = holding(&sql, &format!("SELECT 1 FROM templates WHERE id = '{locked}' FOR UPDATE")).await;
    let lapse = format!("UPDATE redemptions SET expires_at = created_at WHERE id = '{}'", id_of(&stuck));
    sql.execute_unprepared(&lapse).await.unwrap();

    app.engine.hold("B", "bob", json!({"codes": ["FREE"], "hold_seconds": 60})).await.is(201);
    app.advance_clock(TimeDelta::seconds(60));

    eventually("the free one's stock", async || app.admin.read_template(&free).await["issued"] == 0).await;
    blocker.rollback().await.unwrap();
    eventually("the other's stock", async || app.admin.read_template(&locked).await["issued"] == 0).await;
}
