use std::time::{SystemTime, UNIX_EPOCH};

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Process, Tier};
use testkit::{eventually, on_both_tiers};
use uuid::{Builder, Uuid};

use crate::{count, count_status, send_all};

on_both_tiers!(unknown_ids_almost_never_reach_sql, a_wrong_shop_id_changes_nothing_for_anyone_else);

fn id_dated(seconds_ago: u64) -> String {
    let unix_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64 - seconds_ago * 1000;
    let random = Uuid::new_v4().as_bytes()[6..].try_into().unwrap();
    Builder::from_unix_timestamp_millis(unix_ms, &random).into_uuid().to_string()
}

/// Waits until a round of unknown ids, enough to touch most shards, costs no read.
pub async fn filter_is_built(engine: &Process) {
    let client = engine.client("engine");
    eventually("the filter", async || {
        let before = engine.template_loads().await;
        send_all((0..500).map(|_| client.look_up(&id_dated(3600))), 4).await;
        engine.template_loads().await == before
    })
    .await;
}

async fn unknown_ids_almost_never_reach_sql(tier: Tier) {
    // A filter that is as full as it was planned to be, so that it has false positives to count.
    let app = App::start_with(tier, &[("CACHE__FILTER_KEYS", "500")]).await;
    let create = || app.admin.post("/admin/v1/templates", testkit::app::template_body(json!({})));
    assert_eq!(count_status(&send_all((0..500).map(|_| create()), 4).await, 201), 500);
    let engine = app.engine_process();
    filter_is_built(engine).await;
    let before = engine.template_loads().await;

    let ids = (0..100_000).map(|n| if n % 2 == 0 { id_dated(60 + n) } else { Uuid::new_v4().to_string() });
    let replies = send_all(ids.map(|id| app.engine.look_up(&id)), 32).await;

    assert_eq!(count_status(&replies, 404), 100_000);
    let reads = engine.template_loads().await - before;
    assert!(reads < 200, "{reads} of 100,000 reached SQL");
}

async fn a_wrong_shop_id_changes_nothing_for_anyone_else(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.shop("acme").await.template(json!({})).await;
    let app = app.crash_and_restart().await;

    app.engine.look_up(&id).query("shop_id", "other").await.is_problem(404, "template_not_found");

    app.engine.look_up(&id).await.is(200);
    app.engine.look_up(&id).query("shop_id", "acme").query("utm_source", "mail").await.is(200);
}

/// Tests of what only exists with Redis.
mod redis_cluster {
    use super::*;

    async fn marks_are_swept(app: &App) {
        let sql = app.backing.sql().await;
        eventually("the sweep", async || count(&sql, "SELECT count(*) FROM cache_marks").await == 0).await;
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
    async fn a_burst_on_two_cold_engines_reads_sql_once() {
        let app = App::start(Tier::Cluster).await;
        let id = app.admin.template(json!({})).await;
        marks_are_swept(&app).await;
        app.redis().flush_all().await;
        let engines = [app.backing.spawn("couponry-engine").await, app.backing.spawn("couponry-engine").await];
        let clients = engines.each_ref().map(|engine| engine.client("engine"));

        let replies = send_all((0..10_000).map(|n| clients[n % 2].look_up(&id)), 500).await;

        assert_eq!(count_status(&replies, 200), 10_000);
        assert_eq!(engines[0].template_loads().await + engines[1].template_loads().await, 1);
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
    async fn a_new_template_is_in_the_cache_already() {
        let app = App::start(Tier::Cluster).await;
        let id = app.admin.template(json!({})).await;

        app.engine.look_up(&id).await.is(200);

        assert_eq!(app.engine_process().template_loads().await, 0);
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

        let commit = format!(
            "UPDATE templates SET name = 'Summer'; INSERT INTO cache_marks (template_id, kind) VALUES ('{id}', 'changed')"
        );
        app.backing.sql().await.execute_unprepared(&commit).await.unwrap();

        app.engine.lookup_shows(&id, "name", json!("Summer")).await;
    }
}
