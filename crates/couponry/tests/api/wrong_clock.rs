//! A process whose clock is wrong, through libfaketime, and the database that it leaves.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};
use testkit::app::{Answer, App, Delivery, LOCAL_RECEIVERS, Tier, WebhookReceiver, from_now, id_of};
use testkit::{eventually, eventually_within};

use crate::background_jobs::{refusing_updates, run};
use crate::customers::erasure_completes;
use crate::distributions::file_of;
use crate::{code_imports, count};

/// The clock is looked at every 30 seconds.
const TWO_LOOKS: Duration = Duration::from_secs(90);

async fn restart_with_clock(mut app: App, offset: &str) -> App {
    let variables = app.backing.variables_of_clock(offset).await;
    app.backing.settings.extend(variables);
    app.crash_and_restart().await
}

async fn buy(app: &App, order: &str) -> DateTime<Utc> {
    let id = app.admin.template(json!({})).await;
    let bought = app.engine.buy(order, "ann", json!({"coupon_ids": [app.engine.coupon(&id, "ann").await]})).await;
    bought["confirmed_at"].as_str().unwrap().parse().unwrap()
}

async fn status_of(app: &App, order: &Value) -> Value {
    app.engine.read_redemption(order).await["status"].clone()
}

async fn orders_in_ledger(app: &App, from: &str) -> Vec<Value> {
    let page = app.admin.get("/admin/v1/ledger").query("from", from).await.is(200);
    page["data"].as_array().unwrap().iter().map(|entry| entry["order_id"].clone()).collect()
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn everything_heals_once_a_clock_that_ran_a_year_ahead_is_corrected() {
    let (app, long_ago) = (App::start(Tier::Embedded).await, from_now(-3600));
    buy(&app, "before").await;
    let lasting = app.admin.template(json!({})).await;
    let app = restart_with_clock(app, "+8h").await;
    buy(&app, "a little ahead").await;
    let app = restart_with_clock(app, "+365d").await;
    let coupon = app.engine.coupon(&lasting, "cy").await;
    let paying = app.engine.hold("paying", "di", json!({"hold_seconds": 900})).await.is(201);
    let (sql, tomorrow) = (app.backing.sql().await, Utc::now() + TimeDelta::days(1));
    let floor = async || count(&sql, "SELECT floor_ms FROM template_id_floor").await;
    eventually("the floor to rise", async || floor().await > tomorrow.timestamp_millis()).await;
    assert!(buy(&app, "ahead").await > tomorrow);
    orders_in_ledger(&app, &long_ago).await;
    crate::results::results(&app.admin, &lasting, "").await;
    let abandoned = app.engine.hold("abandoned", "ed", json!({"hold_seconds": 20})).await.is(201);

    let app = restart_with_clock(app, "+0").await;

    eventually("the seal to come back", async || app.processes[0].log().contains("a clock ran ahead")).await;
    let mut made = Vec::new();
    for _ in 0..5 {
        made.insert(0, app.admin.template(json!({})).await);
        app.engine.look_up(&made[0]).await.is(200);
        app.admin.grant(&made[0], "bob").await.is(201);
    }
    assert_eq!(app.engine.wallet("bob").await.len(), 5);
    assert_eq!(Vec::from_iter(app.admin.list("/admin/v1/templates").await[..5].iter().map(id_of)), made);
    let usable = app.engine.hold("usable", "cy", json!({"coupon_ids": [coupon]})).await.is(201);
    assert_eq!(status_of(&app, &abandoned).await, "held");
    eventually_within(TWO_LOOKS, "the lapse", async || status_of(&app, &abandoned).await == "expired").await;
    assert_eq!(status_of(&app, &paying).await, "held");
    assert!(buy(&app, "after").await < tomorrow);
    assert_eq!(orders_in_ledger(&app, &long_ago).await, ["before", "after"]);
    assert_eq!(orders_in_ledger(&app, &tomorrow.to_rfc3339()).await, ["ahead"]);
    app.engine.confirm(&usable).await.is(200);
    assert_eq!(crate::results::results(&app.admin, &lasting, "").await["totals"]["orders"], 1);
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn a_clock_that_falls_behind_ends_no_hold_and_adds_nothing_to_a_ledger_that_has_been_read() {
    let mut app = App::start(Tier::Embedded).await;
    for offset in ["-15d", "+0"] {
        app = restart_with_clock(app, offset).await;
        buy(&app, offset).await;
    }
    let paying = app.engine.hold("paying", "di", json!({"hold_seconds": 900})).await.is(201);
    let read_at = Utc::now();
    app.admin.get("/admin/v1/ledger").await.is(200);

    for offset in ["-30d", "-1h"] {
        app = restart_with_clock(app, offset).await;
        eventually("a look at the clock", async || app.processes[0].metric("clock_checks_total").await > 0.0).await;
        assert!(buy(&app, offset).await >= read_at, "{offset}");
    }

    assert_eq!(status_of(&restart_with_clock(app, "+0").await, &paying).await, "held");
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn a_webhook_that_was_served_under_a_clock_ahead_retries_and_lists_its_attempts_afterwards() {
    let (app, receiver) = (App::start_with(Tier::Embedded, &[LOCAL_RECEIVERS]).await, WebhookReceiver::start());
    receiver.answer(|it| Answer::status(if it.event()["data"]["customer_id"] == "ann" { 400 } else { 200 }));
    let webhook = json!({"url": receiver.url, "types": ["couponry.coupon.issued"]});
    let attempts =
        format!("/admin/v1/webhooks/{}/attempts", id_of(&app.admin.post("/admin/v1/webhooks", webhook).await.is(201)));
    let (id, sql) = (app.admin.template(json!({"stock": null})).await, app.backing.sql().await);
    app.engine.coupon(&id, "ann").await;
    let failures = async || count(&sql, "SELECT coalesce(max(failures), 0) FROM webhook_retries").await;
    eventually("a failure", async || failures().await > 0).await;

    let mut app = restart_with_clock(app, "+8h").await;
    let failures_before = failures().await;
    app.admin.upload(&id, file_of(250)).await.is(202);
    let delivered = "SELECT count(*) FROM webhook_attempts WHERE outcome = 'delivered'";
    eventually("a full list of attempts", async || count(&sql, delivered).await >= 200).await;
    eventually("a failure under the wrong clock", async || failures().await > failures_before).await;
    app.processes.clear();
    receiver.answer(|_| Answer::status(200));
    let app = restart_with_clock(app, "+0").await;

    let is_anns = |it: &Delivery| it.event()["data"]["customer_id"] == "ann";
    let retried = eventually("the retry", async || receiver.accepted().into_iter().find(is_anns)).await;
    let is_listed = async || {
        let listed = app.admin.list(&format!("{attempts}?outcome=delivered")).await;
        listed.iter().any(|attempt| attempt["event_id"] == retried.id())
    };
    eventually("its attempt", is_listed).await;
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn an_erasure_that_was_begun_under_a_clock_ahead_is_finished_afterwards() {
    let mut app = restart_with_clock(App::start(Tier::Embedded).await, "+8h").await;
    let sql = app.backing.sql().await;
    let (fault, repair) = refusing_updates(Tier::Embedded, "erasures", "NEW.finished_at IS NOT NULL");
    run(&sql, &fault).await;
    let erasure = id_of(&app.admin.act("/admin/v1/customers/ann/erase").await.is(202));
    let put_off = "SELECT count(*) FROM jobs WHERE kind = 'erase_one_customer' AND failing_since IS NOT NULL";
    eventually("the failure", async || count(&sql, put_off).await == 1).await;
    app.processes.clear();
    run(&sql, &repair).await;

    let app = restart_with_clock(app, "+0").await;

    erasure_completes(&app, &erasure).await;
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn a_dry_run_that_lost_some_rows_under_a_clock_ahead_cannot_be_started() {
    let app = App::start(Tier::Embedded).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let file = app.admin.distribute(app.admin.upload(&id, file_of(1)).query("dry_run", "true")).await;
    let import = code_imports::upload(&app.admin, &id, "code\nOLD1\n").query("dry_run", "true").await.is(202);
    code_imports::completed(&app.admin, &import).await;
    let tables =
        [("distribution_chunks", "distribution_id, duplicate_rows"), ("code_import_chunks", "import_id, is_report")];
    // Each file gets more chunks than one step deletes, and the deleting stops before the last.
    for (table, columns) in tables {
        let numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 60)";
        let copies = format!("SELECT {columns}, content, n FROM {table}, numbers WHERE number = 0");
        run(&sql, &format!("{numbers} INSERT INTO {table} ({columns}, content, number) {copies}")).await;
        let refuse = "WHEN OLD.number = 60 BEGIN SELECT RAISE(ABORT, 'no'); END";
        run(&sql, &format!("CREATE TRIGGER keep_{table} BEFORE DELETE ON {table} {refuse}")).await;
    }
    let app = restart_with_clock(app, "+8d").await;
    for (table, _) in tables {
        eventually(table, async || count(&sql, &format!("SELECT count(*) FROM {table}")).await < 60).await;
    }

    let app = restart_with_clock(app, "+0").await;

    for path in [format!("distributions/{}", id_of(&file)), format!("code-imports/{}", id_of(&import))] {
        app.admin.act(&format!("/admin/v1/{path}/start")).await.is_problem(409, "not_startable");
    }
}

/// A worker whose clock is ahead takes every upload for an abandoned one. The triggers do what it would, at once.
#[tokio::test]
async fn an_upload_that_is_given_up_while_it_is_stored_can_be_sent_again() {
    let app = App::start(Tier::Embedded).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let upload = |table| match table {
        "distributions" => app.admin.upload(&id, file_of(1)),
        _ => code_imports::upload(&app.admin, &id, "code\nOLD1\n"),
    };
    for table in ["distributions", "code_imports"] {
        for (name, step) in [("expire", "UPDATE {} SET due_at = created_at"), ("delete", "DELETE FROM {}")] {
            let step = format!("BEGIN {} WHERE id = NEW.id; END", step.replace("{}", table));
            run(&sql, &format!("CREATE TRIGGER {name}_{table} AFTER INSERT ON {table} {step}")).await;
            upload(table).idempotency_key(table).await.is(503);
            run(&sql, &format!("DROP TRIGGER {name}_{table}")).await;
        }
        upload(table).idempotency_key(table).await.is(202);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_process_that_is_ahead_of_the_database_warns_and_uses_up_no_waiting_work() {
    let app = App::start(Tier::Cluster).await;
    let (id, sql) = (app.admin.template(json!({"ends_at": from_now(7200)})).await, app.backing.sql().await);
    let scheduled = id_of(&app.admin.upload(&id, file_of(3)).query("send_at", &from_now(3600)).await.is(202));
    let alarms = "SELECT count(*) FROM template_alarms WHERE is_end";
    assert_eq!(count(&sql, alarms).await, 1);

    let clock = app.backing.variables_of_clock("+8h").await;
    let ahead = app.backing.try_spawn_with("couponry-distribution", &[], &clock).await.unwrap();
    eventually("the warning", async || ahead.log().contains("disagree")).await;
    assert_eq!((ahead.metric("clock_ahead_of_database_seconds").await / 3600.0).round(), 8.0);
    eventually_within(TWO_LOOKS, "a second look", async || ahead.metric("clock_checks_total").await > 1.0).await;

    assert_eq!(app.admin.get(&format!("/admin/v1/distributions/{scheduled}")).await.is(200)["status"], "scheduled");
    assert_eq!(count(&sql, alarms).await, 1);
}

#[tokio::test]
#[ignore = "needs faketime: run scripts/test"]
async fn a_list_that_was_sent_under_a_clock_ahead_is_not_taken_for_a_recent_one() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({})).await;
    let app = restart_with_clock(app, "+365d").await;
    app.admin.distribute(app.admin.upload(&id, "customer_id\nann\nbob\n")).await;

    let app = restart_with_clock(app, "+0").await;

    app.admin.upload(&id, "customer_id\nbob\nann\n").await.is(202);
}
