use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{Tier, from_now};
use testkit::{eventually, on_both_tiers};

use super::{delete, each, ids, put, start};
use crate::{count_status, send_all};

on_both_tiers!(
    follows_are_listed_and_only_a_backend_sees_those_that_are_shared,
    a_feed_shows_each_public_offer_once_while_new_ones_arrive,
    racing_follows_stop_at_five_thousand,
);

async fn follows_are_listed_and_only_a_backend_sees_those_that_are_shared(tier: Tier) {
    let (app, discovery) = start(tier).await;
    for shop in ["a/b", "c", "d"] {
        app.shop(shop).await;
    }
    let ann = discovery.with_key(&crate::browsers::token(&app, "ann").await);
    for (caller, customer, shop) in
        [(&ann, "ann", "a%2Fb"), (&ann, "ann", "c"), (&ann, "ann", "c"), (&ann, "ann", "d"), (&discovery, "bob", "c")]
    {
        put(caller, customer, &format!("follows/{shop}")).await.is(204);
    }
    for _ in 0..2 {
        delete(&ann, "ann", "follows/d").await.is(204);
    }

    assert_eq!(each(&ann.list("/v1/customers/ann/follows?limit=1").await, "shop_id"), ["c", "a/b"]);
    assert_eq!(each(&discovery.list("/v1/customers/ann/follows?shared_with=bob").await, "shop_name"), ["c"]);
    ann.get("/v1/customers/ann/follows?shared_with=bob").await.is_problem(403, "forbidden");
    put(&ann, "bob", "follows/d").await.is_problem(403, "forbidden");
    for unknown in ["nobody", "%00"] {
        put(&ann, "ann", &format!("follows/{unknown}")).await.is_problem(404, "shop_not_found");
    }
}

async fn a_feed_shows_each_public_offer_once_while_new_ones_arrive(tier: Tier) {
    const FEED: &str = "/v1/customers/ann/feed";
    let (app, discovery) = start(tier).await;
    for shop in ["a", "b", "empty", "unfollowed"] {
        app.shop(shop).await;
    }
    let mut expected = Vec::new();
    for (shop, starts_in) in [("a", 0), ("b", 3600), ("b", 0), ("a", 0), ("a", 0)] {
        expected.insert(0, app.admin.template(json!({"shop_id": shop, "starts_at": from_now(starts_in)})).await);
    }
    for hidden in [json!({}), json!({"shop_id": "unfollowed"}), json!({"shop_id": "a", "claimable": false})] {
        app.admin.template(hidden).await;
    }
    for action in ["pause", "end"] {
        app.admin.change_template(&app.admin.template(json!({"shop_id": "b"})).await, action).await;
    }
    assert!(discovery.list(FEED).await.is_empty());
    for shop in ["a", "b", "empty"] {
        put(&discovery, "ann", &format!("follows/{shop}")).await.is(204);
    }

    let (mut seen, mut request) = (Vec::new(), discovery.get(FEED));
    loop {
        let page = request.query("limit", "2").await.is(200);
        seen.extend(ids(page["data"].as_array().unwrap()));
        let arrival = app.admin.template(json!({"shop_id": "empty"})).await;
        eventually("the arrival", async || discovery.get(FEED).await.is(200)["data"][0]["id"] == arrival).await;
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        request = discovery.get(FEED).query("cursor", cursor);
    }

    assert_eq!(seen, expected);
    assert_eq!(discovery.anonymous().list("/v1/shops/b/offers").await.len(), 2);
}

async fn racing_follows_stop_at_five_thousand(tier: Tier) {
    let (app, discovery) = start(tier).await;
    let sql = app.backing.sql().await;
    let uuid = if tier == Tier::Cluster { "gen_random_uuid()" } else { "randomblob(16)" };
    let many = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5020)
         INSERT INTO shops SELECT 's' || n, {uuid}, 'Shop', '2026-01-01T00:00:00+00:00' FROM numbers;
         INSERT INTO follows SELECT 'ann', id, position, created_at FROM shops WHERE CAST(substr(id, 2) AS integer) > 23"
    );
    sql.execute_unprepared(&many).await.unwrap();

    let replies = send_all((1..=20).map(|number| put(&discovery, "ann", &format!("follows/s{number}"))), 20).await;

    assert_eq!((count_status(&replies, 204), count_status(&replies, 409)), (3, 17));
    put(&discovery, "ann", "follows/s21").await.is_problem(409, "too_many_follows");
    put(&discovery, "ann", "follows/s5000").await.is(204);
    let offer = app.admin.template(json!({"shop_id": "s5000"})).await;
    assert_eq!(ids(&discovery.list("/v1/customers/ann/feed").await), [offer]);
    put(&discovery, "guest", "follows/s22").await.is(204);
    app.admin.post("/admin/v1/customers/guest/merge", json!({"into": "ann"})).await.is(200);
    assert_eq!(crate::count(&sql, "SELECT count(*) FROM follows").await, 5000);
}
