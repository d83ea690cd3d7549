//! Once the faults stop, everything must finish by itself.

use std::time::{Duration, Instant};

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use crate::Run;
use crate::history::Rule;

const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(250);
const FIGURES_BEHIND: &str = "SELECT 1 FROM experiments WHERE (SELECT sum(revenue) FROM experiment_orders) IS DISTINCT FROM \
    (figures::jsonb #>> '{treated,revenue,total}')::numeric + (figures::jsonb #>> '{control,revenue,total}')::numeric";

pub async fn wait(run: &Run) {
    let (sql, mut deadline, mut furthest) = (run.cluster.sql().await, Instant::now() + PATIENCE, None);
    loop {
        let undone = all_undone(run, &sql).await;
        if undone.is_empty() {
            return;
        }
        // The longer the run, the more its webhook has to catch up on, so the time counts from when that last advanced.
        let position = webhook_position(&sql).await;
        if position > furthest {
            (furthest, deadline) = (position, Instant::now() + PATIENCE);
        }
        if Instant::now() > deadline {
            return run.history.violated(Rule::Unfinished, format!("after {PATIENCE:?}: {}", undone.join("; ")));
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn webhook_position(sql: &DatabaseConnection) -> Option<i64> {
    let query = Statement::from_string(DbBackend::Postgres, "SELECT next_entry FROM webhooks");
    sql.query_one_raw(query).await.ok()??.try_get_by_index(0).ok()
}

async fn all_undone(run: &Run, sql: &DatabaseConnection) -> Vec<String> {
    let mut all = Vec::new();
    for service in run.cluster.services() {
        let readiness = service.ops.get("/readyz").try_send().await.map(|reply| reply.json());
        if !readiness.as_ref().is_ok_and(|readiness| readiness["status"] == "ready") {
            all.push(format!("{} is not ready: {readiness:?}", service.name));
        }
    }
    let grants = run.history.grants.borrow().len();
    for (undone, query) in [
        ("a distribution is running", "SELECT 1 FROM distributions WHERE status NOT IN ('completed', 'revoked')"),
        ("a code's coupons are being revoked", "SELECT 1 FROM code_revocations WHERE finished_at IS NULL"),
        (
            "grants are not served",
            &format!("SELECT 1 FROM coupons WHERE grant_id IS NOT NULL HAVING count(*) < {grants}"),
        ),
        ("an import is running", "SELECT 1 FROM code_imports WHERE stage = 'running'"),
        ("an erasure is running", "SELECT 1 FROM erasures WHERE finished_at IS NULL"),
        ("a lapsed hold is not given back", "SELECT 1 FROM redemptions WHERE status = 'held'"),
        ("a job is failing", "SELECT 1 FROM jobs WHERE failing_since IS NOT NULL"),
        ("the outbox is not empty", "SELECT 1 FROM outbox"),
        (
            "Kafka or the automations are behind the log",
            "SELECT 1 FROM event_log_marks WHERE name <> 'cleared' HAVING min(position) < max(position)",
        ),
        (
            "the webhook is behind the log",
            "SELECT 1 FROM webhooks, event_log_marks WHERE name = 'end' AND next_entry <= position",
        ),
        ("a reward is pending", "SELECT 1 FROM rewards WHERE status = 'pending'"),
        ("a control group's figures are behind its orders", FIGURES_BEHIND),
        ("a delivery is to be retried", "SELECT 1 FROM webhook_retries"),
        ("the cache has not been told of a change", "SELECT 1 FROM cache_marks"),
    ] {
        if !matches!(sql.query_one_raw(Statement::from_string(DbBackend::Postgres, query)).await, Ok(None)) {
            all.push(undone.to_owned());
        }
    }
    if all.is_empty() { Vec::from_iter(first_stale_lookup(run, sql).await) } else { all }
}

/// Every lookup is made, so that one round refreshes all that have only expired.
async fn first_stale_lookup(run: &Run, sql: &DatabaseConnection) -> Option<String> {
    let query = Statement::from_string(
        DbBackend::Postgres,
        "SELECT id::text, issued, stock, ended_at IS NOT NULL FROM templates",
    );
    let Ok(templates) = sql.query_all_raw(query).await else { return Some("the database does not answer".to_owned()) };
    let mut first = None;
    for (id, issued, stock, has_ended) in
        templates.iter().flat_map(|row| row.try_get_many_by_index::<(String, i64, Option<i64>, bool)>())
    {
        for engine in run.cluster.apis("engine") {
            let shown = engine.look_up(&id).try_send().await.map(|reply| reply.json()).unwrap_or_default();
            let has_its_counts = (shown["issued"].as_i64(), shown["stock"].as_i64()) == (Some(issued), stock);
            if !(if has_ended { shown["code"] == "template_ended" } else { has_its_counts }) {
                first.get_or_insert(format!(
                    "template {id} has issued {issued} of {stock:?}, but its lookup is {shown}"
                ));
            }
        }
    }
    first
}
