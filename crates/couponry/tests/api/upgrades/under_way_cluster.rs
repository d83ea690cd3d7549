//! What version 0.1.0 left in PostgreSQL and Redis in the middle of its work: replies kept for retries, live holds, half a
//! file and queued events. `0.2.0-between-steps` is the same database after the first of the two steps that 0.2.0 took.

use std::collections::BTreeMap;

use sea_orm::ConnectionTrait;
use serde::Deserialize;
use serde_json::{Value, json};
use testkit::app::{App, Backing, Tier};
use testkit::eventually;

use super::keyed_requests::KeyedRequests;
use super::live_holds::LiveHolds;
use super::{Fixture, database_of};
use crate::count;
use crate::sample::assert_still_has;

const UNDER_WAY: &str = "0.1.0-under-way";
const BETWEEN_STEPS: &str = "0.2.0-between-steps";
/// The file has two chunks, each with five new customers. The rest are repeats.
const REPEATED_ROWS: usize = 3996;

/// A cache entry starts with a letter and three times of 15 digits.
const ENTRY_HEADER_BYTES: usize = 46;

/// Nothing that was recorded may lapse or be cleared, however long ago that was.
const KEEP_ALIVE: &str = "UPDATE idempotency_records SET created_at = now(); \
    UPDATE redemptions SET expires_at = now() + interval '1 day' WHERE status = 'held'; \
    UPDATE coupons SET held_until = now() + interval '1 day' WHERE status = 'held'";

#[derive(Deserialize)]
struct Recording {
    work: Work,
    /// By key.
    cache_entries: BTreeMap<String, String>,
    /// The replies that were made from those entries, by path.
    lookups: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct Work {
    keyed: KeyedRequests,
    half_done_file: String,
    holds: [LiveHolds; 2],
}

async fn load(folder: &str) -> (Backing, Recording) {
    let backing = database_of(folder, Tier::Cluster).await;
    backing.sql().await.execute_unprepared(KEEP_ALIVE).await.unwrap();
    (backing, serde_json::from_slice(&std::fs::read(Fixture::named(UNDER_WAY, Tier::Cluster).sample).unwrap()).unwrap())
}

impl Work {
    async fn carry_on(&self, app: &App) {
        self.keyed.retry(app).await;
        for holds in &self.holds {
            holds.end(app).await;
        }

        let file = app.admin.distribution_once(&self.half_done_file, "completed").await;
        assert_eq!(json!([file["granted"], file["skipped"], file["rejected"]]), json!([10, REPEATED_ROWS, 0]));
        let report = app.admin.get(&format!("/admin/v1/distributions/{}/report", self.half_done_file)).await.text;
        assert_eq!(report.lines().filter(|line| line.ends_with(",duplicate_row")).count(), REPEATED_ROWS);

        let (sql, events) = (app.backing.sql().await, app.backing.topic("events.v1").await);
        eventually("an empty outbox", async || count(&sql, "SELECT count(*) FROM outbox").await == 0).await;
        for id in self.holds.iter().map(LiveHolds::id_of_one) {
            events
                .await_records(1, |event| event.payload.contains("redemption.held") && event.json()["subject"] == id)
                .await;
        }
        assert!(app.backing.topic("dead-letters.v1").await.read().await.is_empty());
        app.verify().await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_work_of_version_0_1_0_is_carried_on() {
    let (backing, Recording { work, .. }) = load(UNDER_WAY).await;

    work.carry_on(&App::start_on(backing).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_work_is_carried_on_in_a_database_that_was_left_between_the_two_steps() {
    let (backing, Recording { work, .. }) = load(BETWEEN_STEPS).await;

    work.carry_on(&App::start_on(backing).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_work_is_carried_on_after_a_second_step_that_was_cut_short() {
    let (backing, Recording { work, .. }) = load(BETWEEN_STEPS).await;
    // What it left if it stopped in the middle of some batches, or of an index.
    let cut_short = "INSERT INTO seaql_migrations VALUES ('upgrade_to_0.2.0', 0); \
        INSERT INTO upgrade_steps VALUES ('0021_mark_restored_coupons', gen_random_uuid()); \
        CREATE INDEX shared_codes ON codes (template_id, id) WHERE batch_id IS NULL; \
        UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'shared_codes'::regclass";
    let sql = backing.sql().await;
    sql.execute_unprepared(cut_short).await.unwrap();

    assert!(backing.output(&["migrate"]).await.contains("Applied 0021_mark_restored_coupons."));

    assert_eq!(count(&sql, "SELECT count(*) FROM pg_index WHERE NOT indisvalid").await, 0);
    work.carry_on(&App::start_on(backing).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_cache_entries_know_no_campaign_and_so_are_loaded_again() {
    let (backing, Recording { cache_entries, lookups, .. }) = load(UNDER_WAY).await;
    let redis = backing.redis.as_ref().unwrap();
    let loads_for_the_lookups = async |entries: &BTreeMap<String, String>| {
        redis.flush_all().await;
        let engine = backing.spawn("couponry-engine").await;
        let now = chrono::Utc::now().timestamp_millis();
        for (key, entry) in entries {
            let times = format!("{now:015}{0:015}{0:015}", now + 3_600_000);
            redis
                .command::<()>(&["SET", key, &format!("{}{times}{}", &entry[..1], &entry[ENTRY_HEADER_BYTES..])])
                .await;
        }
        let before = engine.metric("cache_source_loads_total").await;
        for (path, recorded) in &lookups {
            assert_still_has(recorded, &engine.client("engine").get(path).await.is(200), path);
        }
        engine.metric("cache_source_loads_total").await - before
    };

    assert!(loads_for_the_lookups(&cache_entries).await > 0.0);
}
