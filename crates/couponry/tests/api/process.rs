//! Starting, stopping and watching the processes.

use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, Tier};
use testkit::{eventually, on_both_tiers};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

on_both_tiers!(
    the_operator_key_is_shown_once_and_data_survives_a_crash,
    a_new_operator_key_in_the_settings_revokes_the_old,
    sigterm_finishes_a_request_that_has_begun,
    health_metrics_and_logs_tell_of_requests_and_keep_secrets,
);

async fn the_operator_key_is_shown_once_and_data_survives_a_crash(tier: Tier) {
    let app = App::start_with(tier, &[("OPERATOR_KEY", "")]).await;
    let shown = app.processes[0].banner.lines().find_map(|line| line.trim().strip_prefix("export KEY="));
    let key = shown.unwrap().to_owned();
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
async fn a_wrong_setting_stops_the_start_and_is_named() {
    for (name, value, named) in [
        ("DATABASE_URL", "postgres://user:hunter2@127.0.0.1/db", "database_url"),
        ("DATABASE__URL", "mysql://user:hunter2@127.0.0.1/db", "database.url"),
        ("DATABASE__URL", "postgres://user:hunter2@127.0.0.1:port/db", "database.url"),
        ("REDIS__URL", "http://user:hunter2@127.0.0.1", "redis.url"),
        ("DATABASE", "postgres://user:hunter2@127.0.0.1/db", "database"),
        ("LOG__LEVEL", "warning", "log.level"),
        ("CONFIG", "unquoted.toml", "line 2"),
        ("CONFIG", "missing.toml", "missing.toml"),
        ("ENGINE__LISTEN", "8080", "engine.listen"),
        ("ENGINE__LISTN", "127.0.0.1:0", "listn"),
        ("ENGINE__CORS_ORIGINS", "shop.example", "engine.cors_origins"),
        ("ENGINE__TRUSTED_PROXIES", "proxy", "engine.trusted_proxies"),
        ("TRACING__SAMPLE_RATIO", "2", "tracing.sample_ratio"),
    ] {
        let mut backing = Backing::new(Tier::Embedded).await;
        std::fs::write(backing.dir.path().join("unquoted.toml"), "[database]\nurl = postgres://user:hunter2@db")
            .unwrap();
        backing.set(name, value);
        let output = backing.command(&["serve"]).await;
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(named) && !message.contains("hunter2"),
            "{name}: {message}"
        );
    }
}

#[tokio::test]
async fn the_environment_overrides_a_settings_file_saved_on_windows() {
    let mut backing = Backing::new(Tier::Embedded).await;
    let file = backing.dir.path().join("couponry.toml");
    std::fs::write(&file, "\u{feff}operator_key = \"from-the-file\"\r\n[admin]\r\nlisten = \"overridden\"\r\n")
        .unwrap();
    backing.set("CONFIG", file.to_str().unwrap());
    backing.set("OPERATOR_KEY", "");
    for from_kubernetes in ["ENGINE_SERVICE_HOST", "REDIS_PORT"] {
        backing.set(from_kubernetes, "tcp://127.0.0.1:1");
    }

    let app = App::start_on(backing).await;

    app.admin.with_key("from-the-file").get("/admin/v1/keys").await.is(200);
}

#[tokio::test]
async fn every_reference_in_the_openapi_documents_resolves() {
    let app = App::start(Tier::Embedded).await;
    for service in [&app.admin, &app.engine] {
        let reply = service.get("/openapi.json").await;
        let document = reply.is(200);
        let references: Vec<_> =
            reply.text.split("\"$ref\": \"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        let dangling: Vec<_> = references.iter().filter(|pointer| document.pointer(pointer).is_none()).collect();
        assert!(references.len() > 10 && dangling.is_empty(), "{dangling:?}");
    }
}
