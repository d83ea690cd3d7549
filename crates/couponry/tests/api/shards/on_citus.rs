//! What only shards can get wrong. The rest of the suite runs on them too, once `COUPONRY_TEST_CITUS_URL` is set.

use std::cell::Cell;

use migrations::{Goal, Kind, Migrator, SCHEMA, Schema, Step, Upgrade};
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, Tier, citus, execute, query};
use testkit::eventually;

use crate::sample::Sample;
use crate::upgrades::assert_refuses;
use crate::{count, count_status, send_all};

async fn unsharded() -> Backing {
    let backing = Backing::on(Some(citus::unsharded_database().await)).await;
    backing.output(&["migrate"]).await;
    backing
}

fn workers(backing: &Backing) -> Vec<String> {
    backing.postgres.as_ref().unwrap().urls_of_workers()
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn a_database_in_use_is_sharded_whole_although_the_command_is_killed() {
    let mut app = App::start_on(unsharded().await).await;
    let sample = Sample::fill(&mut app).await;
    assert!(app.backing.output(&["shard"]).await.contains("Nothing has changed"));
    assert_refuses(&app.backing, &["shard", "--yes"], "stop its processes first").await;
    let App { processes, backing, .. } = app;
    drop(processes);

    let (sql, shard) = (backing.sql().await, ["shard", "--yes", "--shards", "4"]);
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("LOCK TABLE ledger_entries").await.unwrap();
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'ledger_entries'::regclass";
    tokio::select! {
        printed = backing.output(&shard) => panic!("{printed}"),
        _ = eventually("the command to wait", async || count(&sql, waiting).await > 0) => {}
    }
    blocker.rollback().await.unwrap();
    assert_refuses(&backing, &["serve"], "couponry shard has not finished").await;
    let printed = backing.output(&["shard", "--yes"]).await;

    assert!(printed.contains("into 4 shards") && printed.contains("Spread ledger_entries."), "{printed}");
    assert!(!printed.contains("Spread coupons."), "{printed}");
    assert!(backing.output(&shard).await.contains("sharded already"));
    assert_eq!(count(&sql, "SELECT pg_relation_size('coupons')").await, 0);
    sample.check(&App::start_on(backing).await).await;
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn a_coupon_that_a_worker_has_yet_to_commit_counts_against_the_limit() {
    let app = App::start(Tier::Cluster).await;
    let (template, url) = (app.admin.template(json!({})).await, app.backing.get("DATABASE__URL"));
    app.engine.coupon(&template, "bob").await;
    let place = "SELECT shard_name, nodeport FROM citus_shards \
                 WHERE shardid = get_shard_id_for_distribution_column('coupons', 'ann')";
    let (shard, port): (String, i32) = query(url, place).await.remove(0);
    let worker = workers(&app.backing).into_iter().find(|url| url.contains(&format!(":{port}/"))).unwrap();
    // This is what a crash between the two phases leaves.
    let insert = format!(
        "BEGIN; INSERT INTO {shard} (id, template_id, customer_id, status, source, valid_from, expires_at, version, created_at) \
         VALUES (gen_random_uuid(), '{template}', 'ann', 'available', 'claim', now(), now() + interval '1 day', 1, now()); \
         PREPARE TRANSACTION '{template}'"
    );
    execute(&worker, &insert).await;

    let (claim, wallet) = tokio::join!(app.engine.claim(&template, "ann"), app.engine.get("/v1/customers/ann/coupons"));
    execute(&worker, &format!("COMMIT PREPARED '{template}'")).await;

    assert_eq!((claim.status, wallet.status), (503, 503));
    app.engine.claim(&template, "ann").await.is_problem(409, "customer_limit_reached");
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn verify_sees_one_moment_on_every_node_during_a_sale() {
    let app = App::start(Tier::Cluster).await;
    let template = app.admin.template(json!({"stock": null, "per_customer_limit": null, "budget": 100_000_000})).await;
    app.admin.create_code(&template, "SALE").await.is(201);
    let (is_done, orders) = (Cell::new(false), Cell::new(0));
    let sell = async {
        while !is_done.get() {
            let names = (orders.replace(orders.get() + 20)..orders.get()).map(|number| format!("n{number}"));
            let sales = names.map(|name| app.engine.hold(&name, &name, json!({"codes": ["SALE"], "confirm": true})));
            assert_eq!(count_status(&send_all(sales, 4).await, 201), 20);
        }
    };
    let verify = async {
        for _ in 0..5 {
            app.verify().await;
        }
        is_done.set(true);
    };

    tokio::join!(sell, verify);
}

/// How many statements the workers have run on shards. The engine's timer looks for lapsed holds on every shard, with one
/// statement that waits and one that reads, and those are left out.
async fn statements_on_shards(backing: &Backing) -> i64 {
    let statements = r"SELECT coalesce(sum(CASE WHEN query ~ 'expires_at OPERATOR.pg_catalog.<=' AND query ~ 'redemptions_\d'
                                                THEN -calls ELSE calls END), 0)::bigint
                       FROM pg_stat_statements JOIN pg_database ON oid = dbid
                       WHERE datname = current_database() AND query ~ '[a-z]_\d{6}'";
    let mut total = 0;
    for worker in workers(backing) {
        total += query::<i64>(&worker, statements).await[0];
    }
    total
}

/// Of a wallet, a quote, a hold and its confirmation.
async fn costs_with(shards: &str) -> Vec<i64> {
    let backing = unsharded().await;
    backing.output(&["shard", "--yes", "--shards", shards]).await;
    execute(backing.get("DATABASE__URL"), "CREATE EXTENSION pg_stat_statements").await;
    let App { admin, engine, mut processes, backing } = App::start_on(backing).await;
    let template = admin.template(json!({"per_customer_limit": null})).await;
    processes.retain(|process| process.url("engine").is_some());
    let mut last = Vec::new();
    // A count that falls between the timer's two statements is wrong, so it takes two rounds that agree.
    let round = async || {
        let coupon = engine.coupon(&template, "ann").await;
        let mut counts = vec![statements_on_shards(&backing).await];
        let mut note = async || counts.push(statements_on_shards(&backing).await);
        engine.wallet("ann").await;
        note().await;
        engine.quote("ann", json!({})).await.is(200);
        note().await;
        let hold = engine.hold(&coupon, "ann", json!({"coupon_ids": [coupon]})).idempotency_key(&coupon).await.is(201);
        note().await;
        engine.confirm(&hold).await.is(200);
        note().await;
        let costs: Vec<i64> = counts.windows(2).map(|pair| pair[1] - pair[0]).collect();
        (std::mem::replace(&mut last, costs.clone()) == costs).then_some(costs)
    };
    eventually("two rounds that agree", round).await
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn wallets_quotes_and_orders_reach_as_few_shards_among_sixteen_as_among_two() {
    let (among_two, among_sixteen) = tokio::join!(costs_with("2"), costs_with("16"));

    assert_eq!(among_two, [2, 2, 17, 11]);
    assert_eq!(among_sixteen, among_two);
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn each_kind_of_step_of_a_later_version_reaches_the_shards() {
    const fn step(name: &'static str, kind: Kind, sql: &'static str) -> Step {
        Step { name, kind, postgres: Some(sql), sqlite: None }
    }
    const FILL: &str = "WITH batch AS (SELECT id FROM coupons WHERE id > $1 ORDER BY id LIMIT 3), \
                        filled AS (UPDATE coupons SET note = 'old' WHERE id IN (SELECT id FROM batch)) \
                        SELECT id FROM batch ORDER BY id DESC LIMIT 1";
    const NEXT: Upgrade = Upgrade {
        version: "9.0.0",
        adding: &[step("9000_note", Kind::Statements, "ALTER TABLE coupons ADD COLUMN note text")],
        finishing: &[
            step("9001_fill", Kind::Batches, FILL),
            step("9002_index", Kind::Index("by_note"), "CREATE INDEX {concurrently} by_note ON coupons (note)"),
        ],
    };
    let app = App::start(Tier::Cluster).await;
    let (template, db) = (app.admin.template(json!({})).await, &app.backing.sql().await);
    send_all((0..10).map(|number| app.engine.claim(&template, &format!("c{number}"))), 10).await;
    let upgrades = &[SCHEMA.upgrades, &[NEXT]].concat();
    let migrator = Migrator { db, is_behind_pooler: false, schema: Schema { upgrades, ..SCHEMA }, lock_key: 1 };

    migrator.migrate(Goal::Finish { force: true }).await.unwrap();

    assert_eq!(count(db, "SELECT count(*) FROM coupons WHERE note = 'old'").await, 10);
    let is_indexed = "SELECT count(*) FROM run_command_on_shards('coupons', $$SELECT count(*) FROM pg_index \
                      WHERE indrelid = '%s'::regclass AND indisvalid AND indexrelid::regclass::text LIKE 'by_note%%'$$) \
                      WHERE result = '1'";
    assert_eq!(count(db, is_indexed).await, 4);
    app.engine.claim(&template, "ann").await.is(201);
}
