//! TLS and keepalives on connections to PostgreSQL.

use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection};
use testkit::app::{App, Backing, PrivateServer, Tier, execute, query};
use testkit::{TestCertificates, eventually};

use crate::count;
use crate::upgrades::assert_refuses;

pub const VERSION_3: &str = "openssl req -x509 $KEY -addext subjectAltName=IP:127.0.0.1";
/// Before OpenSSL 3.2, a certificate with no extensions was of version 1.
const VERSION_1: &str = "openssl req -x509v1 -config /dev/null $KEY || openssl req -x509 -config /dev/null $KEY";
const OWN_CONNECTIONS: &str =
    "FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE application_name LIKE 'couponry%'";

/// The server runs `make_certificate` in its data directory.
pub async fn turn_tls_on(server: &PrivateServer, make_certificate: &str) -> DatabaseConnection {
    const KEY: &str = "-newkey rsa:2048 -nodes -subj /CN=db -keyout server.key -out server.crt";
    let mut one_connection = ConnectOptions::new(format!("{}?sslmode=disable", server.address));
    let sql = sea_orm::Database::connect(one_connection.max_connections(1).to_owned()).await.unwrap();
    let make = format!("COPY (SELECT WHERE false) TO PROGRAM 'KEY=\"{KEY}\"; {make_certificate}'");
    for statement in [&make, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()"] {
        sql.execute_unprepared(statement).await.unwrap();
    }
    eventually("TLS", async || count(&sql, "SELECT count(*) WHERE current_setting('ssl') = 'on'").await == 1).await;
    sql
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn tls_is_used_when_the_server_has_it_and_an_unknown_authority_is_refused_on_request() {
    let server = PrivateServer::start("postgres").await;
    let sql = turn_tls_on(&server, VERSION_3).await;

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
    let connects_again = async |url: String, and_logs: &str| {
        let pool = format!("{OWN_CONNECTIONS} AND query !~ 'transaction_read_only|^LISTEN|^NOTIFY'");
        let log_so_far = app.processes[0].log().len();
        eventually(and_logs, async || {
            execute(&url, &format!("SELECT pg_terminate_backend(pid) {pool}")).await;
            app.processes[0].log()[log_so_far..].contains(and_logs)
        })
        .await;
        eventually("the service to work", async || app.admin.get("/admin/v1/shops").await.status == 200).await;
    };

    turn_tls_on(&server, VERSION_1).await;
    connects_again(format!("{}?sslmode=disable", server.address), "connecting without it").await;
    app.verify().await;
    let mut strict = Backing::new(Tier::Embedded).await;
    strict.set("DATABASE__URL", &format!("{}?sslmode=require", server.address));
    assert_refuses(&strict, &["verify"], "X.509 version 1").await;

    let insist = format!("{VERSION_3}; sed -i \"s/^host /hostssl /\" pg_hba.conf");
    turn_tls_on(&server, &insist).await;
    let plain = format!("{}?sslmode=disable", server.address);
    eventually("the server to insist", async || sea_orm::Database::connect(&plain).await.is_err()).await;
    connects_again(server.address.clone(), "its TLS has changed").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_systems_authorities_are_trusted_on_request() {
    let (server, certificates) = (PrivateServer::start("postgres").await, TestCertificates::generate());
    let text_of = |name| std::fs::read_to_string(certificates.folder().join(name)).unwrap().replace('\n', "\\n");
    let (key, certificate) = (text_of("server.key"), text_of("server.pem"));
    turn_tls_on(&server, &format!(r#"umask 77; printf %b "{key}" >server.key; printf %b "{certificate}" >server.crt"#))
        .await;
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.set("DATABASE__URL", &format!("{}?sslrootcert=system", server.address));
    assert_refuses(&backing, &["migrate"], "invalid peer certificate").await;

    backing.authorities = Some(certificates.folder().join("ca.pem"));
    backing.output(&["migrate"]).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_idle_connection_is_probed_within_a_minute() {
    let server = PrivateServer::start("postgres").await;
    let _app = App::start_with(Tier::Embedded, &[("DATABASE__URL", &server.address)]).await;
    let ports = format!("SELECT inet_server_port(), client_port {OWN_CONNECTIONS}");
    // The kernel's table has each socket's two ends, and then the kind of its timer and the hundredths of a second that are left.
    let is_probed_soon = |(server, client): &(i32, i32)| {
        let (table, ends) =
            (std::fs::read_to_string("/proc/net/tcp").unwrap(), format!(":{server:04X} 0100007F:{client:04X} 01"));
        let timer = table.lines().find(|line| line.contains(&ends)).and_then(|line| line.split_whitespace().nth(5));
        timer.and_then(|it| it.strip_prefix("02:")).is_some_and(|left| i64::from_str_radix(left, 16).unwrap() <= 6000)
    };
    eventually("keepalives", async || {
        let connections = query(&server.address, &ports).await;
        connections.len() > 1 && connections.iter().all(is_probed_soon)
    })
    .await;
}
