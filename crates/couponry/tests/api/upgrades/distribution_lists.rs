//! Version 0.1.0 revoked a list without marking its spent coupons.

use sea_orm::ConnectionTrait;
use testkit::app::Tier;
use testkit::on_both_tiers;

use super::{database_of, texts};

on_both_tiers!(the_spent_coupons_of_a_list_that_the_release_revoked_are_marked);

async fn the_spent_coupons_of_a_list_that_the_release_revoked_are_marked(tier: Tier) {
    let backing = database_of("0.1.0", tier).await;
    let sql = backing.sql().await;
    let as_released = "UPDATE distributions SET status = 'revoked' WHERE status = 'completed'; \
        UPDATE coupons SET status = 'redeemed' WHERE source = 'distribution' AND customer_id = 'cat'";
    sql.execute_unprepared(as_released).await.unwrap();
    sql.close().await.unwrap();

    backing.output(&["migrate"]).await;

    let sql = backing.sql().await;
    assert_eq!(texts(&sql, "SELECT customer_id FROM coupons WHERE status_after_hold = 'revoked'").await, ["cat"]);
}
