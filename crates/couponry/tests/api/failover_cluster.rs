//! A primary that vanishes or is replaced, and a pooler in front of one.

use std::cell::{Cell, RefCell};

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, PrivateServer, Tier, connect, id_of};
use testkit::{FaultProxy, PgBouncer, eventually};
use url::Url;

use crate::count;
use crate::upgrades::assert_refuses;

pub async fn readiness_becomes(app: &App, status: u16) {
    let ops = app.processes.last().unwrap().client("ops");
    eventually(&format!("/readyz to answer {status}"), async || ops.get("/readyz").await.status == status).await;
}

fn through(url: &str, port: u16) -> String {
    let mut url = Url::parse(url).unwrap();
    url.set_port(Some(port)).unwrap();
    url.into()
}

/// Claims from many connections while `fault` runs, and until each has won again. Gives the ids of the coupons won.
async fn claim_through(app: &App, fault: impl Future<Output = ()>) -> Vec<String> {
    let mut templates = Vec::new();
    for _ in 0..8 {
        templates.push(app.admin.template(json!({"stock": null, "per_customer_limit": null})).await);
    }
    let (won, is_over) = (RefCell::new(Vec::new()), Cell::new(false));
    let claimants = templates.iter().map(async |template| {
        loop {
            let (is_last, reply) = (is_over.get(), app.engine.claim(template, "ann").await);
            assert!(matches!(reply.status, 201 | 503), "{reply:?}");
            if reply.status == 201 {
                won.borrow_mut().push(id_of(&reply.json()));
                if is_last {
                    return;
                }
            }
        }
    });
    let claimants = tokio::time::timeout(std::time::Duration::from_secs(90), join_all(claimants));
    let disturb = async {
        eventually("the load", async || won.borrow().len() > 50).await;
        fault.await;
        is_over.set(true);
    };
    tokio::join!(claimants, disturb).0.expect("claims work again");
    won.take()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_primary_that_falls_silent_is_replaced_by_the_same_address() {
    let (backing, proxy) = behind_a_proxy(Backing::new(Tier::Cluster).await).await;
    let settings = [("DATABASE__URL", backing.get("DATABASE__URL")), ("DATABASE__MAX_CONNECTIONS", "4")];
    let app = App::start_with(Tier::Embedded, &settings).await;

    claim_through(&app, async { proxy.silence_open_connections() }).await;

    readiness_becomes(&app, 200).await;
    app.verify().await;
}

/// Runs `work`, and silences the connections that are open when a reply with this text is on its way.
async fn silenced_at<T>(proxy: &FaultProxy, reply: &str, work: impl Future<Output = T>) -> T {
    proxy.hold_replies_with(reply);
    let silence = async {
        eventually("the reply", async || proxy.held_replies() > 0).await;
        proxy.silence_open_connections();
        proxy.heal();
    };
    tokio::join!(tokio::time::timeout(std::time::Duration::from_secs(120), work), silence).0.expect("it does not hang")
}

async fn behind_a_proxy(mut backing: Backing) -> (Backing, FaultProxy) {
    let url = backing.get("DATABASE__URL").to_owned();
    let proxy = FaultProxy::start(Url::parse(&url).unwrap().port().unwrap()).await;
    backing.set("DATABASE__URL", &through(&url, proxy.port()));
    (backing, proxy)
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_service_starts_although_its_connections_fall_silent_while_it_reads_the_migrations() {
    let (backing, proxy) = behind_a_proxy(Backing::new(Tier::Cluster).await).await;
    backing.output(&["migrate"]).await;

    let admin = silenced_at(&proxy, migrations::STEPS[5].name, backing.spawn("couponry-admin")).await;

    assert!(admin.log().contains("the database's primary is lost"));
    admin.client("admin").with_key(OPERATOR_KEY).template(json!({})).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn commands_with_no_time_limit_stop_when_their_server_falls_silent() {
    const CAUSE: &str = "the database has stopped answering";
    let verify = async {
        let (backing, proxy) = behind_a_proxy(Backing::new(Tier::Cluster).await).await;
        backing.output(&["migrate"]).await;
        silenced_at(&proxy, "counted", assert_refuses(&backing, &["verify"], CAUSE)).await;
    };
    let move_to_postgres = async {
        let (target, proxy) = behind_a_proxy(Backing::without_tables(Tier::Cluster).await).await;
        let (source, command) = (Backing::new(Tier::Embedded).await, ["move", "--to", target.get("DATABASE__URL")]);
        source.output(&["migrate"]).await;
        silenced_at(&proxy, "atttypid", assert_refuses(&source, &command, CAUSE)).await;
    };
    tokio::join!(verify, move_to_postgres);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_command_goes_on_when_only_the_connection_that_watches_its_server_is_closed() {
    let backing = Backing::new(Tier::Cluster).await;
    backing.output(&["migrate"]).await;
    let sql = backing.sql().await;
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("LOCK template_slots").await.unwrap();
    let disturb = async {
        let close = "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity \
                     WHERE datname = current_database() AND application_name LIKE '%watching%'";
        eventually("the watcher", async || count(&sql, close).await > 0).await;
        // The watcher asks every second.
        let has_waited = "SELECT count(*) FROM pg_locks WHERE relation = 'template_slots'::regclass AND waitstart < now() - interval '3s'";
        eventually("verify to wait", async || count(&sql, has_waited).await > 0).await;
        blocker.rollback().await.unwrap();
    };

    tokio::join!(backing.output(&["verify"]), disturb);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_command_names_the_databases_error_once() {
    let output = Backing::without_tables(Tier::Cluster).await.command(&["verify"]).await;

    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(message.matches("does not exist").count(), 1, "{message}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_synchronous_standby_that_is_promoted_under_load_has_every_claim() {
    let primary = PrivateServer::start("postgres").await;
    let (standby, proxy) = (primary.start_synchronous_standby().await, FaultProxy::start(primary.port()).await);
    let both = standby
        .address
        .replace(&format!(":{}/", standby.port()), &format!(":{},127.0.0.1:{}/", standby.port(), proxy.port()));
    let app = App::start_with(Tier::Embedded, &[("DATABASE__URL", &both)]).await;

    let won = claim_through(&app, async {
        proxy.hold_all_replies();
        eventually("the search", async || app.processes[0].log().contains("it is a standby")).await;
        readiness_becomes(&app, 503).await;
        standby.promote().await;
        readiness_becomes(&app, 200).await;
    })
    .await;

    let new = connect(&standby.address).await;
    let kept = count(&new, &format!("SELECT count(*) FROM coupons WHERE id IN ('{}')", won.join("', '"))).await;
    assert_eq!(kept as usize, won.len());
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn behind_pgbouncer_the_plan_for_shards_asks_for_a_direct_connection() {
    let mut backing = Backing::without_tables(Tier::Cluster).await;
    backing.output(&["migrate"]).await;
    let _pooler = put_pgbouncer_before(&mut backing, "").await;

    let printed = String::from_utf8(backing.command(&["shard"]).await.stdout).unwrap();

    assert!(printed.contains("give this command a direct connection"), "{printed}");
}

async fn put_pgbouncer_before(backing: &mut Backing, settings: &str) -> PgBouncer {
    let url = Url::parse(backing.get("DATABASE__URL")).unwrap();
    let pooler = PgBouncer::start(url.port().unwrap(), (url.username(), url.password().unwrap()), settings).await;
    backing.set("DATABASE__URL", &through(url.as_str(), pooler.port));
    pooler
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn behind_pgbouncer_the_timeouts_hold_whether_it_refuses_or_drops_the_options() {
    let behind = async |settings| {
        let mut backing = Backing::new(Tier::Cluster).await;
        let direct = backing.sql().await;
        let _pooler = put_pgbouncer_before(&mut backing, settings).await;
        let app = App::start_with(Tier::Embedded, &[("DATABASE__URL", backing.get("DATABASE__URL"))]).await;
        let id = app.admin.template(json!({})).await;
        app.engine.buy("order", "ann", json!({"coupon_ids": [app.engine.coupon(&id, "ann").await]})).await;

        let blocker = direct.begin().await.unwrap();
        blocker.execute_unprepared("LOCK template_slots").await.unwrap();
        let (write, read) = (app.admin.grant(&id, "bob"), app.admin.get(&format!("/admin/v1/templates/{id}/stats")));
        let (write, read) = tokio::join!(write.into_future(), read.into_future());
        blocker.rollback().await.unwrap();

        for reply in [write, read] {
            let log = app.processes[0].log();
            let line = log.lines().find(|line| line.contains(reply.header("x-request-id"))).unwrap();
            assert!(reply.status == 503 && line.contains("lock timeout"), "{line}");
        }
        app.verify().await;
    };
    tokio::join!(behind(""), behind("ignore_startup_parameters = options"));
}
