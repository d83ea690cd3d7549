//! Distributions through the faults of Kafka and of their workers, and the settings of the connection.

use std::collections::{HashMap, HashSet};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use testkit::app::{App, PrivateServer, Tier, id_of, scale};
use testkit::{eventually, eventually_within};

use crate::count;
use crate::distributions::{counts, file_of};
use crate::grants_cluster::grant;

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
    // A worker often takes the next step before its message is sent, so there may be fewer messages than steps.
    assert!(doubled.len() > 1, "no message was sent after the restart");
    let mut copies = HashMap::<String, usize>::new();
    steps.read().await.into_iter().for_each(|step| *copies.entry(step.payload).or_default() += 1);
    assert!(doubled.iter().all(|payload| copies[payload] >= 2), "{copies:?}");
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
