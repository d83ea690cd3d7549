//! TLS to PostgreSQL.

use sea_orm::DatabaseConnection;
use serde_json::json;
use testkit::app::{App, Backing, PrivateServer, Tier, connect, execute};
use testkit::eventually;

use crate::count;
use crate::upgrades::assert_refuses;

const NEW_KEY: &str = "-newkey rsa:2048 -nodes -subj /CN=db -keyout server.key -out server.crt";
const OWN_CONNECTIONS: &str =
    "FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name LIKE 'couponry%'";

/// The server runs `make_certificate` in its data directory.
async fn turn_tls_on(server: &PrivateServer, make_certificate: &str) -> DatabaseConnection {
    let url = format!("{}?sslmode=disable", server.address);
    let make = format!("COPY (SELECT WHERE false) TO PROGRAM '{make_certificate}'");
    for statement in [&make, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"] {
        execute(&url, statement).await;
    }
    eventually("TLS", async || execute(&url, "SELECT WHERE current_setting('ssl') = 'on'").await == 1).await;
    connect(&url).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn tls_is_used_when_the_server_has_it_and_an_unknown_authority_is_refused_on_request() {
    let server = PrivateServer::start("postgres").await;
    let sql = turn_tls_on(&server, &format!("openssl req -x509 {NEW_KEY} -addext subjectAltName=IP:127.0.0.1")).await;

    let mut app = App::start_with(Tier::Embedded, &[("DATABASE__URL", &server.address)]).await;

    assert!(count(&sql, &format!("SELECT count(*) {OWN_CONNECTIONS} AND ssl")).await > 0);
    app.backing.set("DATABASE__URL", &format!("{}?sslmode=verify-full", server.address));
    assert_refuses(&app.backing, &["verify"], "invalid peer certificate").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_certificate_like_the_one_that_citus_makes_stops_only_those_who_require_tls() {
    let server = PrivateServer::start("postgres").await;
    let app = App::start_with(Tier::Embedded, &[("DATABASE__URL", &server.address)]).await;
    // Before OpenSSL 3.2, a certificate with no extensions was of version 1.
    let version_1 = format!("openssl req -x509v1 {NEW_KEY} || openssl req -x509 -config /dev/null {NEW_KEY}");
    let sql = turn_tls_on(&server, &version_1).await;
    let of_the_pool = format!("{OWN_CONNECTIONS} AND query NOT LIKE '%transaction_read_only%'");
    count(&sql, &format!("SELECT count(pg_terminate_backend(pid, 5000)) {of_the_pool}")).await;

    let shop = || app.admin.post("/admin/v1/shops", json!({"id": "a", "name": "A"}));
    eventually("the service to connect again", async || shop().await.status == 201).await;

    assert!(app.processes[0].log().contains("connecting without it"));
    app.verify().await;
    let mut strict = Backing::new(Tier::Embedded).await;
    strict.set("DATABASE__URL", &format!("{}?sslmode=require", server.address));
    assert_refuses(&strict, &["verify"], "X.509 version 1").await;
}
