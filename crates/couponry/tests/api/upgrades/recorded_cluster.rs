//! What the real binaries of version 0.1.0 left in PostgreSQL and Redis in the middle of their work. It stands in for
//! them where they are not built.

use std::collections::BTreeMap;
use std::path::Path;

use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testkit::app::{Backing, Tier, id_of};
use testkit::eventually;

use super::fleet::{Fleet, Version};
use super::keyed_requests::every_term;
use super::traffic::finish_under_load;
use super::under_way::UnderWay;
use super::{DUMP, FIXTURES, Fixture, texts};
use crate::count;
use crate::sample::assert_still_has;

pub const FOLDER: &str = "0.1.0-under-way";

/// A cache entry starts with a letter and three times of 15 digits.
const ENTRY_HEADER_BYTES: usize = 46;

/// Nothing that was recorded may lapse or be cleared, however long ago that was.
const KEEP_ALIVE: &str = "UPDATE idempotency_records SET created_at = now(); \
    UPDATE redemptions SET expires_at = now() + interval '1 day' WHERE status = 'held'; \
    UPDATE coupons SET held_until = now() + interval '1 day' WHERE status = 'held'";

#[derive(Serialize, Deserialize)]
struct Recording {
    work: UnderWay,
    /// By key.
    cache_entries: BTreeMap<String, String>,
    /// The replies that were made from those entries, by path.
    lookups: BTreeMap<String, Value>,
    /// A template that was made from [`every_term`].
    full_template: String,
}

fn fixture() -> Fixture {
    Fixture::new(&Path::new(FIXTURES).join(FOLDER), Tier::Cluster)
}

async fn record(fixture: &Fixture) {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let (mut old, sql) = (Fleet::start(&backing, Version::Released).await, backing.sql().await);
    let full_template = old.admin.template(every_term(json!({}))).await;
    let work = UnderWay::begin(&mut old, &backing).await;
    work.keyed.assert_cover(&old).await;

    eventually("the sweep", async || count(&sql, "SELECT count(*) FROM cache_marks").await == 0).await;
    // So that every entry is written by these lookups, and none is answered from memory.
    let redis = backing.redis.as_ref().unwrap();
    drop(old);
    redis.flush_all().await;
    let engine = backing.spawn(&Version::Released.program(&backing, "couponry-engine")).await;
    let ids = texts(&sql, "SELECT id::text FROM templates WHERE ended_at IS NULL").await;
    let (mut lookups, mut cache_entries) = (BTreeMap::new(), BTreeMap::new());
    for path in ids.iter().map(|id| format!("/v1/templates/{id}")).chain(["/v1/shops/acme/templates".to_owned()]) {
        lookups.insert(path.clone(), engine.client("engine").get(&path).await.is(200));
    }
    eventually("the entries", async || redis.keys("*:entry:*").await.len() >= lookups.len()).await;
    for key in redis.keys("*:entry:*").await {
        cache_entries.insert(key.clone(), redis.command(&["GET", &key]).await);
    }

    std::fs::create_dir_all(fixture.database.parent().unwrap()).unwrap();
    backing.shell(&format!("{DUMP} >'{}'", fixture.database.display())).await;
    let recording = Recording { work, cache_entries, lookups, full_template };
    std::fs::write(&fixture.sample, serde_json::to_string_pretty(&recording).unwrap() + "\n").unwrap();
}

async fn load() -> (Backing, Recording) {
    static RECORDED: tokio::sync::OnceCell<()> = tokio::sync::OnceCell::const_new();
    let fixture = fixture();
    if !fixture.sample.exists() {
        assert!(std::env::var_os("COUPONRY_TEST_UPDATE").is_some(), "record {FOLDER} with COUPONRY_TEST_UPDATE=1");
        RECORDED.get_or_init(|| record(&fixture)).await;
    }
    let backing = fixture.load().await;
    backing.sql().await.execute_unprepared(KEEP_ALIVE).await.unwrap();
    (backing, serde_json::from_slice(&std::fs::read(&fixture.sample).unwrap()).unwrap())
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_work_is_carried_on_before_the_finish_and_retries_outlast_it() {
    let (backing, Recording { work, .. }) = load().await;
    let (new, sql) = (Fleet::start(&backing, Version::Current).await, backing.sql().await);

    work.carry_on(&new, &backing).await;

    // Version 0.1.0 starts as long as this table has no name but its own five.
    assert_eq!(count(&sql, "SELECT count(*) FROM seaql_migrations").await, 5);
    finish_under_load(&new, &backing).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM seaql_migrations").await, 6);
    work.keyed.retry(&new, &backing).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_work_is_carried_on_after_the_finish() {
    let (backing, Recording { work, .. }) = load().await;

    backing.output(&["migrate", "--finish"]).await;

    work.carry_on(&Fleet::start(&backing, Version::Current).await, &backing).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_cache_entries_are_served_and_equal_what_the_database_gives() {
    let (backing, Recording { cache_entries, lookups, .. }) = load().await;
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

    assert_eq!(loads_for_the_lookups(&cache_entries).await, 0.0);
    assert!(loads_for_the_lookups(&BTreeMap::new()).await > 0.0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn until_the_finish_the_released_columns_and_the_document_stay_in_step() {
    let (backing, Recording { full_template: recorded, .. }) = load().await;
    let (new, sql) = (Fleet::start(&backing, Version::Current).await, backing.sql().await);
    let select = async |columns: &str, id: &str| {
        texts(&sql, &format!("SELECT ({columns})::text FROM templates WHERE id = '{id}'")).await
    };
    let released_columns = "to_jsonb(templates) - '{id,created_at,terms}'::text[]";

    let id = new.admin.template(every_term(json!({}))).await;
    assert_eq!(select(released_columns, &id).await, select(released_columns, &recorded).await);

    let patch = json!({"name": "Summer", "description": "Hot"});
    new.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&patch).await.is(200);
    assert_eq!(select("name, description", &id).await, ["(Summer,Hot)"]);

    // The trigger would write the document again with other spacing.
    let document = select("terms", &id).await;
    new.admin.grant(&id, "ann").await.is(201);
    assert_eq!(select("terms", &id).await, document);

    // As version 0.1.0 changes a template, and then as it makes one.
    let columns = "shop_id, name, search_name, description, metadata, currency, discount, applies_to, sku_count, \
        min_spend, stock, issued, per_customer_limit, budget, budget_used, claimable, pinned, paused, starts_at, \
        ends_at, ended_at, valid_for_seconds, restore_on_refund, version, created_at";
    let copy = uuid::Uuid::now_v7().to_string();
    let as_released = format!(
        "UPDATE templates SET name = 'Autumn', claimable = true, ends_at = '2999-01-01Z' WHERE id = '{recorded}'; \
         INSERT INTO templates (id, {columns}) SELECT '{copy}', {columns} FROM templates WHERE id = '{recorded}'"
    );
    let mut expected = new.admin.read_template(&recorded).await;
    sql.execute_unprepared(&as_released).await.unwrap();
    (expected["name"], expected["claimable"]) = (json!("Autumn"), json!(true));
    expected["ends_at"] = json!("2999-01-01T00:00:00Z");
    assert_eq!(new.admin.read_template(&id_of(&expected)).await, expected);
    expected["id"] = json!(copy);
    assert_eq!(new.admin.read_template(&copy).await, expected);
}
