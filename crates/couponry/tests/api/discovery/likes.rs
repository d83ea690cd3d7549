use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::Tier;
use testkit::{eventually, on_both_tiers};

use super::{another_process, delete, each, ids, put, start};
use crate::{count_status, send_all};

on_both_tiers!(
    a_customer_counts_once_however_they_race,
    offers_are_ranked_by_likes_and_their_likes_listed_earliest_first
);

async fn a_customer_counts_once_however_they_race(tier: Tier) {
    let (app, first) = start(tier).await;
    let ((_process, second), id) = (another_process(&app).await, app.admin.template(json!({})).await);
    let like = format!("likes/{id}");

    let requests = (0..400).map(|number| {
        let (process, customer) = ([&first, &second][number % 2], number / 8);
        let send = if customer >= 30 && number % 3 == 0 { delete } else { put };
        send(process, &customer.to_string(), &like)
    });
    assert_eq!(count_status(&send_all(requests, 64).await, 204), 400);
    send_all((30..50).map(|customer| delete(&second, &customer.to_string(), &like)), 20).await;

    assert_eq!(first.list(&format!("/v1/templates/{id}/likes?limit=7")).await.len(), 30);
    eventually("the count", async || second.get("/v1/popular").await.is(200)["data"][0]["likes"] == 30).await;
    app.verify().await;
    app.backing.sql().await.execute_unprepared("UPDATE like_counts SET likes = 31").await.unwrap();
    assert!(!app.backing.command(&["verify"]).await.status.success());
}

async fn offers_are_ranked_by_likes_and_their_likes_listed_earliest_first(tier: Tier) {
    let (app, discovery) = start(tier).await;
    app.shop("acme").await;
    let (of_acme, private) = (json!({"shop_id": "acme"}), json!({"claimable": false}));
    let mut templates = Vec::new();
    for (terms, likes) in [(&of_acme, 1), (&json!({}), 3), (&of_acme, 1), (&private, 4), (&of_acme, 4), (&of_acme, 0)] {
        let id = app.admin.template(terms.clone()).await;
        for customer in ["dee", "bob", "cy", "ann"].into_iter().take(likes).chain(["dee"].into_iter().take(likes)) {
            put(&discovery, customer, &format!("likes/{id}")).await.is(204);
        }
        templates.push(id);
    }
    let ended = &templates[4];
    app.admin.change_template(ended, "end").await;

    let ranked = eventually("the ranking", async || {
        Some(discovery.anonymous().list("/v1/popular?limit=1").await).filter(|ranked| ranked.len() == 3)
    })
    .await;
    assert_eq!(ids(&ranked), [1, 2, 0].map(|place| templates[place].clone()));
    assert_eq!(each(&ranked, "likes"), [3, 1, 1]);
    assert_eq!(ids(&discovery.list("/v1/popular?shop_id=acme").await), ids(&ranked[1..]));
    let likes = discovery.list(&format!("/v1/templates/{}/likes?limit=2", templates[1])).await;
    assert_eq!(each(&likes, "customer_id"), ["dee", "bob", "cy"]);
    assert_eq!(discovery.list(&format!("/v1/customers/bob/likes?template_id={ended}")).await.len(), 1);
    // The ranking learns of an end from SQL, but a like from the cache, which may trail it.
    eventually("the cache to know", async || discovery.get(&format!("/v1/offers/{ended}")).await.status == 410).await;
    put(&discovery, "eve", &format!("likes/{ended}")).await.is_problem(409, "template_ended");
    delete(&discovery, "bob", &format!("likes/{ended}")).await.is(204);
    put(&discovery, "eve", "likes/nothing").await.is_problem(404, "template_not_found");
}
