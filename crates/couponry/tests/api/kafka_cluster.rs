//! What Kafka carries, and distributions through its faults.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use testkit::app::{App, PrivateServer, Record, Tier, id_of, scale};
use testkit::{eventually, eventually_within};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::count;
use crate::distributions::{counts, file_of};

/// A running distribution, of a template with no limit that would hide a row granted twice.
struct Run {
    template: String,
    id: String,
    rows: i64,
}

impl Run {
    async fn start(app: &App) -> Self {
        let (template, rows) =
            (app.admin.template(json!({"stock": null, "per_customer_limit": null})).await, 60_000 * scale());
        Self { id: id_of(&app.admin.upload(&template, file_of(rows)).await.is(202)), template, rows: rows as i64 }
    }

    async fn granted(&self, app: &App) -> i64 {
        counts(&app.admin.get(&format!("/admin/v1/distributions/{}", self.id)).await.is(200))[1]
    }

    /// Waits for another step, and checks that it was not the last.
    async fn moves(&self, app: &App) {
        let before = self.granted(app).await;
        let now = eventually("a step", async || Some(self.granted(app).await).filter(|now| *now > before)).await;
        assert!(now < self.rows, "it ended before the fault");
    }

    async fn ends_exactly(&self, app: &App) {
        let patience = std::time::Duration::from_secs(120 * scale() as u64);
        eventually_within(patience, "the last row", async || self.granted(app).await >= self.rows).await;
        assert_eq!(counts(&app.admin.distribution_once(&self.id, "completed").await), [self.rows, self.rows, 0, 0]);
        assert_eq!(app.admin.read_template(&self.template).await["issued"], self.rows);
        assert_eq!(count(&app.backing.sql().await, "SELECT count(DISTINCT customer_id) FROM coupons").await, self.rows);
        app.verify().await;
    }
}

fn of_type(name: &'static str) -> impl Fn(&Record) -> bool {
    move |record| record.json()["type"] == format!("couponry.{name}")
}

fn grant(id: &str, template: &str, customer: &str) -> String {
    json!({"id": id, "template_id": template, "customer_id": customer}).to_string()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn workers_that_are_killed_or_that_join_change_no_count() {
    let mut app = App::start(Tier::Cluster).await;
    let mut workers = vec![app.processes.pop().unwrap()];
    let run = Run::start(&app).await;
    let mut random = StdRng::seed_from_u64(1);

    for _ in 0..3 {
        run.moves(&app).await;
        // The pause chooses the moment of the kill within a step; nothing is waited for.
        tokio::time::sleep(std::time::Duration::from_millis(random.random_range(0..100))).await;
        workers.clear();
        workers.push(app.backing.spawn("couponry-distribution").await);
    }
    run.moves(&app).await;
    workers.push(app.backing.spawn("couponry-distribution").await);

    run.ends_exactly(&app).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn messages_delivered_again_do_nothing() {
    let mut app = App::start(Tier::Cluster).await;
    let steps = app.backing.topic("distribution.v1").await;
    let run = Run::start(&app).await;
    run.moves(&app).await;

    assert!(app.processes.pop().unwrap().terminate().await.success());
    steps.rewind_workers().await;
    app.processes.push(app.backing.spawn("couponry-distribution").await);
    let mut doubled = HashSet::new();
    let double_each = eventually_within(std::time::Duration::from_secs(120 * scale() as u64), "the end", async || {
        let is_over = run.granted(&app).await == run.rows;
        for step in steps.read().await.into_iter().filter(|step| doubled.insert(step.payload.clone())) {
            steps.send(&step.key, [step.payload]).await;
        }
        is_over
    });
    double_each.await;

    run.ends_exactly(&app).await;
    assert_eq!(doubled.len() as i64, run.rows / 4000);
    assert!(app.backing.topic("dead-letters.v1").await.read().await.is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_topic_deleted_in_mid_run_is_made_again() {
    let app = App::start(Tier::Cluster).await;
    let topics = [app.backing.topic("distribution.v1").await, app.backing.topic("events.v1").await];
    let run = Run::start(&app).await;
    run.moves(&app).await;
    run.moves(&app).await;

    futures_util::future::join_all(topics.iter().map(|topic| topic.delete())).await;

    run.ends_exactly(&app).await;
    let sql = app.backing.sql().await;
    eventually("the events to flow again", async || count(&sql, "SELECT count(*) FROM outbox").await == 0).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn uploads_wait_out_a_brokers_crash() {
    let kafka = PrivateServer::start("kafka").await;
    let app = App::start_with(Tier::Cluster, &[("KAFKA__BROKERS", &kafka.address)]).await;
    let ops = app.processes[2].client("ops");
    let run = Run::start(&app).await;
    run.moves(&app).await;

    kafka.crash().await;
    eventually("the outage", async || ops.get("/readyz").await.is(200)["dependencies"]["kafka"] == "down").await;
    let meanwhile = id_of(&app.admin.upload(&app.admin.template(json!({})).await, file_of(3)).await.is(202));
    kafka.recover().await;

    run.ends_exactly(&app).await;
    assert_eq!(counts(&app.admin.distribution_once(&meanwhile, "completed").await), [3, 3, 0, 0]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_database_outage_makes_no_dead_letter() {
    let postgres = PrivateServer::start("postgres").await;
    let app = App::start_with(Tier::Cluster, &[("DATABASE__URL", &postgres.address)]).await;
    let (grants, other) = (app.backing.topic("grants.v1").await, app.admin.template(json!({})).await);
    let run = Run::start(&app).await;
    run.moves(&app).await;

    postgres.crash().await;
    grants.send("k", [grant("g", &other, "c1")]).await;
    eventually("a failure", async || app.processes[2].log().contains("will be tried again")).await;
    app.engine_process().client("ops").get("/readyz").await.is(503);
    postgres.recover().await;

    let path = format!("/admin/v1/templates/{other}");
    eventually("the grant", async || app.admin.get(&path).await.json()["issued"] == 1).await;
    run.ends_exactly(&app).await;
    assert!(app.backing.topic("dead-letters.v1").await.read().await.is_empty());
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
    let app = App::start(Tier::Cluster).await;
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

    assert_eq!(app.backing.output(&["dead-letters", "replay"]).await, "4 replayed\n");
    letters.await_records(8, |_| true).await;
    let again = list().await;
    assert!(again.len() == 4 && again.iter().all(|new| listed.iter().all(|old| old["position"] != new["position"])));
    app.backing.output(&["dead-letters", "replay", listed[0]["position"].as_str().unwrap()]).await;
    letters.await_records(9, |_| true).await;
    assert_eq!(app.backing.output(&["dead-letters", "discard"]).await, "5 discarded\n");
    let last = app.backing.command(&["dead-letters", "list"]).await;
    assert!(last.stdout.is_empty() && last.stderr.is_empty(), "{last:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn events_are_cloud_events_with_the_apis_data() {
    let app = App::start(Tier::Cluster).await;
    let created = app.admin.post("/admin/v1/templates", testkit::app::template_body(json!({}))).await.is(201);
    let done = app.admin.distribute(app.admin.upload(&id_of(&created), file_of(1))).await;
    let coupon = app.admin.list("/admin/v1/coupons").await.remove(0);
    let order = app.engine.buy("A", "c1", json!({"coupon_ids": [coupon["id"]]})).await;
    let refund = app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    let revoked = app.admin.revoke(&id_of(&coupon)).await.is(200);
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
    use sea_orm::ConnectionTrait;
    let mut app = App::start(Tier::Cluster).await;
    let (events, letters) = (app.backing.topic("events.v1").await, app.backing.topic("dead-letters.v1").await);
    events.limit_size(2000).await;
    app.processes.pop();
    let columns = "INSERT INTO outbox (lane, payload, available_at, created_at)";
    app.backing
        .sql()
        .await
        .execute_unprepared(&format!("{columns} VALUES ('events', '?', now(), now())"))
        .await
        .unwrap();
    let noise: String = (0..100).map(|_| uuid::Uuid::new_v4().to_string()).collect();
    let id = app.admin.template(json!({"stock": null, "metadata": {"noise": noise}})).await;
    app.processes.push(app.backing.spawn("couponry-distribution").await);

    app.admin.distribute(app.admin.upload(&id, file_of(200))).await;

    let issued = async || {
        events.read().await.into_iter().filter(of_type("coupon.issued")).map(|event| event.key).collect::<HashSet<_>>()
    };
    eventually("every coupon's event", async || issued().await.len() == 200).await;
    let too_large = letters.await_records(1, |_| true).await;
    assert!(too_large.iter().all(of_type("template.created")));
    events.limit_size(100_000).await;
    eventually("the replay", async || app.backing.command(&["dead-letters", "replay"]).await.status.success()).await;
    events.await_records(1, of_type("template.created")).await;
}

/// Accepts OTLP over HTTP, and keeps the bytes.
async fn collector() -> (String, Arc<Mutex<Vec<u8>>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, received) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<u8>>>::default());
    let kept = received.clone();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut request = vec![0];
            socket.read_exact(&mut request).await.unwrap();
            socket.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").await.unwrap();
            let _ = socket.read_to_end(&mut request).await;
            kept.lock().unwrap().extend(request);
        }
    });
    (url, received)
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn one_trace_runs_from_an_upload_through_kafka_to_its_events() {
    let (url, received) = collector().await;
    let app = App::start_with(Tier::Cluster, &[("TRACING__OTLP_ENDPOINT", &url), ("TRACING__SAMPLE_RATIO", "0")]).await;
    // In OTLP's bytes, this trace id reads as sixteen times `Z`.
    let trace = "5a".repeat(16);
    let upload = app.admin.upload(&app.admin.template(json!({})).await, file_of(1));

    app.admin.distribute(upload.header("traceparent", &format!("00-{trace}-0000000000000001-01"))).await;

    let issued = app.backing.topic("events.v1").await.await_records(1, of_type("coupon.issued")).await;
    assert!(issued[0].headers["traceparent"].contains(&trace));
    let exported = || String::from_utf8_lossy(&received.lock().unwrap()).into_owned();
    let spans = ["POST /admin/v1/templates/{id}/distributions", "advance distribution"];
    eventually("both spans", async || spans.iter().all(|name| exported().contains(name))).await;
    assert!(exported().matches(&"Z".repeat(16)).count() >= 2 && !exported().contains("GET /admin"));
}

#[tokio::test]
async fn kafkas_properties_are_passed_through_and_their_values_never_shown() {
    let secured = [
        ("KAFKA__BROKERS", &*format!("127.0.0.1:{}", testkit::free_port())),
        ("KAFKA__PROPERTIES__SECURITY_PROTOCOL", "SASL_SSL"),
        ("KAFKA__PROPERTIES__SASL_MECHANISM", "SCRAM-SHA-512"),
        ("KAFKA__PROPERTIES__SASL_USERNAME", "app"),
        ("KAFKA__PROPERTIES__SASL_PASSWORD", "hunter2"),
    ];
    let mut app = App::start_with(Tier::Embedded, &secured).await;
    eventually("an attempt", async || app.processes[0].log().contains("sasl_ssl://127.0.0.1")).await;
    assert!(!app.processes[0].log().contains("hunter2"));

    app.backing.set("KAFKA__PROPERTIES__SASL_PASWORD", "hunter2");
    let message = String::from_utf8(app.backing.command(&["serve"]).await.stderr).unwrap();
    assert!(message.contains("sasl.pasword") && !message.contains("hunter2"), "{message}");
}
