//! Servers as a host provides them: with few rights, few connections, ACLs and TLS.

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Backing, PrivateServer, Tier};
use testkit::{TestCertificates, eventually, free_port};
use url::Url;

use crate::failover_cluster::readiness_becomes;
use crate::grants_cluster::grant;

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_role_that_cannot_create_tables_serves_and_its_connection_limit_is_named() {
    let mut backing = Backing::without_tables(Tier::Cluster).await;
    backing.output(&["migrate"]).await;
    let (sql, mut url) = (backing.sql().await, Url::parse(backing.get("DATABASE__URL")).unwrap());
    let role = url.path()[1..].to_owned();
    let create = format!(
        "SET password_encryption = md5; CREATE ROLE {role} LOGIN PASSWORD '{role}' CONNECTION LIMIT 0; \
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
    );
    sql.execute_unprepared(&create).await.unwrap();
    url.set_username(&role).and(url.set_password(Some(&role))).unwrap();
    backing.set("DATABASE__URL", &format!("{url}?sslpassword=hunter2"));

    let refusal = backing.try_spawn_with("couponry", &[], &[]).await.err().unwrap();
    assert!(refusal.contains("too many connections") && !refusal.contains("hunter2"), "{refusal}");

    sql.execute_unprepared(&format!("ALTER ROLE {role} CONNECTION LIMIT -1")).await.unwrap();
    let app = App::start_on(backing).await;
    app.engine.claim(&app.admin.template(json!({})).await, "ann").await.is(201);
    sql.execute_unprepared(&format!("DROP OWNED BY {role}; DROP ROLE {role}")).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_redis_that_refuses_a_lookups_commands_is_reported_as_down() {
    let app = App::start(Tier::Cluster).await;
    let ops = app.engine_process().client("ops");

    for (rule, state) in [("-time", "down"), ("+time", "up")] {
        app.redis().command::<()>(&["ACL", "SETUSER", "default", rule]).await;
        eventually(state, async || ops.get("/readyz").await.json()["dependencies"]["redis"] == state).await;
    }
    assert!(app.engine_process().log().contains("lookups fail"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn kafka_is_trusted_through_the_systems_authorities_and_a_refused_group_is_unready() {
    let (kafka, certificates, port) = (PrivateServer::start("kafka").await, TestCertificates::generate(), free_port());
    let (file, address) = (|name| certificates.folder().join(name), format!("127.0.0.1:{port}"));
    let key_and_certificate = ["server.key", "server.pem"].map(|name| std::fs::read(file(name)).unwrap()).concat();
    std::fs::write(file("both.pem"), key_and_certificate).unwrap();
    let (listeners, controller) =
        (format!("PLAINTEXT://{},SSL://{address}", kafka.address), kafka.read("controller-port"));
    let properties = format!(
        "listeners={listeners},CONTROLLER://127.0.0.1:{controller}\nadvertised.listeners={listeners}
         listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL
         ssl.keystore.type=PEM\nssl.keystore.location={}
         authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
         allow.everyone.if.no.acl.found=true",
        file("both.pem").display()
    );
    kafka.reconfigure(&properties).await;
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set("KAFKA__BROKERS", &kafka.address);
    let grants = backing.topic_unchecked("grants.v1");
    grants.allow_workers("somebody-else").await;
    backing.set("KAFKA__BROKERS", &address);
    backing.set("KAFKA__PROPERTIES__SECURITY_PROTOCOL", "SSL");
    backing.settings.push(("SSL_CERT_FILE".to_owned(), file("ca.pem").display().to_string()));

    let app = App::start_on(backing).await;

    readiness_becomes(&app, 503).await;
    assert!(app.processes[2].log().contains("ACLs refuse"));
    grants.send("k", [grant("g", &app.admin.template(json!({})).await, "ann")]).await;
    grants.allow_workers("ANONYMOUS").await;
    readiness_becomes(&app, 200).await;
    eventually("the grant", async || app.engine.wallet("ann").await.len() == 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn topics_get_the_brokers_number_of_replicas_unless_the_operator_sets_one() {
    let kafka = PrivateServer::start("kafka").await;
    // One broker cannot keep two replicas, so asking for its default fails.
    kafka.reconfigure("default.replication.factor=2").await;
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.set("KAFKA__BROKERS", &kafka.address);
    backing.set("KAFKA__PREFIX", "hosted");

    let by_default = backing.spawn("couponry").await;
    eventually("the refusal", async || by_default.log().contains("InvalidReplicationFactor")).await;
    drop(by_default);

    let own = [("KAFKA__REPLICATION_FACTOR", "1"), ("KAFKA__PROPERTIES__MESSAGE_MAX_BYTES", "900000")];
    let _process = backing.spawn_with("couponry", &own).await;
    let events = backing.topic("events.v1").await;
    assert_eq!(events.setting("max.message.bytes").await.unwrap(), "900000");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_dead_letter_is_kept_until_it_is_handled_and_then_deleted() {
    let app = App::start_with(Tier::Cluster, &[("KAFKA__REPLICATION_FACTOR", "1")]).await;
    let (grants, letters) = (app.backing.topic("grants.v1").await, app.backing.topic("dead-letters.v1").await);
    eventually("the retention", async || letters.setting("retention.ms").await.as_deref() == Some("-1")).await;
    assert_eq!(letters.setting("max.message.bytes").await.unwrap(), "16777216");
    grants.send("k", ["{discarded".to_owned()]).await;
    letters.await_records(1, |_| true).await;
    app.backing.output(&["dead-letters", "discard"]).await;
    grants.send("k", ["{unseen".to_owned()]).await;
    eventually("the letter", async || app.backing.output(&["dead-letters", "list"]).await.contains("{unseen")).await;

    let _another = app.backing.spawn("couponry-distribution").await;

    eventually("the deletion", async || {
        let all = app.backing.output(&["dead-letters", "list", "--all"]).await;
        all.contains("{unseen") && !all.contains("{discarded")
    })
    .await;
}
