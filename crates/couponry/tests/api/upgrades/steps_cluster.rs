//! The two steps of an upgrade of PostgreSQL: beside other transactions, beside each other, and after a crash.

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, DatabaseConnection, DatabaseTransaction, TransactionTrait};
use testkit::app::{Backing, Tier};
use testkit::eventually;

use super::{UP_TO_DATE, assert_refuses, released_database};
use crate::count;

/// Enough for three batches.
const MORE_TEMPLATES: &str = "INSERT INTO templates SELECT copy.* \
    FROM templates AS model, generate_series(1, 1200) AS number, \
    jsonb_populate_record(model, jsonb_build_object('id', md5(number::text))) AS copy \
    WHERE model.id = (SELECT id FROM templates WHERE issued = 0 LIMIT 1)";

const WITHOUT_TERMS: &str = "SELECT count(*) FROM templates WHERE terms IS NULL";

pub async fn keep_lock(sql: &DatabaseConnection, statement: &str) -> DatabaseTransaction {
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared(statement).await.unwrap();
    blocker
}

/// Waits until a statement with these words waits for a lock.
pub async fn until_blocked(sql: &DatabaseConnection, words: &str) {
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
async fn migrate_says_what_is_left_and_the_commands_work_meanwhile() {
    let backing = released_database(Tier::Cluster).await;
    assert_refuses(&backing, &["verify"], "run couponry migrate").await;

    let printed = backing.output(&["migrate"]).await;

    let (applied, left) = printed.split_once("run couponry migrate --finish").unwrap();
    assert!(
        applied.starts_with("Applied 0006_template_terms.\n") && left.contains("  upgrade_to_0.2.0\n"),
        "{printed}"
    );
    assert!(backing.output(&["migrate"]).await.starts_with("This version can run, but the upgrade is unfinished."));
    for command in ["verify", "new-operator-key", "revoke-tokens"] {
        backing.output(&[command]).await;
    }
    assert!(backing.output(&["migrate", "--finish"]).await.starts_with("Applied upgrade_to_0.2.0.\n"));
    assert_eq!(backing.output(&["migrate", "--finish"]).await, UP_TO_DATE);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_step_that_waits_for_a_long_transaction_lets_traffic_pass() {
    let backing = released_database(Tier::Cluster).await;
    let sql = backing.sql().await;

    for (arguments, statement) in [(&["migrate"][..], "ADD COLUMN"), (&["migrate", "--finish"], "ADD CONSTRAINT")] {
        let long_report = keep_lock(&sql, "SELECT count(*) FROM templates").await;
        let traffic = async {
            until_blocked(&sql, statement).await;
            // This queues behind the step, and would time out if the step kept its place.
            let write = keep_lock(&sql, "SET LOCAL lock_timeout = '20s'; UPDATE templates SET issued = issued").await;
            write.commit().await.unwrap();
            long_report.commit().await.unwrap();
        };
        tokio::join!(backing.output(arguments), traffic);
    }

    assert_eq!(backing.output(&["migrate"]).await, UP_TO_DATE);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_backfill_that_crashed_is_taken_up_by_several_processes_together() {
    let backing = released_database(Tier::Cluster).await;
    let sql = backing.sql().await;
    sql.execute_unprepared(MORE_TEMPLATES).await.unwrap();
    // No lock can be put on a row before the table is altered, so a trigger takes one when the last row is reached.
    let stop_at_last_row = "CREATE FUNCTION await_test() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN \
            IF NEW.id = (SELECT id FROM templates ORDER BY id DESC LIMIT 1) THEN PERFORM pg_advisory_xact_lock(7); END IF; \
            RETURN NEW; END $$; \
        CREATE TRIGGER await_test BEFORE UPDATE ON templates FOR EACH ROW EXECUTE FUNCTION await_test()";
    sql.execute_unprepared(stop_at_last_row).await.unwrap();
    let blocker = keep_lock(&sql, "SELECT pg_advisory_xact_lock(7)").await;

    crash_at(&backing, &["migrate"], until_blocked(&sql, "WITH batch")).await;

    assert_eq!(count(&sql, WITHOUT_TERMS).await, 204);
    assert_refuses(&backing, &["verify"], "run couponry migrate").await;
    blocker.rollback().await.unwrap();
    let printed = join_all([(); 3].map(|()| backing.output(&["migrate"]))).await.concat();
    assert_eq!(printed.matches("Applied 0007_fill_template_terms.").count(), 1, "{printed}");
    assert_eq!(count(&sql, WITHOUT_TERMS).await, 0);
    backing.output(&["verify"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_finish_that_crashed_leaves_a_working_database_and_can_be_run_again() {
    let backing = released_database(Tier::Cluster).await;
    let sql = backing.sql().await;
    backing.output(&["migrate"]).await;
    let blocker = keep_lock(&sql, "SELECT count(*) FROM templates").await;

    crash_at(&backing, &["migrate", "--finish"], until_blocked(&sql, "ADD CONSTRAINT")).await;

    blocker.rollback().await.unwrap();
    drop(backing.spawn("couponry-engine").await);
    assert!(backing.output(&["migrate"]).await.contains("which applies:\n  0008_require_template_terms\n"));
    let printed = backing.output(&["migrate", "--finish"]).await;
    assert!(
        printed.starts_with("Applied 0008_require_template_terms.\n") && printed.ends_with(UP_TO_DATE),
        "{printed}"
    );
    backing.output(&["verify"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_connection_with_no_name_stops_the_finish_unless_it_is_forced() {
    let backing = released_database(Tier::Cluster).await;
    let sql = backing.sql().await;
    let _current = backing.spawn("couponry-engine").await;
    let unnamed = keep_lock(&sql, "SET application_name = ''").await;

    assert_refuses(&backing, &["migrate", "--finish"], "1 connection(s)").await;
    assert_refuses(&backing, &["migrate", "--finish"], "add --force").await;

    assert_eq!(count(&sql, "SELECT count(*) FROM seaql_migrations").await, 5);
    assert!(backing.output(&["migrate", "--finish", "--force"]).await.ends_with(UP_TO_DATE));
    unnamed.rollback().await.unwrap();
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
