//! This version as the old one. The next is made up here: this schema, and an upgrade that adds a column and an index.

use migrations::{Error, Goal, Kind, Migrator, SCHEMA, Schema, Step, Upgrade};
use sea_orm::{ConnectionTrait, DatabaseConnection};
use serde_json::json;
use testkit::app::{App, Backing, Tier};

use super::steps_cluster::{keep_lock, until_blocked};
use super::{UP_TO_DATE, assert_refuses, released_database};
use crate::count;

const fn step(name: &'static str, kind: Kind, sql: &'static str) -> Step {
    Step { name, kind, postgres: Some(sql), sqlite: Some(sql) }
}

const NEXT: Upgrade = Upgrade {
    version: "9.0.0",
    adding: &[step("9000_tag", Kind::Statements, "ALTER TABLE shops ADD COLUMN tag text")],
    finishing: &[step("9001_index", Kind::Index("by_tag"), "CREATE UNIQUE INDEX {concurrently} by_tag ON shops (tag)")],
};

const FINISH: Goal = Goal::Finish { force: false };

const VALID_INDEXES: &str = "SELECT count(*) FROM pg_index WHERE indexrelid = to_regclass('by_tag') AND indisvalid";

async fn migrate_to_next(db: &DatabaseConnection, goal: Goal) -> Result<Vec<String>, Error> {
    let upgrades = &[SCHEMA.upgrades, &[NEXT]].concat();
    let migrator = Migrator { db, is_behind_pooler: false, schema: Schema { upgrades, ..SCHEMA }, lock_key: 1 };
    Ok(migrator.migrate(goal).await?.0)
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn this_version_starts_until_a_later_one_has_finished() {
    let backing = Backing::new(Tier::Cluster).await;
    let sql = backing.sql().await;
    backing.output(&["migrate"]).await;

    assert_eq!(migrate_to_next(&sql, Goal::Add).await.unwrap(), ["9000_tag"]);

    let app = App::start_on(backing).await;
    app.engine.coupon(&app.shop("acme").await.template(json!({})).await, "ann").await;
    app.verify().await;
    assert_eq!(app.backing.output(&["migrate"]).await, UP_TO_DATE);
    let refusal = migrate_to_next(&sql, FINISH).await.unwrap_err();
    assert!(matches!(refusal, Error::EarlierVersionRuns { version: "9.0.0", .. }), "{refusal}");

    drop(app.processes);
    migrate_to_next(&sql, Goal::Finish { force: true }).await.unwrap();
    for command in ["migrate", "serve", "verify"] {
        assert_refuses(&app.backing, &[command], "a later version has applied upgrade_to_9.0.0").await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_version_is_skipped_only_by_finishing() {
    let backing = released_database(Tier::Cluster).await;
    let sql = backing.sql().await;

    let refusal = migrate_to_next(&sql, Goal::Add).await.unwrap_err();

    assert!(matches!(refusal, Error::EarlierUpgradeUnfinished("0.2.0")), "{refusal}");
    assert_eq!(migrate_to_next(&sql, FINISH).await.unwrap().last().unwrap(), "9001_index");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_index_is_built_beside_writes_and_again_after_a_failure() {
    let backing = Backing::new(Tier::Cluster).await;
    let sql = backing.sql().await;
    backing.output(&["migrate"]).await;
    migrate_to_next(&sql, Goal::Add).await.unwrap();
    let add_shop =
        |id: &str, tag: &str| format!("INSERT INTO shops VALUES ('{id}', gen_random_uuid(), '', now(), '{tag}')");
    sql.execute_unprepared(&add_shop("first", "same")).await.unwrap();

    // The build waits for this write, which then makes it fail.
    let open_write = keep_lock(&sql, &add_shop("second", "same")).await;
    let writes = async {
        until_blocked(&sql, "CREATE UNIQUE INDEX").await;
        let write = format!("SET LOCAL lock_timeout = '1ms'; {}", add_shop("third", "other"));
        keep_lock(&sql, &write).await.commit().await.unwrap();
        open_write.commit().await.unwrap();
    };
    let (failed, ()) = tokio::join!(migrate_to_next(&sql, FINISH), writes);

    assert!(failed.unwrap_err().to_string().contains("could not create unique index"));
    assert_eq!(count(&sql, VALID_INDEXES).await, 0);
    sql.execute_unprepared("DELETE FROM shops WHERE id = 'second'").await.unwrap();
    assert_eq!(migrate_to_next(&sql, FINISH).await.unwrap(), ["9001_index"]);
    assert_eq!(count(&sql, VALID_INDEXES).await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_new_database_gets_its_indexes_at_once() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let sql = backing.sql().await;

    migrate_to_next(&sql, Goal::Add).await.unwrap();

    assert_eq!(count(&sql, VALID_INDEXES).await, 1);
}
