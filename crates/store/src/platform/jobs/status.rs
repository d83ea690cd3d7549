//! How the jobs are doing, for the operator.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use uuid::Uuid;

use crate::platform::tables::job::{Column, Entity, Model};
use crate::{Reader, Result};

/// Work that is waiting.
#[derive(Clone, Copy, Default)]
pub struct Waiting {
    pub count: u64,
    /// When the first of it began to wait.
    pub since: Option<DateTime<Utc>>,
}

impl Waiting {
    pub fn and(self, other: Self) -> Self {
        Self { count: self.count + other.count, since: self.since.into_iter().chain(other.since).min() }
    }
}

/// The jobs of one kind. None is in both.
#[derive(Clone, Copy, Default)]
pub struct Backlog {
    /// Those that no worker has taken, though their time has come.
    pub due: Waiting,
    pub failing: Waiting,
}

pub struct Failure {
    pub kind: String,
    /// `None` for a job of the whole installation.
    pub subject: Option<Uuid>,
    pub shop_id: Option<String>,
    pub attempts: i64,
    pub since: DateTime<Utc>,
    pub error: String,
}

/// Only the kinds that have any are listed.
pub async fn backlogs(sql: &impl Reader) -> Result<BTreeMap<String, Backlog>> {
    const DUE_SINCE: &str = "min(CASE WHEN due_at > scheduled_at THEN due_at ELSE scheduled_at END)";
    let due = Entity::find().filter(Column::DueAt.lte(sql.now())).filter(Column::FailingSince.is_null());
    let mut kinds = BTreeMap::<String, Backlog>::new();
    for (kind, waiting) in count_by_kind(sql, due, DUE_SINCE).await? {
        kinds.entry(kind).or_default().due = waiting;
    }
    for (kind, waiting) in count_by_kind(sql, failing(), "min(failing_since)").await? {
        kinds.entry(kind).or_default().failing = waiting;
    }
    Ok(kinds)
}

/// Those that have been failing for longest.
pub async fn failures(sql: &impl Reader, limit: u64) -> Result<Vec<Failure>> {
    let failure = |Model { kind, subject, shop_id, attempts, failing_since, last_error, .. }| Failure {
        kind,
        subject: Some(subject).filter(|id| !id.is_nil()),
        shop_id,
        attempts,
        since: failing_since.unwrap_or_default(),
        error: last_error.unwrap_or_default(),
    };
    Ok(failing().order_by_asc(Column::FailingSince).limit(limit).all(sql).await?.into_iter().map(failure).collect())
}

fn failing() -> Select<Entity> {
    Entity::find().filter(Column::FailingSince.is_not_null())
}

async fn count_by_kind(sql: &impl Reader, jobs: Select<Entity>, since: &'static str) -> Result<Vec<(String, Waiting)>> {
    let counts = jobs.select_only().column(Column::Kind).exprs(["count(*)", since].map(Expr::cust));
    let rows: Vec<(String, i64, _)> = counts.group_by(Column::Kind).into_tuple().all(sql).await?;
    Ok(rows.into_iter().map(|(kind, count, since)| (kind, Waiting { count: count.unsigned_abs(), since })).collect())
}
