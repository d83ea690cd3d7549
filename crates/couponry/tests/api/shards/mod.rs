//! `couponry shard`. The tests here need no Citus: they fail when a migration adds what could not be spread over workers.

mod on_citus;

use sea_orm::ConnectionTrait;
use testkit::app::{Backing, Tier};

const NO_CITUS: &str = "this database lacks the extension citus; run CREATE EXTENSION citus on every node";
const UNKNOWN: &str = "They are unknown to this version: ";

async fn migrated() -> Backing {
    let backing = Backing::without_tables(Tier::Cluster).await;
    backing.output(&["migrate"]).await;
    backing
}

/// What the command says before it refuses, and the obstacles that it then lists.
async fn refusal(backing: &Backing) -> (String, Vec<String>) {
    let output = backing.command(&["shard", "--yes"]).await;
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(!output.status.success(), "{printed}");
    let (plan, obstacles) = printed.split_once("must be put right first:\n").expect(&printed);
    (plan.to_owned(), obstacles.lines().map(|line| line.trim().to_owned()).collect())
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn every_table_and_key_has_a_place_in_crates_store_src_shards_placement() {
    let (plan, obstacles) = refusal(&migrated().await).await;

    assert_eq!(obstacles, [NO_CITUS]);
    assert!(plan.contains("coupons               by customer_id") && !plan.contains(UNKNOWN), "{plan}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_table_or_key_that_has_no_place_is_named() {
    let backing = migrated().await;
    let changes = "CREATE TABLE coupon_notes (coupon_id uuid CONSTRAINT to_coupon REFERENCES coupons);
        CREATE UNIQUE INDEX with_customer ON coupons (source_id, customer_id);
        CREATE UNIQUE INDEX without_customer ON coupons (source_id) INCLUDE (customer_id);
        ALTER TABLE likes ADD CONSTRAINT to_template FOREIGN KEY (template_id) REFERENCES templates;
        ALTER TABLE ledger_entries ADD CONSTRAINT to_order FOREIGN KEY (redemption_id) REFERENCES redemptions;
        ALTER TABLE ledger_entries ADD CONSTRAINT to_other FOREIGN KEY (coupon_id) REFERENCES redemptions";
    backing.sql().await.execute_unprepared(changes).await.unwrap();

    let (plan, obstacles) = refusal(&backing).await;

    assert!(plan.contains(&format!("{UNKNOWN}coupon_notes.")), "{plan}");
    let expected = [
        "the foreign key to_coupon from coupon_notes to coupons would cross servers",
        "the foreign key to_other from ledger_entries to redemptions would cross servers",
        "the foreign key to_template from likes to templates would cross servers",
        "the unique key without_customer of coupons lacks customer_id",
        NO_CITUS,
    ];
    assert_eq!(obstacles, expected);
}

#[tokio::test]
async fn sqlite_is_told_to_move_first() {
    let backing = Backing::new(Tier::Embedded).await;
    backing.output(&["migrate"]).await;

    crate::upgrades::assert_refuses(&backing, &["shard"], "couponry move").await;
}
