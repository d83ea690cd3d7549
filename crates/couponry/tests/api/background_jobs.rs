//! The distribution service's jobs: an item that keeps failing holds up no other, and no job runs without cause.

use std::time::Instant;

use sea_orm::{ConnectionTrait, DatabaseConnection};
use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, Tier, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::count;
use crate::distributions::file_of;
use crate::grants_cluster::grant;
use crate::redis_cluster::marks_are_swept;

on_both_tiers!(
    a_distribution_that_cannot_be_swept_holds_up_no_other,
    a_batch_of_codes_that_cannot_be_written_holds_up_no_other,
);

pub async fn run(sql: &DatabaseConnection, statements: &str) {
    sql.execute_unprepared(statements).await.unwrap();
}

/// Waits for the job to count a failure, which is how an operator hears of it.
async fn job_fails(app: &App, job: &str) {
    let (worker, series) = (app.processes.last().unwrap(), format!(r#"job_failures_total{{name="{job}"}}"#));
    eventually(&format!("{job} to fail"), async || worker.metric(&series).await > 0.0).await;
}

async fn a_distribution_that_cannot_be_swept_holds_up_no_other(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let schedule =
        async |rows| id_of(&app.admin.upload(&id, file_of(rows)).query("send_at", &from_now(3600)).await.is(202));
    let (damaged, sound) = (schedule(1).await, schedule(2).await);
    run(&sql, "UPDATE distributions SET status = 'damaged', due_at = created_at WHERE row_count = 1").await;
    job_fails(&app, "sweep_distributions").await;

    run(&sql, "UPDATE distributions SET due_at = created_at WHERE row_count = 2").await;

    app.admin.distribution_once(&sound, "completed").await;
    run(&sql, "UPDATE distributions SET status = 'scheduled' WHERE row_count = 1").await;
    app.admin.distribution_once(&damaged, "completed").await;
}

async fn a_batch_of_codes_that_cannot_be_written_holds_up_no_other(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let (fault, repair) = match tier {
        Tier::Embedded => (
            "CREATE TRIGGER fault BEFORE UPDATE ON code_batches WHEN NEW.requested = 7 \
             BEGIN SELECT RAISE(ABORT, 'refused'); END",
            "DROP TRIGGER fault",
        ),
        Tier::Cluster => (
            "ALTER TABLE code_batches ADD CONSTRAINT fault CHECK (requested <> 7 OR generated = 0)",
            "ALTER TABLE code_batches DROP CONSTRAINT fault",
        ),
    };
    let ask_for = async |count: u32| {
        let batch = app.admin.post(&format!("/admin/v1/templates/{id}/codes"), json!({"count": count})).await.is(202);
        format!("/admin/v1/code-batches/{}", id_of(&batch))
    };
    let is_complete = async |batch: &str| app.admin.get(batch).await.is(200)["status"] == "completed";
    run(&sql, fault).await;
    let refused = ask_for(7).await;
    job_fails(&app, "generate_codes").await;

    // It takes two transactions, and after the first the other batch is the one that has got least far.
    let sound = ask_for(5001).await;

    eventually("the sound batch", async || is_complete(&sound).await).await;
    run(&sql, repair).await;
    eventually("the refused batch", async || is_complete(&refused).await).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM codes").await, 5008);
}

const REFUSE_ANNS_COUPONS: &str = "ALTER TABLE coupons ADD CONSTRAINT fault CHECK (customer_id <> 'ann')";
const ALLOW_ANNS_COUPONS: &str = "ALTER TABLE coupons DROP CONSTRAINT fault";

async fn gets_a_coupon(app: &App, customer: &str) {
    eventually(&format!("{customer}'s coupon"), async || app.engine.wallet(customer).await.len() == 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn waiting_grants_that_cannot_be_written_hold_up_no_other_templates() {
    let app = App::start(Tier::Cluster).await;
    let (first, second) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    let sql = app.backing.sql().await;
    app.admin.change_template(&first, "pause").await;
    app.admin.change_template(&second, "pause").await;
    app.backing.topic("grants.v1").await.send("k", [grant("g", &first, "ann"), grant("g", &second, "bob")]).await;
    eventually("both to wait", async || count(&sql, "SELECT count(*) FROM waiting_grants").await == 2).await;
    run(&sql, REFUSE_ANNS_COUPONS).await;
    app.admin.change_template(&first, "resume").await;
    job_fails(&app, "resume_waiting_grants").await;

    app.admin.change_template(&second, "resume").await;

    gets_a_coupon(&app, "bob").await;
    run(&sql, ALLOW_ANNS_COUPONS).await;
    gets_a_coupon(&app, "ann").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_grant_that_cannot_be_written_holds_up_no_other_templates_and_is_not_lost() {
    let app = App::start(Tier::Cluster).await;
    let (first, second) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    let sql = app.backing.sql().await;
    run(&sql, REFUSE_ANNS_COUPONS).await;

    app.backing.topic("grants.v1").await.send("k", [grant("g", &first, "ann"), grant("g", &second, "bob")]).await;

    gets_a_coupon(&app, "bob").await;
    run(&sql, ALLOW_ANNS_COUPONS).await;
    gets_a_coupon(&app, "ann").await;
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_distribution_whose_template_cannot_be_read_holds_up_no_other() {
    let app = App::start_with(Tier::Cluster, &[("KAFKA__PARTITIONS", "1")]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let waiting = id_of(&app.admin.upload(&id, file_of(1)).query("send_at", &from_now(3600)).await.is(202));
    marks_are_swept(&app).await;
    run(&sql, "UPDATE templates SET metadata = '?'").await;
    run(&sql, "INSERT INTO cache_marks (template_id, kind) SELECT id, 'changed' FROM templates").await;
    marks_are_swept(&app).await;
    run(&sql, "UPDATE distributions SET due_at = created_at").await;
    app.backing.topic("distribution.v1").await.await_records(1, |step| step.key == waiting).await;

    let other = app.admin.template(json!({})).await;
    app.admin.distribute(app.admin.upload(&other, file_of(1))).await;

    run(&sql, "UPDATE templates SET metadata = '{}'").await;
    app.admin.distribution_once(&waiting, "completed").await;
}

/// The view's condition is worked out once for each statement that reads or deletes from the outbox.
const COUNT_OUTBOX_READS: &str = "
    CREATE SEQUENCE outbox_reads;
    ALTER TABLE outbox RENAME TO outbox_rows;
    CREATE VIEW outbox AS SELECT * FROM outbox_rows WHERE (SELECT nextval('outbox_reads')) > 0";

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn events_do_not_wake_the_distributions_relay() {
    const POLL_PAUSE_MS: i64 = 100;
    // Only a commit in the relay's own process can wake it.
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set("KAFKA__BROKERS", "");
    let process = backing.spawn("couponry").await;
    let (admin, sql) = (process.client("admin").with_key(OPERATOR_KEY), backing.sql().await);
    let id = admin.template(json!({"stock": null})).await;
    run(&sql, COUNT_OUTBOX_READS).await;
    let reads_so_far = async || count(&sql, "SELECT last_value FROM outbox_reads").await;
    eventually("the relays to poll", async || reads_so_far().await > 1).await;
    let (began, before) = (Instant::now(), reads_so_far().await);

    for customer in 0..200 {
        admin.grant(&id, &format!("c{customer}")).await.is(201);
    }

    let reads = reads_so_far().await - before;
    // At each poll, both relays read, and that of events locks and deletes. The rest is a poll under way, and the gauges.
    let polls = began.elapsed().as_millis() as i64 / POLL_PAUSE_MS;
    assert!(reads <= 4 * polls + 10 + polls / 25, "{reads} reads for 200 events, in the time of {polls} polls");
}
