//! Starting, stopping and watching the processes.

use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, PrivateServer, Tier, WITH_DISCOVERY};
use testkit::{eventually, eventually_within, on_both_tiers};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{count, count_status, send_all};

on_both_tiers!(
    the_operator_key_is_shown_once_and_data_survives_a_crash,
    a_new_operator_key_in_the_settings_revokes_the_old,
    a_lost_operator_key_is_replaced_from_the_command_line,
    sigterm_finishes_a_request_that_has_begun,
    sigterm_commits_and_answers_the_claims_in_the_queue,
    health_metrics_and_logs_tell_of_requests_and_keep_secrets,
);

fn exported_key(printed: &str) -> String {
    printed.lines().find_map(|line| line.trim().strip_prefix("export KEY=")).unwrap().to_owned()
}

async fn the_operator_key_is_shown_once_and_data_survives_a_crash(tier: Tier) {
    let app = App::start_with(tier, &[("OPERATOR_KEY", "")]).await;
    let key = exported_key(&app.processes[0].banner);
    let id = app.admin.with_key(&key).template(json!({})).await;
    let coupon = app.engine.with_key(&key).claim(&id, "ann").await.is(201);

    let mut app = app.crash_and_restart().await;

    assert!(!app.processes[0].banner.contains("export KEY="));
    assert_eq!(app.engine.with_key(&key).wallet("ann").await[0]["id"], coupon["id"]);

    app.backing.set("OPERATOR_KEY", OPERATOR_KEY);
    let app = app.crash_and_restart().await;
    app.admin.with_key(&key).get("/admin/v1/keys").await.is(401);
    assert_eq!(app.admin.list("/admin/v1/audit").await[0]["action"], "key.replaced");
}

async fn a_new_operator_key_in_the_settings_revokes_the_old(tier: Tier) {
    let mut app = App::start(tier).await;
    app.backing.set("OPERATOR_KEY", "a-replacement-for-the-key-that-leaked");

    let app = app.crash_and_restart().await;

    app.admin.get("/admin/v1/keys").await.is(401);
    app.admin.with_key("a-replacement-for-the-key-that-leaked").get("/admin/v1/keys").await.is(200);
}

async fn a_lost_operator_key_is_replaced_from_the_command_line(tier: Tier) {
    let app = App::start_with(tier, &[("OPERATOR_KEY", "")]).await;
    let lost = app.admin.with_key(&exported_key(&app.processes[0].banner));

    let new = app.admin.with_key(&exported_key(&app.backing.output(&["new-operator-key"]).await));

    let first = new.list("/admin/v1/keys").await.pop().unwrap();
    new.request("DELETE", &format!("/admin/v1/keys/{}", testkit::app::id_of(&first))).await.is(204);
    eventually("the revocation", async || lost.get("/admin/v1/keys").await.status == 401).await;
    let audit = new.list("/admin/v1/audit").await;
    assert_eq!([&audit[0]["action"], &audit[1]["action"]], ["key.revoked", "key.created"]);
}

async fn sigterm_finishes_a_request_that_has_begun(tier: Tier) {
    let mut app = App::start(tier).await;
    let address = app.admin.base_url.trim_start_matches("http://").to_owned();
    let body = r#"{"id": "acme", "name": "Acme"}"#;
    let mut socket = tokio::net::TcpStream::connect(&address).await.unwrap();
    let head = format!("POST /admin/v1/shops HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {OPERATOR_KEY}\r\n");
    let head = format!("{head}Content-Length: {}\r\nExpect: 100-continue\r\n\r\n", body.len());
    socket.write_all(head.as_bytes()).await.unwrap();
    socket.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    let stopped = app.processes[0].terminate();
    eventually("the listener to close", async || tokio::net::TcpStream::connect(&address).await.is_err()).await;
    socket.write_all(body.as_bytes()).await.unwrap();

    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 201"), "{reply}");
    assert!(stopped.await.success());
    for process in &mut app.processes[1..] {
        assert!(process.terminate().await.success());
    }
}

async fn sigterm_commits_and_answers_the_claims_in_the_queue(tier: Tier) {
    // One claim is being committed and twenty wait, so the last of 22 is refused only once all the others are inside.
    let mut app = App::start_with(tier, &[("ENGINE__CLAIM_GROUP_SIZE", "1"), ("ENGINE__CLAIM_QUEUE_SIZE", "20")]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    app.engine.claim(&id, "first").await.is(201);
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("UPDATE templates SET issued = issued").await.unwrap();
    // Until the first has left the queue, one could be refused while another is still on its way.
    let being_committed = tokio::spawn(app.engine.claim(&id, "second").into_future());
    eventually("its group to begin", async || app.engine_process().metric("claim_groups_total").await == 2.0).await;
    let claims = send_all((0..21).map(|n| app.engine.claim(&id, &format!("c{n}"))).collect::<Vec<_>>(), 21);
    let address = app.engine.base_url.trim_start_matches("http://").to_owned();
    let stop = async {
        let shed = r#"http_request_duration_seconds_count{service="engine",method="POST",route="/v1/customers/{id}/coupons",status="503""#;
        eventually("a full queue", async || app.engine_process().metric(shed).await >= 1.0).await;
        let stopped = app.processes.iter_mut().find(|process| process.url("engine").is_some()).unwrap().terminate();
        eventually("the listener to close", async || tokio::net::TcpStream::connect(&address).await.is_err()).await;
        blocker.rollback().await.unwrap();
        stopped.await
    };

    let (replies, stopped) = tokio::join!(claims, stop);

    being_committed.await.unwrap().is(201);
    assert!(stopped.success() && count_status(&replies, 201) == 20, "{replies:?}");
    assert_eq!(count(&sql, "SELECT count(*) FROM coupons").await, 22);
}

async fn health_metrics_and_logs_tell_of_requests_and_keep_secrets(tier: Tier) {
    let app = App::start_with(tier, &[("LOG__FORMAT", "json"), ("LOG__LEVEL", "debug")]).await;
    let secret = app.key(json!({"role": "checkout"})).await;
    let reply = app.engine.with_key(&secret).get("/v1/customers/ann/coupons").header("X-Request-Id", "abc-1").await;

    assert_eq!(reply.header("x-request-id"), "abc-1");
    let log = app.engine_process().log();
    let line: serde_json::Value =
        serde_json::from_str(log.lines().find(|line| line.contains("abc-1")).unwrap()).unwrap();
    assert_eq!((&line["route"], &line["status"]), (&json!("/v1/customers/{id}/coupons"), &json!(200)));
    let series =
        r#"http_request_duration_seconds_count{service="engine",method="GET",route="/v1/customers/{id}/coupons""#;
    assert_eq!(app.engine_process().metric(series).await, 1.0);
    for process in &app.processes {
        let ops = process.client("ops");
        ops.get("/healthz").await.is(200);
        eventually("readiness", async || ops.get("/readyz").await.json()["status"] == "ready").await;
        assert!(!process.log().contains(&secret) && !process.log().contains(OPERATOR_KEY));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_services_of_a_cluster_start_at_once_on_an_empty_database() {
    let mut backing = Backing::without_tables(Tier::Cluster).await;
    backing.set(WITH_DISCOVERY.0, WITH_DISCOVERY.1);

    let app = App::start_on(backing).await;

    app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn without_redis_or_kafka_an_engine_is_degraded_and_sells_and_the_backlog_is_measured() {
    let kafka = PrivateServer::start("kafka").await;
    let mut app = App::start_with(Tier::Cluster, &[("KAFKA__BROKERS", &kafka.address)]).await;
    let id = app.admin.template(json!({})).await;
    let reports = async |app: &App, status: &str, redis: &str, kafka: &str| {
        let expected = json!({"status": status, "dependencies": {"database": "up", "redis": redis, "kafka": kafka}});
        let ops = app.engine_process().client("ops");
        eventually(&expected.to_string(), async || ops.get("/readyz").await.is(200) == expected).await;
    };
    reports(&app, "ready", "up", "up").await;

    kafka.crash().await;
    reports(&app, "degraded", "up", "down").await;
    app.redis().kill();
    app = app.crash_and_restart().await;
    reports(&app, "degraded", "down", "down").await;

    app.engine.look_up(&id).await.is(200);
    app.engine.buy("order", "ann", json!({"coupon_ids": [app.engine.coupon(&id, "ann").await]})).await;
    let waiting = async || app.processes[0].metric(r#"outbox_waiting_messages{lane="events"}"#).await;
    eventually("the backlog", async || waiting().await >= 3.0).await;
    assert_eq!(app.engine_process().metric("dependency_up").await, 1.0);
    assert!(app.processes[0].metric("cache_filter_false_positive_rate").await.is_nan());
    for log in app.processes.iter().map(|process| process.log()) {
        assert!(log.contains(&kafka.address) && log.lines().count() < 20, "{log}");
    }

    kafka.recover().await;
    app.redis().restart().await;
    reports(&app, "ready", "up", "up").await;
    eventually_within(std::time::Duration::from_secs(90), "the backlog to clear", async || waiting().await == 0.0)
        .await;
}
