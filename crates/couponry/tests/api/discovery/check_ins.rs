use chrono::Days;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::Tier;
use testkit::on_both_tiers;

use super::{check_in, checked_in_on, each, set_rewards, start, zone_at_noon};
use crate::send_all;

on_both_tiers!(
    a_streak_brings_its_reward_once_and_a_repeat_gets_the_same_reply,
    a_check_in_counts_when_its_reward_is_refused_and_not_when_it_fails,
);

async fn a_streak_brings_its_reward_once_and_a_repeat_gets_the_same_reply(tier: Tier) {
    let ((app, discovery), (zone, today)) = (start(tier).await, zone_at_noon());
    let reward = app.admin.template(json!({"claimable": false, "per_customer_limit": null})).await;
    set_rewards(&app, &zone, &[(41, &reward), (1, &reward)]).await.is(200);
    checked_in_on(&app, "ann", (1..=40).chain(50..100).map(|ago| today - Days::new(ago))).await;
    assert_eq!(discovery.get("/v1/customers/ann/check-ins").await.is(200)["streak"], 40);

    let replies = send_all((0..10).map(|_| check_in(&discovery, "ann")), 10).await;

    let (first, wallet) = (replies[0].is(200), app.engine.wallet("ann").await);
    assert_eq!([&first["day"], &first["streak"], &first["longest_streak"]], [&json!(today), &json!(41), &json!(50)]);
    assert_eq!(each(&wallet, "id"), [&first["coupon"]["id"]]);
    app.admin.revoke(first["coupon"]["id"].as_str().unwrap()).await.is(200);
    assert!(replies.iter().chain([&check_in(&discovery, "ann").await]).all(|reply| reply.text == replies[0].text));
    let earlier = discovery
        .get("/v1/customers/ann/check-ins")
        .query("month", &(today - Days::new(32)).to_string()[..7])
        .await
        .is(200);
    assert_eq!(earlier["bitmap"].as_u64().unwrap().count_ones() as usize, earlier["days"].as_array().unwrap().len());
    assert!(earlier["days"].as_array().unwrap().contains(&json!(today - Days::new(32))));
    assert_eq!(each(earlier["rewards"].as_array().unwrap(), "is_given"), [true, false]);

    // Bob had the first reward in a streak that has since been broken.
    assert_eq!(check_in(&discovery, "bob").await.is(200)["coupon"]["customer_id"], "bob");
    let long_ago = "DELETE FROM check_ins WHERE customer_id = 'bob'; UPDATE given_rewards SET day = '2020-01-01'";
    app.backing.sql().await.execute_unprepared(long_ago).await.unwrap();
    assert_eq!(check_in(&discovery, "bob").await.is(200)["coupon"], Value::Null);
    app.verify().await;
}

async fn a_check_in_counts_when_its_reward_is_refused_and_not_when_it_fails(tier: Tier) {
    let ((app, discovery), (zone, _)) = (start(tier).await, zone_at_noon());
    let reward = app.admin.template(json!({"stock": 3})).await;
    set_rewards(&app, &zone, &[(1, &reward)]).await.is(200);
    let sql = app.backing.sql().await;
    let refuse_rewards = match tier {
        Tier::Cluster => "ALTER TABLE given_rewards ADD CHECK (customer_id <> 'ann')",
        Tier::Embedded => {
            "CREATE TRIGGER refuse BEFORE INSERT ON given_rewards WHEN NEW.customer_id = 'ann' BEGIN SELECT RAISE(ABORT, 'no'); END"
        }
    };
    sql.execute_unprepared(refuse_rewards).await.unwrap();

    check_in(&discovery, "ann").await.is(500);
    let replies = send_all((0..12).map(|number| check_in(&discovery, &number.to_string())), 12).await;

    assert_eq!(discovery.get("/v1/customers/ann/check-ins").await.is(200)["streak"], 0);
    assert!(app.engine.wallet("ann").await.is_empty() && replies.iter().all(|reply| reply.is(200)["streak"] == 1));
    assert_eq!(replies.iter().filter(|reply| !reply.json()["coupon"].is_null()).count(), 3);
    app.verify().await;
}

#[tokio::test]
async fn rewards_that_make_no_sense_are_refused_by_field() {
    let (app, discovery) = start(Tier::Embedded).await;
    let (plain, automatic) =
        (app.admin.template(json!({})).await, app.admin.template(json!({"automatic": true})).await);

    set_rewards(&app, "Berlin", &[]).await.is_invalid("time_zone");
    set_rewards(&app, "UTC", &[(0, &plain)]).await.is_invalid("rewards[0].streak");
    set_rewards(&app, "UTC", &[(3, &plain), (3, &plain)]).await.is_invalid("rewards[1].streak");
    for wrong in [automatic, uuid::Uuid::now_v7().to_string()] {
        set_rewards(&app, "UTC", &[(3, &wrong)]).await.is_invalid("rewards[0].template_id");
    }
    let misspelt = json!({"time_zone": "UTC", "rewards": [], "reward": []});
    app.admin.request("PUT", "/admin/v1/check-in-rewards").json(&misspelt).await.is(422);
    for month in ["2026-13", "2026-1", "2026-01-01"] {
        discovery.get("/v1/customers/ann/check-ins").query("month", month).await.is_invalid("month");
    }
    assert_eq!(app.admin.get("/admin/v1/check-in-rewards").await.is(200), json!({"time_zone": "UTC", "rewards": []}));
}
