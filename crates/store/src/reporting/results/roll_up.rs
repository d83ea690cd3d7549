//! Keeps the results up with the ledger. A batch and the note of how far it came commit together, so nothing is added twice.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::reporting::results::Slot;
use sea_orm::sea_query::Expr;
use sea_orm::{DbErr, EntityTrait};

use super::tables::{customer, gap, progress, series, total};
use super::{movements, tally};
use crate::orders::ledger;
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Database, Error, Reader, Result, Txn};

/// It has no subject.
pub const JOB: Kind = Kind("add_up_results");
/// A ledger that grows by this much in a second is in a rush, when orders need the database more than reports do.
const RUSH_ENTRIES: u64 = 500;
/// How far the results may fall behind to make room for a rush.
const LONGEST_DELAY: TimeDelta = TimeDelta::minutes(5);
const READERS_WAIT: Duration = Duration::from_secs(3);
const PAUSE_WHILE_TAKEN: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug)]
pub struct Freshness {
    /// Everything before this time is in the results.
    pub as_of: DateTime<Utc>,
    pub is_up_to_date: bool,
}

#[derive(PartialEq)]
pub enum Step {
    Finished,
    MoreToAdd,
    TakenByAnother,
}

pub(crate) async fn added_until(sql: &impl Reader) -> Result<DateTime<Utc>> {
    let row = progress::Entity::find().one(sql).await?.ok_or(DbErr::RecordNotFound("result_progress".to_owned()))?;
    Ok(time_of(&row))
}

fn time_of(row: &progress::Model) -> DateTime<Utc> {
    DateTime::from_timestamp_micros(row.added_until_micros).unwrap_or_default()
}

/// The present time, and that of the oldest movement which is yet to be added. Asking writes nothing.
async fn oldest_waiting(db: &Database) -> Result<(DateTime<Utc>, Option<DateTime<Utc>>)> {
    let now = ledger::ledger_time(db).await? + TimeDelta::microseconds(1);
    Ok((now, movements::first_time_in(db, &(added_until(db).await?..now)).await?))
}

/// For the job. `None` if it has made way for a rush.
pub async fn add_batch(db: &Database) -> Result<Option<Step>> {
    let (now, Some(oldest)) = oldest_waiting(db).await? else { return Ok(Some(Step::Finished)) };
    if now - oldest < LONGEST_DELAY && is_in_a_rush(db, now).await? {
        return Ok(None);
    }
    step(db, ledger::seal(db).await?).await.map(Some)
}

async fn is_in_a_rush(db: &Database, now: DateTime<Utc>) -> Result<bool> {
    Ok(sql::reaches(db, movements::entries_in(&(now - TimeDelta::seconds(1)..now)), RUSH_ENTRIES).await?)
}

/// For a reader of the time before `end`, who then sees the orders that were confirmed before the request. If that takes too
/// long, or the database takes no writes, the figures so far are still worth showing. In a rush it adds one batch at most.
pub async fn catch_up(db: &Database, end: Slot) -> Result<Freshness> {
    let (now, oldest) = oldest_waiting(db).await?;
    if oldest.is_none_or(|oldest| oldest >= end.start()) {
        return Ok(Freshness { as_of: oldest.unwrap_or(now), is_up_to_date: true });
    }
    let add = async {
        let (is_in_a_rush, sealed) = (is_in_a_rush(db, now).await?, ledger::seal(db).await?);
        loop {
            match step(db, sealed).await? {
                Step::Finished => return Ok::<_, Error>(Some(sealed)),
                _ if is_in_a_rush => return Ok(None),
                Step::MoreToAdd => {}
                Step::TakenByAnother => tokio::time::sleep(PAUSE_WHILE_TAKEN).await,
            }
        }
    };
    // A failure is left to the background job, which meets it too and reports it.
    if let Ok(Ok(Some(as_of))) = tokio::time::timeout(READERS_WAIT, add).await {
        return Ok(Freshness { as_of, is_up_to_date: true });
    }
    let as_of = added_until(db).await?;
    Ok(Freshness { as_of, is_up_to_date: as_of >= end.start() })
}

async fn step(db: &Database, sealed: DateTime<Utc>) -> Result<Step> {
    let add = |txn| async move {
        let Some(row) = sql::for_writing_if_free(progress::Entity::find()).one(&txn).await? else {
            return Ok(if added_until(&txn).await? < sealed { Step::TakenByAnother } else { Step::Finished });
        };
        // The seal may have been brought back since, from where a wrong clock had put it.
        let period = time_of(&row)..sealed.min(ledger::ledger_time(&txn).await?);
        if period.is_empty() {
            return Ok(Step::Finished);
        }
        let batch = movements::first_batch(&txn, period.clone()).await?;
        tally::add(&txn, &batch.movements).await?;
        set_progress(&txn, batch.end).await?;
        Ok(if batch.end < period.end { Step::MoreToAdd } else { Step::Finished })
    };
    db.write(add).await
}

async fn set_progress(txn: &Txn, time: DateTime<Utc>) -> Result<()> {
    let micros = Expr::val(time.timestamp_micros());
    progress::Entity::update_many().col_expr(progress::Column::AddedUntilMicros, micros).exec(txn).await?;
    Ok(())
}

/// For when entries will again be dated `time`. Running totals can only be added to at their end, so they start afresh.
pub(crate) async fn start_again_if_past(txn: &Txn, time: DateTime<Utc>) -> Result<()> {
    sql::for_writing(progress::Entity::find()).all(txn).await?;
    if added_until(txn).await? > time {
        sql::empty::<customer::Entity>(txn).await?;
        sql::empty::<gap::Entity>(txn).await?;
        sql::empty::<total::Entity>(txn).await?;
        sql::empty::<series::Entity>(txn).await?;
        set_progress(txn, DateTime::UNIX_EPOCH).await?;
        jobs::enqueue(txn, JOB, jobs::NO_SUBJECT, None, AT_ONCE).await?;
    }
    Ok(())
}
