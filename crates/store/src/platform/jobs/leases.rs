//! What a runner does to the table: find jobs, take them, and record how far they came.
//!
//! Each taking has an owner of its own. Whatever is recorded names it, so a worker whose lease has passed to another can
//! commit nothing more.

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use sea_orm::sea_query::{Expr, Func, Query};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
    UpdateMany,
};
use uuid::Uuid;

use super::queue::{AT_ONCE, ENQUEUED, Kind};
use crate::platform::tables::job::{Column, Entity, Model};
use crate::{Reader, Result, Txn};

/// How long a killed worker's job stands still.
pub const LEASE: TimeDelta = TimeDelta::seconds(6);
/// A job that was asked for while it ran is looked at again this soon at the latest. Nothing records whose clock named the
/// time, which may have been far ahead, and a job that is called too early says when it is due.
pub const LATEST_LOOK_AGAIN: TimeDelta = TimeDelta::seconds(30);
/// Shops take turns among this many of the jobs that have been due for longest.
const JOBS_LOOKED_AT: u64 = 5000;
const LONGEST_ERROR: usize = 500;

#[derive(Debug)]
pub struct Due {
    pub kind: String,
    pub subject: Uuid,
    pub shop_id: Option<String>,
}

pub struct Lease {
    pub kind: String,
    pub subject: Uuid,
    pub shop_id: Option<String>,
    /// How often the job has been taken since it last got on, counting this time.
    pub attempts: i64,
    pub cursor: Option<String>,
    pub failing_since: Option<DateTime<Utc>>,
    owner: Uuid,
}

/// What becomes of a job whose step commits.
#[derive(Clone, Copy)]
pub enum Afterwards {
    /// Its worker takes the next step too.
    Kept,
    DueAt(DateTime<Utc>),
    /// The step has changed nothing, so a failure that is on record stays there.
    StillWaiting(DateTime<Utc>),
    Finished,
}

fn of_kinds(kinds: &[Kind]) -> Select<Entity> {
    let is_wanted = sql::without_index(Column::Kind.is_in(kinds.iter().map(|kind| kind.0)));
    Entity::find().filter(is_wanted).order_by_asc(Column::DueAt).select_only()
}

pub async fn next_due_at(sql: &impl Reader, kinds: &[Kind]) -> Result<Option<DateTime<Utc>>> {
    Ok(of_kinds(kinds).column(Column::DueAt).into_tuple().one(sql).await?)
}

/// Those that have waited longest come first. A shop has at most `of_a_shop` of each kind among them.
pub async fn due(sql: &impl Reader, kinds: &[Kind], of_a_shop: usize) -> Result<Vec<Due>> {
    const PLACE: &str = "row_number() OVER (PARTITION BY kind, shop_id ORDER BY due_at, scheduled_at)";
    let columns = [Column::Kind, Column::Subject, Column::ShopId, Column::DueAt, Column::ScheduledAt];
    let oldest = of_kinds(kinds).columns(columns).filter(Column::DueAt.lte(sql.now())).limit(JOBS_LOOKED_AT);
    let mut placed = Query::select();
    placed.columns(columns).expr_as(Expr::cust(PLACE), "place").from_subquery(oldest.into_query(), "oldest");
    let mut first = Query::select();
    first.columns([Column::Kind, Column::Subject, Column::ShopId]).from_subquery(placed, "placed");
    first.and_where(Expr::col("place").lte(of_a_shop as i64));
    first.order_by_columns([Column::DueAt, Column::ScheduledAt].map(|column| (column, sea_orm::Order::Asc)));
    let job = |(kind, subject, shop_id)| Due { kind, subject, shop_id };
    sql.query_all(&first).await?.iter().map(|row| Ok(job(row.try_get_many_by_index()?))).collect()
}

/// Takes those of the jobs that are still due, and that no transaction is changing.
pub async fn take(txn: &Txn, jobs: &[Due]) -> Result<Vec<Lease>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let (now, owner) = (txn.now(), Uuid::new_v4());
    let listed = jobs.iter().fold(Condition::any(), |listed, job| listed.add(is(&job.kind, job.subject)));
    let still_due = Entity::find().filter(listed).filter(Column::DueAt.lte(now));
    let keys = sql::for_writing_if_free(still_due.select_only().columns([Column::Subject, Column::Kind]));
    let is_free = Expr::tuple([Column::Subject.into_expr(), Column::Kind.into_expr()]).in_subquery(keys.into_query());
    let taken = scheduled(Entity::update_many().filter(is_free), Expr::val(now + LEASE), now)
        .col_expr(Column::Owner, Expr::val(owner))
        .col_expr(Column::AgainAt, no_time())
        .col_expr(Column::Attempts, Column::Attempts.into_expr().add(1));
    let lease = |Model { kind, subject, shop_id, attempts, cursor, failing_since, .. }| Lease {
        kind,
        subject,
        shop_id,
        attempts,
        cursor,
        failing_since,
        owner,
    };
    Ok(taken.exec_with_returning(txn).await?.into_iter().map(lease).collect())
}

/// For a failure that happened outside the runner, while the job waited for it.
pub async fn note_failure(txn: &Txn, kind: Kind, subject: impl Into<Uuid>, error: &str) -> Result<()> {
    failed(Entity::update_many().filter(is(kind.0, subject.into())), error, txn.now()).exec(txn).await?;
    Ok(())
}

/// Each method gives false, and changes nothing, if the lease has passed to another worker.
impl Lease {
    pub async fn renew(&self, txn: &Txn) -> Result<bool> {
        applies(txn, self.renewed(txn.now())).await
    }

    /// For the transaction of a step, once that has done its work.
    pub async fn record(&self, txn: &Txn, afterwards: Afterwards, cursor: Option<String>) -> Result<bool> {
        let now = txn.now();
        let update = match afterwards {
            Afterwards::Kept => got_on(self.renewed(now)),
            Afterwards::DueAt(time) => got_on(self.given_back(sooner_if_asked_for(time, now), now)),
            Afterwards::StillWaiting(time) => self.given_back(sooner_if_asked_for(time, now), now),
            Afterwards::Finished => {
                let unwanted = Entity::delete_many().filter(self.is_held()).filter(Column::AgainAt.is_null());
                if unwanted.exec(txn).await?.rows_affected > 0 {
                    return Ok(true);
                }
                got_on(self.given_back(sooner_if_asked_for(now + LATEST_LOOK_AGAIN, now), now))
            }
        };
        applies(txn, update.col_expr(Column::Cursor, Expr::val(cursor))).await
    }

    pub async fn record_failure(&self, txn: &Txn, error: &str, retry_at: DateTime<Utc>) -> Result<bool> {
        applies(txn, failed(self.given_back(Expr::val(retry_at), txn.now()), error, txn.now())).await
    }

    /// For a worker that is stopping. Another may take the job at once, and this attempt does not count.
    pub async fn abandon(&self, txn: &Txn) -> Result<bool> {
        txn.wake(ENQUEUED);
        let uncounted = Expr::cust("CASE WHEN attempts > 0 THEN attempts - 1 ELSE 0 END");
        applies(txn, self.given_back(Expr::val(AT_ONCE), txn.now()).col_expr(Column::Attempts, uncounted)).await
    }

    fn is_held(&self) -> Expr {
        is(&self.kind, self.subject).and(Column::Owner.eq(self.owner))
    }

    fn renewed(&self, now: DateTime<Utc>) -> UpdateMany<Entity> {
        scheduled(Entity::update_many().filter(self.is_held()), Expr::val(now + LEASE), now)
    }

    fn given_back(&self, due_at: Expr, now: DateTime<Utc>) -> UpdateMany<Entity> {
        scheduled(Entity::update_many().filter(self.is_held()), due_at, now)
            .col_expr(Column::Owner, Expr::val(None::<Uuid>))
            .col_expr(Column::AgainAt, no_time())
    }
}

fn is(kind: &str, subject: Uuid) -> Expr {
    Column::Subject.eq(subject).and(Column::Kind.eq(kind))
}

fn no_time() -> Expr {
    Expr::val(None::<DateTime<Utc>>)
}

fn sooner_if_asked_for(time: DateTime<Utc>, now: DateTime<Utc>) -> Expr {
    let latest = Ord::min(time, now + LATEST_LOOK_AGAIN);
    let unless_asked_for = Expr::case(Column::AgainAt.is_null(), time);
    unless_asked_for.case(Column::AgainAt.lt(latest), Column::AgainAt.into_expr()).finally(latest).into()
}

fn scheduled(update: UpdateMany<Entity>, due_at: Expr, now: DateTime<Utc>) -> UpdateMany<Entity> {
    update.col_expr(Column::DueAt, due_at).col_expr(Column::ScheduledAt, Expr::val(now))
}

fn got_on(update: UpdateMany<Entity>) -> UpdateMany<Entity> {
    (update.col_expr(Column::Attempts, Expr::val(0_i64)))
        .col_expr(Column::LastError, Expr::val(None::<String>))
        .col_expr(Column::FailingSince, no_time())
}

fn failed(update: UpdateMany<Entity>, error: &str, now: DateTime<Utc>) -> UpdateMany<Entity> {
    let error: String = error.replace(char::is_control, " ").chars().take(LONGEST_ERROR).collect();
    let since = Func::coalesce([Column::FailingSince.into_expr(), Expr::val(now)]);
    update.col_expr(Column::LastError, Expr::val(error)).col_expr(Column::FailingSince, since.into())
}

async fn applies(txn: &Txn, update: UpdateMany<Entity>) -> Result<bool> {
    Ok(update.exec(txn).await?.rows_affected > 0)
}
