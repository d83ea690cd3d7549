//! What only shards can get wrong. The rest of the suite runs on them too, once `COUPONRY_TEST_CITUS_URL` is set.

use std::cell::Cell;

use futures_util::future::join_all;
use migrations::{Kind, Migrator, STEPS, Step};
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, Tier, citus, connect, execute, query};
use testkit::eventually;
use url::Url;

use crate::database_tls_cluster::{VERSION_3, turn_tls_on};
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
async fn the_plan_names_a_worker_that_lets_nobody_in() {
    let backing = unsharded().await;
    let mut worker = Url::parse(&workers(&backing)[0]).unwrap();
    let close = format!("ALTER DATABASE \"{}\" ALLOW_CONNECTIONS false", &worker.path()[1..]);
    worker.set_path("postgres");
    execute(worker.as_str(), &close).await;

    let output = backing.command(&["shard"]).await;

    let printed = String::from_utf8(output.stdout).unwrap();
    let obstacle = format!("cannot sign in to the worker {}:{}", worker.host().unwrap(), worker.port().unwrap());
    assert!(!output.status.success() && printed.contains(&obstacle), "{printed}");
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn a_worker_that_crashes_while_it_prepares_a_commit_is_an_outage() {
    let (coordinator, workers) = citus::start_private(1, 2).await;
    // As Citus has it by default. The files are named because the server may have no right to look in this account's home.
    turn_tls_on(&workers[0], VERSION_3).await;
    coordinator.execute("ALTER SYSTEM SET citus.node_conninfo = 'sslmode=require sslcert=none sslrootcert=none'").await;
    coordinator.execute("SELECT pg_reload_conf()").await;
    let app = App::start_with(Tier::Embedded, &[("DATABASE__URL", &coordinator.address)]).await;
    let template = app.admin.template(json!({"per_customer_limit": null})).await;
    let place =
        "SELECT shard_name FROM citus_shards WHERE shardid = get_shard_id_for_distribution_column('coupons', 'ann')";
    let shard: String = query(&coordinator.address, place).await.remove(0);
    let stall = format!(
        "SET citus.enable_ddl_propagation = off; \
         CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); END'; \
         CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON {shard} INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()"
    );
    workers[0].execute(&stall).await;
    let crash = async {
        let stalled = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        eventually("the commit", async || workers[0].execute(stalled).await > 0).await;
        workers[0].crash().await;
    };

    let (claim, ()) = tokio::join!(app.engine.claim(&template, "ann"), crash);

    let log = app.processes[0].log();
    let line = log.lines().find(|line| line.contains(claim.header("x-request-id"))).unwrap();
    assert!(claim.status == 503 && line.contains("database: SSL"), "{line}");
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
async fn a_worker_writes_under_the_settings_of_the_session() {
    let app = App::start(Tier::Cluster).await;
    // The worker that stores a row checks it.
    let check = "ALTER TABLE coupons ADD CONSTRAINT has_settings CHECK (current_setting('lock_timeout') = '8s' \
                 AND current_setting('jit') = 'off' AND current_setting('enable_seqscan') = 'off')";
    execute(app.backing.get("DATABASE__URL"), check).await;

    app.engine.claim(&app.admin.template(json!({})).await, "ann").await.is(201);
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn a_change_to_one_worker_is_undone_if_the_coordinator_fails_to_commit() {
    let app = App::start(Tier::Cluster).await;
    let (coupon, sql) = (app.engine.coupon(&app.admin.template(json!({})).await, "ann").await, app.backing.sql().await);
    // The coordinator notes a commit of two phases in this table.
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("LOCK TABLE pg_dist_transaction IN EXCLUSIVE MODE").await.unwrap();
    let end_the_commit = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity \
        WHERE datname = current_database() AND application_name LIKE 'couponry%' AND query = 'COMMIT' AND wait_event = 'relation'";

    let ended = eventually("the commit to wait", async || count(&sql, end_the_commit).await > 0);
    let (revoked, ()) = tokio::join!(app.admin.revoke(&coupon), ended);
    blocker.rollback().await.unwrap();

    assert_eq!(revoked.status, 503);
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "available");
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn no_worker_commits_a_change_in_one_phase() {
    // A deferred trigger runs in the statement that ends the transaction's work.
    const NOTE_COMMITS: &str = r"CREATE TABLE commits (shard text, is_prepared boolean);
        CREATE FUNCTION note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO commits VALUES (TG_TABLE_NAME, current_query() LIKE 'PREPARE TRANSACTION%');
            RETURN NULL;
        END $$;
        DO $$ DECLARE shard text; BEGIN
            FOR shard IN SELECT tablename FROM pg_tables WHERE tablename ~ '_\d{6}$' LOOP
                EXECUTE format('CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON %I
                                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note_commit()', shard);
            END LOOP;
        END $$";
    let backing = Backing::new(Tier::Cluster).await;
    for worker in workers(&backing) {
        let local = "SET citus.enable_ddl_propagation = off; SET citus.override_table_visibility = off; \
                     SET citus.show_shards_for_app_name_prefixes = '*'";
        execute(&worker, &format!("{local}; {NOTE_COMMITS}")).await;
    }
    let mut app = App::start_on(backing).await;
    let template = app.admin.template(json!({})).await;
    for number in 0..4 {
        app.engine.coupon(&template, &format!("guest-{number}")).await;
        let into = json!({"into": format!("account-{number}")});
        app.admin.post(&format!("/admin/v1/customers/guest-{number}/merge"), into).await.is(200);
    }
    Sample::fill(&mut app).await;

    let mut commits: Vec<(String, bool)> = Vec::new();
    for worker in workers(&app.backing) {
        commits.extend(query::<(String, bool)>(&worker, "SELECT DISTINCT shard, is_prepared FROM commits").await);
    }
    for table in ["coupons", "codes", "likes", "ledger_entries", "idempotency_records"] {
        assert!(commits.iter().any(|(shard, _)| shard.starts_with(table)), "nothing was written to {table}");
    }
    commits.retain(|(_, is_prepared)| !is_prepared);
    assert_eq!(commits, []);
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

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn verify_finds_no_difference_while_shards_move() {
    const MOVE_EACH: &str = "SELECT format('SELECT citus_move_shard_placement(%s, %L, %s, %L, %s, %L)',
                                           shardid, here.nodename, here.nodeport, there.nodename, there.nodeport, 'block_writes')
                             FROM citus_shards here JOIN pg_dist_node there ON groupid > 0 AND there.nodeport <> here.nodeport
                             WHERE table_name = 'coupons'::regclass ORDER BY shardid LIMIT 4";
    let app = App::start(Tier::Cluster).await;
    let template = app.admin.template(json!({"stock": null, "budget": 100_000_000})).await;
    app.admin.create_code(&template, "SALE").await.is(201);
    let names = Vec::from_iter((0..40).map(|number| format!("n{number}")));
    let sales = names.iter().map(|name| app.engine.hold(name, name, json!({"codes": ["SALE"], "confirm": true})));
    assert_eq!(count_status(&send_all(sales, 4).await, 201), 40);
    let (url, moves) = (app.backing.get("DATABASE__URL"), Cell::new(0));
    let move_shards = async {
        for _ in 0..2 {
            for (statement,) in query::<(String,)>(url, MOVE_EACH).await {
                execute(url, &statement).await;
                execute(url, "CALL citus_cleanup_orphaned_resources()").await;
                moves.set(moves.get() + 1);
            }
        }
    };
    let verify = async {
        while moves.get() < 8 {
            app.verify().await;
        }
    };

    tokio::join!(move_shards, verify);
}

/// How many statements the workers have run on shards, for a wallet, a quote, a hold with a key, and its confirmation.
const STATEMENTS_ON_SHARDS: [i64; 4] = [2, 4, 21, 11];

async fn check_statements_among(shards: &str) {
    const SO_FAR: &str = r"SELECT coalesce(sum(calls), 0)::bigint FROM pg_stat_statements JOIN pg_database ON oid = dbid
                           WHERE datname = current_database() AND query ~ '[a-z]_\d{6}'";
    let backing = unsharded().await;
    backing.output(&["shard", "--yes", "--shards", shards]).await;
    execute(backing.get("DATABASE__URL"), "CREATE EXTENSION pg_stat_statements").await;
    let App { admin, engine, mut processes, backing } = App::start_on(backing).await;
    let template = admin.template(json!({"per_customer_limit": null})).await;
    processes.retain(|process| process.url("engine").is_some());
    let workers = join_all(workers(&backing).iter().map(|url| connect(url))).await;
    let in_all = async |query| join_all(workers.iter().map(|sql| count(sql, query))).await.into_iter().sum::<i64>();
    let so_far = async || in_all(SO_FAR).await;
    let times_forgotten = async || in_all("SELECT dealloc FROM pg_stat_statements_info").await;

    // The engine's timers only ever add to a count, so the least of several rounds is the request's own.
    let mut least = [i64::MAX; 4];
    for _ in 0..100 {
        let coupon = engine.coupon(&template, "ann").await;
        let forgotten_before = times_forgotten().await;
        let mut counts = vec![so_far().await];
        engine.wallet("ann").await;
        counts.push(so_far().await);
        engine.quote("ann", json!({})).await.is(200);
        counts.push(so_far().await);
        let hold = engine.hold(&coupon, "ann", json!({"coupon_ids": [coupon]})).idempotency_key(&coupon).await.is(201);
        counts.push(so_far().await);
        engine.confirm(&hold).await.is(200);
        counts.push(so_far().await);
        // The statistics have room for only so many statements, and forget some when other tests fill them.
        if times_forgotten().await != forgotten_before {
            continue;
        }
        least = std::array::from_fn(|step| least[step].min(counts[step + 1] - counts[step]));
        if least == STATEMENTS_ON_SHARDS {
            return;
        }
    }
    panic!("among {shards} shards, they ran {least:?}");
}

#[tokio::test]
#[ignore = "needs Citus: run scripts/test with COUPONRY_TEST_CITUS_URL"]
async fn wallets_quotes_and_orders_reach_as_few_shards_among_thirty_two_as_among_two() {
    for shards in ["2", "32"] {
        check_statements_among(shards).await;
    }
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
    const NEXT: &[Step] = &[
        step("9000_note", Kind::Statements, "ALTER TABLE coupons ADD COLUMN note text"),
        step("9001_fill", Kind::Batches, FILL),
        step("9002_index", Kind::Index("by_note"), "CREATE INDEX {concurrently} by_note ON coupons (note)"),
    ];
    let app = App::start(Tier::Cluster).await;
    let (template, db) = (app.admin.template(json!({})).await, &app.backing.sql().await);
    send_all((0..10).map(|number| app.engine.claim(&template, &format!("c{number}"))), 10).await;
    let migrator =
        Migrator { db, steps: &[STEPS, NEXT].concat(), lock_key: 1, guarded_tables: &["sharding"], unix_seconds: 0 };

    migrator.migrate().await.unwrap();

    assert_eq!(count(db, "SELECT count(*) FROM coupons WHERE note = 'old'").await, 10);
    let is_indexed = "SELECT count(*) FROM run_command_on_shards('coupons', $$SELECT count(*) FROM pg_index \
                      WHERE indrelid = '%s'::regclass AND indisvalid AND indexrelid::regclass::text LIKE 'by_note%%'$$) \
                      WHERE result = '1'";
    assert_eq!(count(db, is_indexed).await, 4);
    // The processes are now an earlier version's.
    assert_eq!(app.engine.claim(&template, "ann").await.status, 503);
}
