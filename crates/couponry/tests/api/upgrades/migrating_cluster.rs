//! An upgrade of PostgreSQL: beside other transactions, beside other upgrades, and after a crash.

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, DatabaseConnection, DatabaseTransaction, TransactionTrait};
use testkit::app::{Backing, Tier};
use testkit::eventually;

use super::{UP_TO_DATE, assert_refuses, database_of};
use crate::count;

/// Enough for three batches.
const MORE_TEMPLATES: &str = "INSERT INTO templates SELECT copy.* \
    FROM templates AS model, generate_series(1, 1200) AS number, \
    jsonb_populate_record(model, jsonb_build_object('id', md5(number::text))) AS copy \
    WHERE model.id = (SELECT id FROM templates WHERE issued = 0 LIMIT 1)";

async fn keep_lock(sql: &DatabaseConnection, statement: &str) -> DatabaseTransaction {
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared(statement).await.unwrap();
    blocker
}

/// Waits until a statement with these words waits for a lock.
async fn until_blocked(sql: &DatabaseConnection, words: &str) {
    let waiting = format!(
        "SELECT count(*) FROM pg_stat_activity \
         WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%{words}%'"
    );
    eventually(&format!("{words} to wait"), async || count(sql, &waiting).await > 0).await;
}

/// Runs `couponry`, and kills it once `moment` has come.
async fn crash_at(backing: &Backing, arguments: &[&str], moment: impl Future<Output = ()>) {
    tokio::select! {
        output = backing.command(arguments) => panic!("it ended too soon: {output:?}"),
        () = moment => {}
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_upgrade_that_waits_for_a_long_transaction_lets_other_clients_pass() {
    let backing = database_of("0.1.0", Tier::Cluster).await;
    let sql = backing.sql().await;
    let long_report = keep_lock(&sql, "SELECT count(*) FROM templates").await;
    let other_client = async {
        until_blocked(&sql, "ADD COLUMN").await;
        // This queues behind the step, and would time out if the step kept its place.
        let write = keep_lock(&sql, "SET LOCAL lock_timeout = '20s'; UPDATE templates SET issued = issued").await;
        write.commit().await.unwrap();
        long_report.commit().await.unwrap();
    };

    tokio::join!(backing.output(&["migrate"]), other_client);

    assert_eq!(backing.output(&["migrate"]).await, UP_TO_DATE);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_upgrade_that_crashed_changes_nothing_and_is_done_once_by_several_processes_together() {
    let backing = database_of("0.1.0", Tier::Cluster).await;
    let sql = backing.sql().await;
    sql.execute_unprepared(MORE_TEMPLATES).await.unwrap();
    let before = backing.shell(super::DUMP).await;
    // One of the last steps needs it.
    let blocker = keep_lock(&sql, "LOCK refunds IN ROW EXCLUSIVE MODE").await;

    crash_at(&backing, &["migrate"], until_blocked(&sql, "refunds_by_time")).await;

    blocker.rollback().await.unwrap();
    assert!(backing.shell(super::DUMP).await == before, "the database has changed");
    assert_refuses(&backing, &["verify"], "run couponry migrate").await;
    let printed = join_all([(); 3].map(|()| backing.output(&["migrate"]))).await.concat();
    assert_eq!(printed.matches("Applied 0007_fill_template_terms.").count(), 1, "{printed}");
    assert_eq!(
        count(&sql, "SELECT count(*) FROM templates WHERE terms LIKE '{%'").await,
        count(&sql, "SELECT count(*) FROM templates").await
    );
    backing.output(&["verify"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_urls_own_application_name_is_kept() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let url = format!("{}?application_name=till", backing.get("DATABASE__URL"));

    let _engine = backing.spawn_with("couponry-engine", &[("DATABASE__URL", &url)]).await;

    let named =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'till'";
    assert!(count(&backing.sql().await, named).await > 0);
}
