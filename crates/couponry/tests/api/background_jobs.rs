//! The distribution service's jobs: an item that keeps failing holds up no other, and the operator is told of it.

use chrono::TimeDelta;
use sea_orm::{ConnectionTrait, DatabaseConnection, TransactionTrait};
use serde_json::json;
use testkit::app::{App, MOVABLE_CLOCK, OPERATOR_KEY, Tier, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::count;
use crate::customers::{erase, erasure_completes};
use crate::distributions::file_of;
use crate::grants_cluster::grant;
use crate::redis_cluster::marks_are_swept;
use crate::visitor::{Visitor, assert_shows};

on_both_tiers!(
    a_distribution_that_cannot_be_started_holds_up_no_other,
    a_batch_of_codes_that_cannot_be_written_holds_up_no_other,
    an_erasure_that_fails_is_shown_as_failing_while_others_complete,
);

const LONGEST_RETRY: TimeDelta = TimeDelta::minutes(1);

pub async fn run(sql: &DatabaseConnection, statements: &str) {
    sql.execute_unprepared(statements).await.unwrap();
}

/// Waits for the job to count a failure, which is how an operator hears of it.
async fn job_fails(app: &App, job: &str) {
    let (worker, series) = (app.processes.last().unwrap(), format!(r#"job_failures_total{{name="{job}"}}"#));
    eventually(&format!("{job} to fail"), async || worker.metric(&series).await > 0.0).await;
}

async fn is_shown_as_failing(app: &App, job: &str, subject: &str) {
    let operator = Visitor::new(app, OPERATOR_KEY).await;
    let row = format!("<td>{job}<small>{subject}");
    eventually("the Health page", async || operator.get("/admin/health").await.text.contains(&row)).await;
    // A process measures the backlogs when it starts.
    let admin = app.backing.spawn(if app.backing.tier == Tier::Cluster { "couponry-admin" } else { "couponry" }).await;
    eventually("the metric", async || admin.metric(&format!(r#"jobs_failing{{name="{job}"}}"#)).await == 1.0).await;
}

/// The statements that make the database refuse such rows, and that put it right.
pub fn refusing_updates(tier: Tier, table: &str, refused: &str) -> (String, String) {
    match tier {
        Tier::Embedded => (
            format!(
                "CREATE TRIGGER fault BEFORE UPDATE ON {table} WHEN {refused} BEGIN SELECT RAISE(ABORT, 'refused'); END"
            ),
            "DROP TRIGGER fault".to_owned(),
        ),
        Tier::Cluster => (
            format!("ALTER TABLE {table} ADD CONSTRAINT fault CHECK (NOT ({}))", refused.replace("NEW.", "")),
            format!("ALTER TABLE {table} DROP CONSTRAINT fault"),
        ),
    }
}

async fn a_distribution_that_cannot_be_started_holds_up_no_other(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let schedule = async |rows| {
        id_of(&app.admin.upload(&id, file_of(rows)).query("send_at", &from_now(3600 * rows as i64)).await.is(202))
    };
    let (damaged, sound) = (schedule(1).await, schedule(2).await);
    run(&sql, "UPDATE distributions SET status = 'damaged' WHERE row_count = 1").await;
    app.backing.advance_clock(TimeDelta::hours(1));
    job_fails(&app, "advance_distributions").await;

    app.backing.advance_clock(TimeDelta::hours(1));

    app.admin.distribution_once(&sound, "completed").await;
    run(&sql, "UPDATE distributions SET status = 'scheduled' WHERE row_count = 1").await;
    app.backing.advance_clock(LONGEST_RETRY);
    app.admin.distribution_once(&damaged, "completed").await;
}

async fn a_batch_of_codes_that_cannot_be_written_holds_up_no_other(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let (fault, repair) = refusing_updates(tier, "code_batches", "NEW.requested = 7 AND NEW.generated > 0");
    let ask_for = async |count: u32| {
        let batch = app.admin.post(&format!("/admin/v1/templates/{id}/codes"), json!({"count": count})).await.is(202);
        format!("/admin/v1/code-batches/{}", id_of(&batch))
    };
    let is_complete = async |batch: &str| app.admin.get(batch).await.is(200)["status"] == "completed";
    run(&sql, &fault).await;
    let refused = ask_for(7).await;
    job_fails(&app, "generate_codes").await;
    is_shown_as_failing(&app, "generate_codes", refused.rsplit('/').next().unwrap()).await;

    // It takes two steps.
    let sound = ask_for(5001).await;

    eventually("the sound batch", async || is_complete(&sound).await).await;
    run(&sql, &repair).await;
    eventually("the refused batch", async || is_complete(&refused).await).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM codes").await, 5008);
    assert_shows(&Visitor::new(&app, OPERATOR_KEY).await.get("/admin/health").await, 200, "<dt>Failing</dt><dd>None");
}

async fn an_erasure_that_fails_is_shown_as_failing_while_others_complete(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    app.admin.distribute(app.admin.upload(&id, "customer_id\nann\n")).await;
    // Only Ann has a coupon to revoke.
    let (fault, repair) = refusing_updates(tier, "coupons", "NEW.revoked_at IS NOT NULL");
    run(&sql, &fault).await;
    let refused = id_of(&app.admin.act("/admin/v1/customers/ann/erase").await.is(202));
    job_fails(&app, "erase_one_customer").await;

    erase(&app, "bob").await;

    is_shown_as_failing(&app, "erase_one_customer", &refused).await;
    run(&sql, &repair).await;
    erasure_completes(&app, &refused).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM coupons WHERE customer_id = 'ann'").await, 0);
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn on_the_cluster_tier_an_erasure_that_times_out_holds_up_no_other() {
    let app = App::start(Tier::Cluster).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    app.engine.coupon(&id, "ann").await;
    let holder = sql.begin().await.unwrap();
    holder.execute_unprepared("SELECT FROM coupons WHERE customer_id = 'ann' FOR UPDATE").await.unwrap();
    let blocked = id_of(&app.admin.act("/admin/v1/customers/ann/erase").await.is(202));

    erase(&app, "bob").await;

    assert_eq!(count(&sql, "SELECT count(*) FROM coupons WHERE customer_id = 'ann'").await, 1);
    holder.rollback().await.unwrap();
    erasure_completes(&app, &blocked).await;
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
    let app = App::start_with(Tier::Cluster, &[("KAFKA__PARTITIONS", "1"), MOVABLE_CLOCK]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let waiting = id_of(&app.admin.upload(&id, file_of(1)).query("send_at", &from_now(3600)).await.is(202));
    marks_are_swept(&app).await;
    run(&sql, "UPDATE templates SET metadata = '?'").await;
    run(&sql, "INSERT INTO cache_marks (template_id, kind) SELECT id, 'changed' FROM templates").await;
    marks_are_swept(&app).await;
    app.backing.advance_clock(TimeDelta::hours(1));
    app.backing.topic("distribution.v1").await.await_records(1, |step| step.key == waiting).await;

    let other = app.admin.template(json!({})).await;
    app.admin.distribute(app.admin.upload(&other, file_of(1))).await;

    is_shown_as_failing(&app, "advance_distributions", &waiting).await;
    run(&sql, "UPDATE templates SET metadata = '{}'").await;
    app.admin.distribution_once(&waiting, "completed").await;
}
