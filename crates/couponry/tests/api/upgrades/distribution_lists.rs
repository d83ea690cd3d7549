//! Sending and revoking lists across the upgrade from 0.1.0, which knows nothing of customers who are in two.

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{Tier, id_of};
use testkit::{eventually, on_both_tiers};

use super::fleet::{Fleet, Version};
use super::{released_database, texts};
use crate::distribution_lists::send_partly;
use crate::distributions::file_of;

on_both_tiers!(the_spent_coupons_of_a_list_that_the_release_revoked_are_marked);

async fn the_spent_coupons_of_a_list_that_the_release_revoked_are_marked(tier: Tier) {
    let backing = released_database(tier).await;
    let sql = backing.sql().await;
    let as_released = "UPDATE distributions SET status = 'revoked' WHERE status = 'completed'; \
        UPDATE coupons SET status = 'redeemed' WHERE source = 'distribution' AND customer_id = 'cat'";
    sql.execute_unprepared(as_released).await.unwrap();

    backing.output(&["migrate", "--finish"]).await;

    assert_eq!(texts(&sql, "SELECT customer_id FROM coupons WHERE status_after_hold = 'revoked'").await, ["cat"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn what_a_released_worker_would_get_wrong_waits_for_the_finish_cluster() {
    let backing = released_database(Tier::Cluster).await;
    let fleet = Fleet::start(&backing, Version::Current).await;
    let admin = &fleet.admin;
    let (single, unlimited) =
        (admin.template(json!({})).await, admin.template(json!({"stock": null, "per_customer_limit": null})).await);
    let wrong = id_of(&admin.distribute(admin.upload(&single, file_of(2))).await);
    admin.distribute(admin.upload(&single, file_of(1))).await;
    send_partly(admin, &unlimited, file_of(48_000)).await;
    let revoke = || admin.act(&format!("/admin/v1/distributions/{wrong}/revoke"));
    let send_the_rest = || admin.upload(&unlimited, file_of(48_000));

    revoke().await.is_problem(409, "upgrade_unfinished");
    send_the_rest().await.is_problem(409, "upgrade_unfinished");

    backing.output(&["migrate", "--finish", "--force"]).await;
    eventually("the finish to be noticed", async || revoke().await.status == 202).await;
    send_the_rest().await.is(202);
}
