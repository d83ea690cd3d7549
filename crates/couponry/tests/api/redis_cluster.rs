//! The cluster tier's Redis: every topology, its outages, and the operator's commands.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, Process, Tier};
use testkit::eventually;
use testkit::redis::{RedisCluster, RedisOptions, RedisSentinel, TestCertificates, Twemproxy};
use uuid::Uuid;

use crate::caching::filter_is_built;
use crate::order_groups_cluster::lock_key;
use crate::{count, count_status, send_all};

/// A process that gives up on a call to Redis rightly goes on without it, which a busy machine must not bring about.
const PATIENT_WITH_REDIS: (&str, &str) = ("REDIS__TIMEOUT_MS", "30000");

/// A process serves before it has reached Redis.
async fn redis_is_up_for(process: &Process) {
    let ops = process.client("ops");
    eventually("Redis to be reached", async || ops.get("/readyz").await.json()["dependencies"]["redis"] == "up").await;
}

/// The sweeper repeats what a writer did to the cache, and so drops the entry once more, even that of a new template.
pub async fn marks_are_swept(app: &App) {
    marks_are_swept_in(&app.backing).await;
}

async fn marks_are_swept_in(backing: &Backing) {
    let sql = backing.sql().await;
    eventually("the sweep", async || count(&sql, "SELECT count(*) FROM cache_marks").await == 0).await;
}

async fn rename(app: &App, id: &str, name: &str) {
    app.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&json!({"name": name})).await.is(200);
    app.engine.lookup_shows(id, "name", json!(name)).await;
}

/// Looks hot templates up without a pause, before, during and after `fault`. Every reply must be right.
async fn lookups_survive(app: &App, fault: impl Future<Output = ()>) {
    let hot = join_all((0..12).map(async |n| (app.admin.template(json!({"stock": n})).await, n))).await;
    filter_is_built(app.engine_process()).await;
    let over = AtomicBool::new(false);
    let load = async {
        while !over.load(Ordering::Relaxed) {
            for (id, stock) in &hot {
                assert_eq!(app.engine.look_up(id).await.is(200)["remaining"], *stock);
            }
        }
    };
    let changes = async {
        rename(app, &hot[0].0, "Before").await;
        fault.await;
        let created = app.admin.template(json!({})).await;
        app.engine.look_up(&created).await.is(200);
        for (id, _) in &hot {
            rename(app, id, "After").await;
        }
        app.engine.claim(&created, "ann").await.is(201);
        over.store(true, Ordering::Relaxed);
    };
    tokio::join!(load, changes);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_burst_on_two_cold_engines_reads_sql_once() {
    let mut app = App::start_with(Tier::Cluster, &[PATIENT_WITH_REDIS, ("CACHE__WAIT_MS", "30000")]).await;
    let id = app.admin.template(json!({})).await;
    marks_are_swept(&app).await;
    // A second sweeper that was late would drop the entry in the middle of the burst.
    app.processes.clear();
    app.redis().flush_all().await;
    let engines = [app.backing.spawn("couponry-engine").await, app.backing.spawn("couponry-engine").await];
    join_all(engines.iter().map(redis_is_up_for)).await;
    let clients = engines.each_ref().map(|engine| engine.client("engine"));

    let replies = send_all((0..10_000).map(|n| clients[n % 2].look_up(&id)), 500).await;

    replies.iter().for_each(|reply| assert_eq!(reply.status, 200, "{reply:?}"));
    assert_eq!(engines[0].template_loads().await + engines[1].template_loads().await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_new_template_is_in_the_cache_already() {
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set(PATIENT_WITH_REDIS.0, PATIENT_WITH_REDIS.1);
    let admin = backing.spawn("couponry-admin").await;
    redis_is_up_for(&admin).await;
    let id = admin.client("admin").with_key(OPERATOR_KEY).template(json!({})).await;
    marks_are_swept_in(&backing).await;
    // Only now, since an engine stands in for a sweeper that is slow, and a sweep is a load.
    let engine = backing.spawn("couponry-engine").await;
    redis_is_up_for(&engine).await;

    engine.client("engine").look_up(&id).await.is(200);

    assert_eq!(engine.template_loads().await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn every_template_is_found_after_a_flush_and_after_the_rebuild() {
    let app = App::start(Tier::Cluster).await;
    let mut ids = Vec::new();
    for _ in 0..200 {
        ids.push(app.admin.template(json!({})).await);
    }
    marks_are_swept(&app).await;
    filter_is_built(app.engine_process()).await;

    app.redis().flush_all().await;

    let (now, later) = ids.split_at(100);
    assert_eq!(count_status(&send_all(now.iter().map(|id| app.engine.look_up(id)), 4).await, 200), 100);
    let fresh = app.backing.spawn("couponry-engine").await;
    filter_is_built(&fresh).await;
    let fresh = fresh.client("engine");
    assert_eq!(count_status(&send_all(later.iter().map(|id| fresh.look_up(id)), 4).await, 200), 100);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_sweeper_finishes_for_a_writer_that_died_after_its_commit() {
    let app = App::start(Tier::Cluster).await;
    let id = app.admin.template(json!({})).await;
    marks_are_swept(&app).await;
    app.engine.look_up(&id).await.is(200);

    let mark = format!("INSERT INTO cache_marks (template_id, kind) VALUES ('{id}', 'changed')");
    let rename = "UPDATE templates SET terms = replace(terms, 'Spring', 'Summer')";
    app.backing.sql().await.execute_unprepared(&format!("{rename}; {mark}")).await.unwrap();

    app.engine.lookup_shows(&id, "name", json!("Summer")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_keeper_cannot_pass_a_create_that_froze_before_its_commit() {
    let app = App::start(Tier::Cluster).await;
    let sql = app.backing.sql().await;
    // A create writes its audit record last, so this holds it with its id taken and nothing committed.
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("LOCK TABLE audit_records").await.unwrap();

    let keeper_waits = async {
        let waits = async |lock: &str| {
            let here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())";
            count(&sql, &format!("SELECT count(*) FROM pg_locks WHERE {here} AND NOT granted AND {lock}")).await > 0
        };
        eventually("the create to wait", async || waits("relation = 'audit_records'::regclass").await).await;
        // An idle keeper raises the floor only now and then, and a new one at once.
        let _with_new_keeper = app.backing.spawn("couponry-admin").await;
        // Later creates queue behind one who waits for an advisory lock, and would go past one who waits for a row.
        let floor =
            format!("mode = 'ExclusiveLock' AND (classid::bigint << 32 | objid::bigint) = {}", lock_key(19, ""));
        eventually("the keeper to wait for the create", async || waits(&floor).await).await;
        blocker.rollback().await.unwrap();
    };
    let (id, ()) = tokio::join!(app.admin.template(json!({})), keeper_waits);

    app.engine.look_up(&id).await.is(200);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn everything_works_with_redis_gone_and_nothing_is_stale_when_it_returns() {
    let app = App::start(Tier::Cluster).await;
    let ops = app.engine_process().client("ops");

    lookups_survive(&app, async { app.redis().freeze() }).await;
    assert_eq!(ops.get("/readyz").await.is(200)["status"], "degraded");

    app.redis().thaw();
    marks_are_swept(&app).await;
    let fresh = app.backing.spawn("couponry-engine").await;
    for template in app.admin.list("/admin/v1/templates").await {
        let id = template["id"].as_str().unwrap();
        assert_eq!(fresh.client("engine").look_up(id).await.is(200)["name"], template["name"]);
    }
    lookups_survive(&app, async { app.redis().kill() }).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn lookups_survive_the_death_of_a_sentinels_primary() {
    let redis = RedisSentinel::start().await;
    let master = ("REDIS__SENTINEL_MASTER", RedisSentinel::MASTER_NAME);
    let app =
        App::start_with(Tier::Cluster, &[("REDIS__URL", &redis.urls()), ("REDIS__TOPOLOGY", "sentinel"), master]).await;

    lookups_survive(&app, async { redis.primary().await.kill() }).await;

    marks_are_swept(&app).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn lookups_survive_the_death_of_a_clusters_primary() {
    let redis = RedisCluster::start().await;
    let app = App::start_with(Tier::Cluster, &[("REDIS__URL", &redis.urls()), ("REDIS__TOPOLOGY", "cluster")]).await;

    lookups_survive(&app, async { redis.primaries()[0].kill() }).await;

    marks_are_swept(&app).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn lookups_survive_the_death_of_a_server_behind_twemproxy() {
    let redis = Twemproxy::start().await;
    let app = App::start_with(Tier::Cluster, &[("REDIS__URL", &redis.url()), ("REDIS__TOPOLOGY", "proxy")]).await;

    lookups_survive(&app, async { redis.servers()[0].kill() }).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn redis_is_reached_over_tls_as_an_acl_user() {
    let certificates = TestCertificates::generate();
    let redis = RedisOptions::default()
        .tls(&certificates)
        .config("user app on >secret ~couponry:* &couponry:* +@all")
        .start()
        .await;
    let mut backing = Backing::new(Tier::Cluster).await;
    let ca_file = backing.dir.path().join("ca.pem");
    std::fs::write(&ca_file, certificates.ca_pem()).unwrap();
    backing.set("REDIS__URL", &format!("rediss://app:secret@127.0.0.1:{}", redis.tls_port()));
    backing.set("REDIS__TLS_CA_FILE", ca_file.to_str().unwrap());
    backing.set(PATIENT_WITH_REDIS.0, PATIENT_WITH_REDIS.1);
    let app = App::start_on(backing).await;
    join_all(app.processes.iter().map(redis_is_up_for)).await;

    let id = app.admin.template(json!({})).await;

    eventually("the entry", async || redis.keys(&format!("*entry:{id}")).await.len() == 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_last_good_copy_is_marked_stale_while_sql_fails() {
    let app = App::start_with(Tier::Cluster, &[("CACHE__FRESH_SECONDS", "1")]).await;
    let id = app.admin.template(json!({})).await;
    marks_are_swept(&app).await;
    app.engine.look_up(&id).await.is(200);
    let sql = app.backing.sql().await;

    sql.execute_unprepared("ALTER TABLE templates RENAME TO gone").await.unwrap();

    app.engine.lookup_shows(&id, "stale", json!(true)).await;
    assert!(app.engine.claim(&id, "ann").await.status >= 500, "nothing is granted on a cached copy");
    sql.execute_unprepared("ALTER TABLE gone RENAME TO templates").await.unwrap();
    app.engine.lookup_shows(&id, "stale", json!(null)).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn pinned_templates_are_warmed_at_start_and_others_on_demand() {
    let app = App::start(Tier::Cluster).await;
    let (pinned, plain) = (app.admin.template(json!({"pinned": true})).await, app.admin.template(json!({})).await);
    marks_are_swept(&app).await;
    app.redis().flush_all().await;
    let lifetime = async |id: &str| match app.redis().keys(&format!("*entry:{id}")).await.first() {
        Some(key) => Some(app.redis().command::<i64>(&["TTL", key]).await),
        None => None,
    };

    let _engine = app.backing.spawn("couponry-engine").await;
    assert_eq!(eventually("the warm-up", async || lifetime(&pinned).await).await, -1);
    assert_eq!(lifetime(&plain).await, None);

    assert!(!app.backing.command(&["cache", "warm", &Uuid::now_v7().to_string()]).await.status.success());
    assert!(app.backing.output(&["cache", "warm", "--all"]).await.ends_with(" 2\n"));
    assert!(lifetime(&plain).await > Some(0));
    app.admin.change_template(&pinned, "end").await;
    app.engine.lookup_shows(&pinned, "code", json!("template_ended")).await;
    // The sweeper drops the entry once more, and only a lookup brings it back.
    eventually("a lifetime", async || {
        app.engine.look_up(&pinned).await.is(410);
        lifetime(&pinned).await > Some(0)
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_warm_up_that_failed_at_the_start_does_not_wait_for_its_next_turn() {
    let app = App::start(Tier::Cluster).await;
    let pinned = app.admin.template(json!({"pinned": true})).await;
    marks_are_swept(&app).await;
    let App { backing, processes, .. } = app;
    drop(processes);
    let redis = backing.redis.as_ref().unwrap();
    redis.flush_all().await;
    redis.kill();
    let engine = backing.spawn("couponry-engine").await;
    eventually("the failure", async || engine.metric(r#"job_failures_total{name="warm_pinned"#).await > 0.0).await;

    redis.restart().await;

    eventually("the warm-up", async || redis.keys(&format!("*entry:{pinned}")).await.len() == 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_filter_is_resized_while_lookups_go_on() {
    let app = App::start(Tier::Cluster).await;

    lookups_survive(&app, async {
        assert!(app.backing.output(&["cache", "status"]).await.contains("1.7 MiB"));
        app.backing.output(&["cache", "rebuild-filter", "--keys", "2000000"]).await;
    })
    .await;

    let status = app.backing.output(&["cache", "status"]).await;
    assert!(status.contains("256 of 256") && status.contains("3.5 MiB"), "{status}");
}
