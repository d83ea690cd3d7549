//! A process that is left running while a later version migrates its database.

use migrations::{Kind, Migrator, STEPS, Step};
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Tier, template_body};
use testkit::eventually;

use super::{assert_refuses, database_of, texts};
use crate::count;

const REFUSAL: &str = "a later version of Couponry has migrated this database";

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn postgres_refuses_a_session_of_version_0_2_0_every_write_and_other_clients_none() {
    let backing = database_of("0.2.0", Tier::Cluster).await;
    let sql = backing.sql().await;
    let write = async |settings: &str, table: &str| {
        let txn = sql.begin().await.unwrap();
        txn.execute_unprepared(&format!("{settings}; DELETE FROM {table} WHERE false")).await
    };
    let as_version_0_2_0 = "SET LOCAL enable_seqscan = off";
    write(as_version_0_2_0, "coupons").await.unwrap();

    backing.output(&["migrate"]).await;

    let tables = texts(&sql, "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()").await;
    assert!(tables.len() > 40, "{tables:?}");
    for table in &tables {
        let refusal = write(as_version_0_2_0, table).await.expect_err(table).to_string();
        assert!(refusal.contains(REFUSAL), "{table}: {refusal}");
        write("", table).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_process_writes_nothing_to_a_later_versions_schema_and_stops_serving() {
    let mut app = App::start(Tier::Cluster).await;
    let (id, db) = (app.admin.template(json!({})).await, &app.backing.sql().await);
    let sql = Some("ALTER TABLE shops ADD COLUMN tag text");
    let steps = &[STEPS, &[Step { name: "9000_tag", kind: Kind::Statements, postgres: sql, sqlite: sql }]].concat();
    let guarded_tables = &["templates", "outbox"];

    Migrator { db, steps, lock_key: 1, guarded_tables, unix_seconds: 0 }.migrate().await.unwrap();

    assert_eq!(app.engine.claim(&id, "ann").await.status, 503);
    assert_eq!(app.admin.post("/admin/v1/templates", template_body(json!({}))).await.status, 503);
    assert_eq!(count(db, "SELECT count(*) FROM coupons").await + count(db, "SELECT count(*) FROM templates").await, 1);
    for process in app.processes.iter_mut().filter(|it| it.url("admin").or(it.url("engine")).is_some()) {
        eventually("the process to stop", async || !process.is_running()).await;
        assert!(process.log().contains("a later version has applied 9000_tag"), "{}", process.log());
    }
}

#[tokio::test]
async fn sqlite_is_not_migrated_while_another_process_has_it_open() {
    let backing = database_of("0.2.0", Tier::Embedded).await;
    let earlier_process = backing.sql().await;
    // Every version has begun with this, and holds a lock on the file from then on.
    earlier_process.execute_unprepared("PRAGMA journal_mode = WAL; SELECT * FROM shops").await.unwrap();
    let steps_done = "SELECT count(*) FROM seaql_migrations";
    let before = count(&earlier_process, steps_done).await;

    assert_refuses(&backing, &["migrate"], "another program has the SQLite database open").await;

    assert_eq!(count(&earlier_process, steps_done).await, before);
    earlier_process.close().await.unwrap();
    assert!(backing.output(&["migrate"]).await.starts_with("Applied"));
}
