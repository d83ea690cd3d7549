use chrono::Days;
use serde_json::json;
use testkit::app::{Tier, id_of};
use testkit::{eventually, on_both_tiers};

use super::sign_in::{PHONE, signed_in, start_with_gateway};
use super::{check_in, checked_in_on, each, put, set_rewards, zone_at_noon};
use crate::count;

on_both_tiers!(follows_likes_and_check_ins_are_merged_exported_and_erased);

async fn follows_likes_and_check_ins_are_merged_exported_and_erased(tier: Tier) {
    let ((app, anonymous, gateway), (zone, today)) = (start_with_gateway(tier, &[]).await, zone_at_noon());
    let (discovery, page, sql) = (app.discovery(), signed_in(&anonymous, &gateway).await, app.backing.sql().await);
    let (shared, own) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    set_rewards(&app, &zone, &[(1, &shared)]).await.is(200);
    for (shop, template, customers) in [("a", &shared, &["guest", PHONE, "other"][..]), ("b", &own, &["guest"])] {
        app.shop(shop).await;
        for customer in customers {
            put(&discovery, customer, &format!("follows/{shop}")).await.is(204);
            put(&discovery, customer, &format!("likes/{template}")).await.is(204);
        }
    }
    let coupon = &check_in(&discovery, "guest").await.is(200)["coupon"];
    checked_in_on(&app, PHONE, [today - Days::new(1)]).await;

    app.admin.post("/admin/v1/customers/guest/merge", json!({"into": PHONE})).await.is(200);

    let data = app.admin.get(&format!("/admin/v1/customers/{PHONE}")).await.is(200);
    assert_eq!(each(data["follows"].as_array().unwrap(), "shop_id"), ["b", "a"]);
    assert_eq!(each(data["likes"].as_array().unwrap(), "template_id"), [own.as_str(), &shared]);
    assert_eq!(data["check_ins"], json!([today, today - Days::new(1)]));
    let repeat = check_in(&page, PHONE).await.is(200);
    assert_eq!([&repeat["streak"], &repeat["coupon"]["id"]], [&json!(2), &coupon["id"]]);
    assert_eq!(count(&sql, "SELECT CAST(sum(likes) AS bigint) FROM like_counts").await, 3);
    app.verify().await;

    let erasure = id_of(&app.admin.act(&format!("/admin/v1/customers/{PHONE}/erase")).await.is(202));
    check_in(&page, PHONE).await.is_problem(401, "unauthenticated");
    let erasure = format!("/admin/v1/erasures/{erasure}");
    eventually("the erasure", async || app.admin.get(&erasure).await.is(200)["status"] == "completed").await;

    for table in ["follows", "likes", "check_ins", "given_rewards", "customer_sessions"] {
        assert_eq!(
            count(&sql, &format!("SELECT count(*) FROM {table} WHERE customer_id <> 'other'")).await,
            0,
            "{table}"
        );
    }
    assert_eq!(count(&sql, "SELECT count(*) FROM sign_in_texts WHERE phone || address <> ''").await, 0);
    assert_eq!(count(&sql, "SELECT CAST(sum(likes) AS bigint) FROM like_counts").await, 1);
    app.verify().await;
}
