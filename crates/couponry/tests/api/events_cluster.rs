//! The events that other systems read.

use std::collections::{BTreeSet, HashSet};

use chrono::TimeDelta;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{Answer, App, LOCAL_RECEIVERS, MOVABLE_CLOCK, Record, Tier, WebhookReceiver, from_now, id_of};
use testkit::eventually;

use crate::contracts::{read_contract, validator};
use crate::distributions::file_of;
use crate::grants_cluster::grant;

pub fn of_type(name: &'static str) -> impl Fn(&Record) -> bool {
    move |record| record.json()["type"] == format!("couponry.{name}")
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn events_are_cloud_events_with_the_apis_data() {
    let app = App::start(Tier::Cluster).await;
    let created = app.admin.post("/admin/v1/templates", testkit::app::template_body(json!({}))).await.is(201);
    let done = app.admin.distribute(app.admin.upload(&id_of(&created), file_of(1))).await;
    let mut coupon = app.admin.list("/admin/v1/coupons").await.remove(0);
    for only_in_a_search in ["held_by", "revoked_at", "revoked_because"] {
        coupon.as_object_mut().unwrap().remove(only_in_a_search).unwrap();
    }
    let order = app.engine.buy("A", "c1", json!({"coupon_ids": [coupon["id"]]})).await;
    let refund = app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    let revoked = app.admin.revoke(&id_of(&coupon)).await.is(200);
    (coupon["template_name"], coupon["source_id"]) = (json!("Spring"), done["id"].clone());
    coupon["sentence"] = json!("5.00\u{a0}EUR off at every shop. A customer may have 1.");
    let events = app.backing.topic("events.v1").await;

    for (name, data) in [
        ("template.created", created),
        ("coupon.issued", coupon),
        ("distribution.completed", done),
        ("redemption.confirmed", order),
        ("refund.created", refund),
        ("coupon.revoked", revoked),
    ] {
        let record = events.await_records(1, of_type(name)).await.remove(0);
        let event = record.json();
        assert_eq!(
            (&event["data"], &event["subject"], &event["specversion"]),
            (&data, &data["id"], &json!("1.0")),
            "{name}"
        );
        assert_eq!((record.key, &*record.headers["content-type"]), (id_of(&data), "application/cloudevents+json"));
        assert!(data["version"].is_i64() && event["id"].is_string() && event["source"].is_string());
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn no_event_is_lost_to_a_small_topic_or_held_up_by_an_unreadable_one() {
    let mut app = App::start(Tier::Cluster).await;
    let (events, letters) = (app.backing.topic("events.v1").await, app.backing.topic("dead-letters.v1").await);
    events.limit_size(2000).await;
    app.processes.pop();
    let columns = "INSERT INTO outbox (payload, available_at, created_at)";
    app.backing.sql().await.execute_unprepared(&format!("{columns} VALUES ('?', now(), now())")).await.unwrap();
    let noise: String = (0..100).map(|_| uuid::Uuid::new_v4().to_string()).collect();
    let id = app.admin.template(json!({"stock": null, "metadata": {"noise": noise}})).await;
    app.processes.push(app.backing.spawn("couponry-distribution").await);

    app.admin.distribute(app.admin.upload(&id, file_of(200))).await;

    let issued = async || {
        events.read().await.into_iter().filter(of_type("coupon.issued")).map(|event| event.key).collect::<HashSet<_>>()
    };
    eventually("every coupon's event", async || issued().await.len() == 200).await;
    let too_large = letters.await_records(2, |_| true).await;
    assert!(too_large.iter().all(|letter| letter.json()["data"]["metadata"]["noise"] == noise));
    events.limit_size(100_000).await;
    eventually("the replay", async || app.backing.command(&["dead-letters", "replay"]).await.status.success()).await;
    events.await_records(1, of_type("template.created")).await;
}

async fn cause_every_event(app: &App) {
    let (admin, engine) = (&app.admin, &app.engine);
    let id = admin.template(json!({"budget": 100_000})).await;
    let path = format!("/admin/v1/templates/{id}");
    admin.request("PATCH", &path).json(&json!({"name": "Summer"})).await.is(200);
    for limit in ["stock", "budget"] {
        admin.post(&format!("{path}/{limit}"), json!({"add": 1})).await.is(200);
    }

    admin.create_code(&id, "SUMMER").await.is(201);
    let order = engine.buy("bought", "ann", json!({"codes": ["SUMMER"]})).await;
    engine.amend(&order, json!({"amendment_id": "1", "cart": order["cart"]})).await.is(201);
    engine.refund(&order, json!({"refund_id": "1"})).await.is(201);
    let draft = async || format!("/admin/v1/templates/{}", admin.template(json!({"draft": true})).await);
    let (wanted, unwanted) = (draft().await, draft().await);
    admin.request("PUT", &wanted).json(&testkit::app::template_body(json!({}))).await.is(200);
    for action in ["request-approval", "publish"] {
        admin.act(&format!("{wanted}/{action}")).await.is(200);
    }
    admin.request("DELETE", &unwanted).await.is(204);
    engine.hold("lapsed", "bob", json!({"codes": ["SUMMER"], "hold_seconds": 60})).await.is(201);
    engine.hold("changed", "cat", json!({"codes": ["SUMMER"]})).await.is(201);
    engine.release(&engine.hold("changed", "dan", json!({"codes": ["SUMMER"]})).await.is(201)).await.is(200);

    admin
        .request("PATCH", &path)
        .json(&json!({"ends_at": "3000-01-01T00:00:00Z", "extend_coupons": true}))
        .await
        .is(200);
    let sale = admin.template(json!({"automatic": true})).await;
    engine
        .refund(&engine.buy("sale", "guest", json!({"template_ids": [sale]})).await, json!({"refund_id": "1"}))
        .await
        .is(201);
    admin.post("/admin/v1/customers/guest/merge", json!({"into": "ann"})).await.is(200);
    admin.post(&format!("{path}/codes"), json!({"code": "ONCE", "max_uses": 1})).await.is(201);
    engine
        .refund(&engine.buy("once", "fay", json!({"codes": ["ONCE"]})).await, json!({"refund_id": "1"}))
        .await
        .is(201);
    engine.claim_code("ONCE", "gil").await.is(201);

    let automation =
        json!({"name": "x", "template_id": admin.template(json!({"stock": 1})).await, "trigger": {"type": "order"}});
    let automation =
        format!("/admin/v1/automations/{}", id_of(&admin.post("/admin/v1/automations", automation).await.is(201)));
    let rewarded = engine.buy("rewarded", "jo", json!({})).await;
    engine.buy("too late", "kim", json!({})).await;
    admin.await_events("type=reward.refused", 1).await;
    engine.refund(&rewarded, json!({"refund_id": "1"})).await.is(201);
    admin.await_events("type=reward.cancelled", 1).await;
    for action in ["pause", "resume", "end"] {
        admin.act(&format!("{automation}/{action}")).await.is(200);
    }
    admin
        .act(&format!("/admin/v1/codes/{}/disable", id_of(&admin.create_code(&id, "LEAKED").await.is(201))))
        .await
        .is(200);
    admin.post(&format!("{path}/codes"), json!({"count": 1})).await.is(202);
    let batch = admin.post(&format!("{path}/codes"), json!({"count": 1_000_000})).await.is(202);
    admin.act(&format!("/admin/v1/code-batches/{}/cancel", id_of(&batch))).await.is(200);
    admin.act(&format!("{path}/code-imports")).body("code\nIMPORTED\n").await.is(202);

    let scarce = admin.template(json!({"stock": 10})).await;
    for customer in 0..9 {
        engine.coupon(&scarce, &customer.to_string()).await;
    }
    let gone = WebhookReceiver::start();
    gone.answer(|_| Answer::status(410));
    admin.post("/admin/v1/webhooks", json!({"url": gone.url})).await.is(201);

    let brief = json!({"stock": 2, "budget": 500, "ends_at": from_now(300), "remind_before_seconds": 150});
    let brief = admin.template(brief).await;
    engine.coupon(&brief, "ida").await;
    engine.buy("all", "hal", json!({"coupon_ids": [engine.coupon(&brief, "hal").await]})).await;
    app.advance_clock(TimeDelta::seconds(150));
    admin.await_events("type=coupon.expiring", 1).await;
    admin.await_events("type=webhook.disabled", 1).await;
    app.advance_clock(TimeDelta::seconds(150));

    let act = async |file: &Value, action: &str| {
        admin.act(&format!("/admin/v1/distributions/{}/{action}", id_of(file))).await.is(202)
    };
    let revoked = act(&admin.distribute(admin.upload(&id, file_of(1))).await, "revoke").await;
    admin.distribution_once(&id_of(&revoked), "revoked").await;
    let damaged = admin.distribute(admin.upload(&id, file_of(2)).query("dry_run", "true")).await;
    app.backing.sql().await.execute_unprepared("UPDATE distribution_chunks SET content = '?'").await.unwrap();
    admin.distribution_once(&id_of(&act(&damaged, "start").await), "failed").await;
    admin.change_template(&id, "pause").await;
    act(&admin.upload(&id, file_of(3)).await.is(202), "cancel").await;

    admin.change_template(&id, "resume").await;
    admin.change_template(&id, "end").await;
    let grant = grant("late", &id, "eve");
    validator("grant.schema.json").validate(&serde_json::from_str::<Value>(&grant).unwrap()).unwrap();
    app.backing.topic("grants.v1").await.send("k", [grant]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn every_type_of_event_is_sent_and_fits_its_recorded_schema() {
    let app = App::start_with(Tier::Cluster, &[MOVABLE_CLOCK, LOCAL_RECEIVERS]).await;
    let (schema, validator) = (read_contract("event.schema.json"), validator("event.schema.json"));
    let types_of = |rule: &Value| rule["if"]["properties"]["type"]["enum"].as_array().unwrap().clone();
    let recorded: BTreeSet<_> =
        schema["allOf"].as_array().unwrap().iter().flat_map(types_of).map(|name| name.to_string()).collect();

    cause_every_event(&app).await;

    let topic = app.backing.topic("events.v1").await;
    let (sent, events) = eventually("an event of each type", async || {
        let events: Vec<_> = topic.read().await.iter().map(Record::json).collect();
        let sent: BTreeSet<_> = events.iter().map(|event| event["type"].to_string()).collect();
        sent.is_superset(&recorded).then_some((sent, events))
    })
    .await;
    assert_eq!(sent, recorded);
    for mut event in events {
        validator.validate(&event).unwrap_or_else(|error| panic!("{error}: {event}"));
        event["data"]["version"] = Value::Null;
        assert!(!validator.is_valid(&event), "the schema says nothing of the data: {event}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_operators_limit_on_messages_is_kept() {
    let app = App::start_with(Tier::Cluster, &[("KAFKA__PROPERTIES__MESSAGE_MAX_BYTES", "3000")]).await;

    app.admin.template(json!({"metadata": {"long": "x".repeat(4000)}})).await;

    let letter = app.backing.topic("dead-letters.v1").await.await_records(1, |_| true).await.remove(0);
    assert!(letter.headers["couponry-reason"].contains("larger than"), "{letter:?}");
}
