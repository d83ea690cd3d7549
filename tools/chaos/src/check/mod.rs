//! Holds the clients' history against the final state, which it reads with SQL of its own.

mod automations;
mod campaigns;
mod experiments;
mod issuing;
mod regulars;
mod spending;

use std::collections::HashSet;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement, TryGetableMany};
use uuid::Uuid;

use crate::history::{History, Rule};
use crate::{Run, least_work};

pub async fn check(run: &Run) -> anyhow::Result<()> {
    let (sql, history) = (run.cluster.sql().await, &run.history);
    issuing::check(&sql, history).await?;
    spending::check(&sql, history).await?;
    automations::check(&sql, history).await?;
    campaigns::check(&sql, history).await?;
    experiments::check(&sql, history).await?;
    regulars::check(&sql, history).await?;
    check_results(&sql, history).await?;
    check_topics(run, &sql).await?;
    let verified = run.cluster.backing.command(&["verify"]).await;
    history.require(verified.status.success(), Rule::Miscounted, || {
        format!("couponry verify fails:\n{}", String::from_utf8_lossy(&[verified.stdout, verified.stderr].concat()))
    });
    if !run.cluster.workers.is_empty() {
        crate::workers::check(run).await;
    }
    let unseen =
        ["customers with rewards", "orders in a control group"].into_iter().filter(|it| history.counted(it) == 0);
    for what in least_work::missing(history).chain(unseen) {
        history.violated(Rule::TooIdle, format!("there were too few {what}"));
    }
    Ok(())
}

async fn check_results(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let templates: Vec<(Uuid, i64, i64, i64, i64)> = rows(sql, include_str!("results.sql")).await?;
    history.require(!templates.is_empty(), Rule::Unfinished, || "no order was added to the results".to_owned());
    for (id, orders, discount, stored_orders, stored_discount) in templates {
        let (counted, stored) = ((orders, discount), (stored_orders, stored_discount));
        let differing = || format!("the template {id} has {stored:?} in its results, and {counted:?} in the ledger");
        history.require(counted == stored, Rule::Lost, differing);
    }
    Ok(())
}

async fn check_topics(run: &Run, sql: &DatabaseConnection) -> anyhow::Result<()> {
    let (backing, history) = (&run.cluster.backing, &run.history);
    let (mut announced, mut event_ids) = (HashSet::new(), HashSet::new());
    for event in backing.topic("events.v1").await.read().await.iter().map(|record| record.json()) {
        event_ids.extend(event["id"].as_str().map(String::from));
        if event["type"] == "couponry.coupon.issued" || event["type"] == "couponry.redemption.confirmed" {
            announced.extend(event["subject"].as_str().and_then(|id| id.parse::<Uuid>().ok()));
        }
    }
    let due = "SELECT id, 'coupon' FROM coupons UNION ALL SELECT id, 'confirmation' FROM redemptions WHERE status = 'confirmed'";
    for (id, what) in rows::<(Uuid, String)>(sql, due).await? {
        history.require(announced.contains(&id), Rule::Lost, || format!("Kafka has no event for the {what} {id}"));
    }
    run.webhook.check(run, &event_ids);
    for letter in backing.topic("dead-letters.v1").await.read().await {
        history.violated(Rule::Unfinished, format!("a passing fault made a dead letter: {:?}", letter.headers));
    }
    Ok(())
}

async fn rows<Row: TryGetableMany>(sql: &DatabaseConnection, query: &str) -> anyhow::Result<Vec<Row>> {
    let found = sql.query_all_raw(Statement::from_string(DbBackend::Postgres, query)).await?;
    Ok(found.iter().map(|row| row.try_get_many_by_index()).collect::<Result<_, _>>()?)
}
