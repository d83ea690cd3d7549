//! Grants that other systems send through Kafka, and the dead letters that bad ones become.

use serde_json::{Value, json};
use testkit::app::{App, Tier, id_of};
use testkit::eventually;

use crate::count;
use crate::distributions::file_of;
use crate::events_cluster::of_type;

pub fn grant(id: &str, template: &str, customer: &str) -> String {
    json!({"id": id, "template_id": template, "customer_id": customer}).to_string()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_grant_counts_once_for_good_and_its_refusal_is_an_event() {
    let app = App::start(Tier::Cluster).await;
    let (grants, events) = (app.backing.topic("grants.v1").await, app.backing.topic("events.v1").await);
    let id = app.admin.template(json!({"stock": 300, "per_customer_limit": null})).await;
    let all = || (0..301).map(|n| grant(&format!("g{n}"), &id, &format!("c{n}")));

    grants.send("k", all().flat_map(|grant| [grant.clone(), grant])).await;
    events.await_records(1, of_type("grant.refused")).await;
    grants.send("k", all()).await;

    let refusals = events.await_records(2, of_type("grant.refused")).await;
    let expected = json!({"id": "g300", "template_id": id, "customer_id": "c300", "reason": "sold_out", "version": 1});
    assert!(refusals.iter().all(|event| event.key == "g300"
        && event.json()["data"] == expected
        && event.json()["id"] == refusals[0].json()["id"]));
    let coupon = app.engine.wallet("c7").await.remove(0);
    assert_eq!(coupon["grant_id"], "g7");

    app.admin.revoke(&id_of(&coupon)).await.is(200);
    let other = app.admin.template(json!({})).await;
    grants.send("k", [grant("g7", &id, "c7"), grant("last", &id, "last"), grant("g7", &other, "c7")]).await;
    eventually("the later grants", async || {
        app.engine.wallet("c7").await.len() + app.engine.wallet("last").await.len() == 3
    })
    .await;
    assert_eq!(app.admin.list(&format!("/admin/v1/coupons?customer_id=c7&template_id={id}")).await.len(), 1);
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn grants_for_a_paused_template_wait_in_order_and_hold_up_no_others() {
    let app = App::start(Tier::Cluster).await;
    let (paused, other) = (app.admin.template(json!({"stock": 1})).await, app.admin.template(json!({})).await);
    app.admin.change_template(&paused, "pause").await;
    let messages = [
        grant("z", &paused, "first"),
        grant("a", &paused, "second"),
        grant("z", &paused, "first"),
        grant("z", &other, "ann"),
    ];

    app.backing.topic("grants.v1").await.send("k", messages).await;

    eventually("the other grant", async || app.engine.wallet("ann").await.len() == 1).await;
    assert_eq!(app.admin.read_template(&paused).await["issued"], 0);
    app.admin.change_template(&paused, "resume").await;
    eventually("the first grant", async || app.engine.wallet("first").await.len() == 1).await;
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM waiting_grants").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn poison_goes_to_the_dead_letters_to_be_listed_and_replayed() {
    let mut app = App::start(Tier::Cluster).await;
    let (grants, letters) = (app.backing.topic("grants.v1").await, app.backing.topic("dead-letters.v1").await);
    let id = app.admin.template(json!({})).await;
    crate::redis_cluster::marks_are_swept(&app).await;
    let poison = ["{broken".to_owned(), grant("g", &id, "a\0b"), grant("g", &uuid::Uuid::new_v4().to_string(), "ann")];
    let list = async || -> Vec<Value> {
        app.backing
            .output(&["dead-letters", "list"])
            .await
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };

    grants.send("k", poison.iter().cloned().chain([grant("g", &id, "ann")])).await;
    app.backing.topic("distribution.v1").await.send("k", ["[]".to_owned()]).await;

    eventually("the good grant", async || app.engine.wallet("ann").await.len() == 1).await;
    letters.await_records(4, |_| true).await;
    assert_eq!(app.processes[2].template_loads().await, 0);
    let listed = list().await;
    for (payload, cause) in poison.iter().zip(["not JSON", "customer_id", "template_not_found"]) {
        let letter = listed.iter().find(|letter| letter["payload"] == *payload).unwrap();
        assert!(letter["reason"].as_str().unwrap().contains(cause) && letter["topic"] == grants.name, "{letter}");
    }
    app.admin.distribute(app.admin.upload(&id, file_of(1))).await;

    // While it runs, it may delete a letter at any time after that has been replayed.
    app.processes.pop().unwrap().terminate().await;
    assert_eq!(app.backing.output(&["dead-letters", "replay"]).await, "4 replayed\n");
    app.backing.output(&["dead-letters", "replay", listed[0]["position"].as_str().unwrap()]).await;
    let _distribution = app.backing.spawn("couponry-distribution").await;
    let again = eventually("the letters to return", async || Some(list().await).filter(|all| all.len() == 5)).await;
    assert!(again.iter().all(|new| listed.iter().all(|old| old["position"] != new["position"])));
    assert_eq!(app.backing.output(&["dead-letters", "discard"]).await, "5 discarded\n");
    let last = app.backing.command(&["dead-letters", "list"]).await;
    assert!(last.stdout.is_empty() && last.stderr.is_empty(), "{last:?}");
}
