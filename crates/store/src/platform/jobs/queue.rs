//! Asking for work. A job's row is the last that its worker locks, so take the subject's own locks first.

use chrono::{DateTime, Utc};
use db::clock::FAR_AHEAD;
use db::{Topic, sql};
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use crate::platform::tables::job::{Column, Entity, Model};
use crate::{Database, Result, Txn};

pub const ENQUEUED: Topic = Topic("jobs");
/// Not the time, because a worker's clock may be behind this one.
pub const AT_ONCE: DateTime<Utc> = DateTime::UNIX_EPOCH;
/// The subject of a job that serves the whole installation.
pub const NO_SUBJECT: Uuid = Uuid::nil();
const ROWS_PER_STATEMENT: usize = 1000;

/// The name of a kind of job, which is stored, and labels its metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(pub &'static str);

pub struct Wanted {
    pub subject: Uuid,
    /// Shops take turns. `None` is the platform.
    pub shop_id: Option<String>,
    pub due_at: DateTime<Utc>,
}

/// The job will run after this transaction has committed, and no later than it would have otherwise.
pub async fn enqueue(
    txn: &Txn,
    kind: Kind,
    subject: impl Into<Uuid>,
    shop_id: Option<&str>,
    due_at: DateTime<Utc>,
) -> Result<()> {
    enqueue_all(txn, kind, vec![Wanted { subject: subject.into(), shop_id: shop_id.map(String::from), due_at }]).await
}

/// [`enqueue`] for distinct subjects.
pub async fn enqueue_all(txn: &Txn, kind: Kind, mut jobs: Vec<Wanted>) -> Result<()> {
    jobs.sort_unstable_by_key(|job| job.subject);
    let row = |Wanted { subject, shop_id, due_at }: &Wanted| Model {
        subject: *subject,
        kind: kind.0.to_owned(),
        shop_id: shop_id.clone(),
        due_at: *due_at,
        owner: None,
        again_at: None,
        attempts: 0,
        cursor: None,
        last_error: None,
        failing_since: None,
        scheduled_at: txn.now(),
    };
    for some in jobs.chunks(ROWS_PER_STATEMENT) {
        let rows = some.iter().map(|job| row(job).into_active_model());
        let mut upsert = Entity::insert_many(rows).build(txn.get_database_backend());
        upsert.sql = format!("{}\n{}", upsert.sql, include_str!("enqueue.sql"));
        txn.execute_raw(upsert).await?;
        txn.wake(ENQUEUED);
    }
    Ok(())
}

/// For a subject that has changed: each job that waits on it looks at it again.
pub async fn hasten_all_about(txn: &Txn, subject: impl Into<Uuid>) -> Result<()> {
    hasten(txn, Column::Subject.eq(subject.into())).await
}

/// A subquery for the subjects that have such a job.
pub fn subjects_of(kind: Kind) -> SelectStatement {
    Entity::find().filter(Column::Kind.eq(kind.0)).select_only().column(Column::Subject).into_query()
}

/// A job that was scheduled under a clock which ran ahead would wait until then.
pub async fn bring_back_times_ahead(db: &Database) -> Result<()> {
    let ahead = || Column::ScheduledAt.gt(db.now() + FAR_AHEAD);
    if !sql::reaches(db, Entity::find().filter(ahead()), 1).await? {
        return Ok(());
    }
    let end_leases = |txn: Txn| async move {
        Entity::update_many().filter(ahead()).col_expr(Column::Owner, Expr::val(None::<Uuid>)).exec(&txn).await?;
        hasten(&txn, ahead()).await
    };
    db.write(end_leases).await
}

async fn hasten(txn: &Txn, jobs: Expr) -> Result<()> {
    let unless_taken = |column: Column, time| Expr::case(Column::Owner.is_null(), time).finally(column.into_expr());
    let update = (Entity::update_many().filter(jobs))
        .col_expr(Column::DueAt, unless_taken(Column::DueAt, AT_ONCE).into())
        .col_expr(Column::AgainAt, Expr::val(AT_ONCE))
        .col_expr(Column::ScheduledAt, unless_taken(Column::ScheduledAt, txn.now()).into());
    if update.exec(txn).await?.rows_affected > 0 {
        txn.wake(ENQUEUED);
    }
    Ok(())
}
