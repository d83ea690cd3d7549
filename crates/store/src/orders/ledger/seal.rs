//! Finds a time before which the ledger is complete, without making any writer wait.
//!
//! A writer shares the ledger's lock until it commits, and dates its entries after it has the lock. A reader records a
//! time, and then waits for those who hold the lock at that moment. Whoever takes it later dates its entries later.

use std::time::Duration;

use chrono::{DateTime, Datelike, TimeDelta, Utc};
use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, DbErr, EntityTrait, FromQueryResult, QueryFilter, QuerySelect, Select};
use serde::Deserialize;

use super::first_id_at;
use crate::orders::tables::ledger_entry;
use crate::orders::tables::ledger_seal::{Column, Entity};
use crate::{Database, Error, Reader, Result, Txn, locks};

/// Longer than the server lets a writer wait for a lock, or stand idle in its transaction.
const WRITERS_WAIT: Duration = Duration::from_secs(15);
/// A clock that shows an earlier year has been reset.
const FIRST_YEAR: i32 = 2026;
/// A seal that is less far ahead is waited out.
const VERY_FAR: TimeDelta = TimeDelta::days(7);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The database's clock, which all processes share, and the latest time that a reader was promised.
#[derive(Deserialize, FromQueryResult)]
pub(crate) struct LedgerClock {
    sealed_at_micros: i64,
    now: DateTime<Utc>,
}

impl LedgerClock {
    pub fn select(sql: &impl Reader) -> Select<Entity> {
        let now = match sql.clock().offset().num_milliseconds() {
            _ if !sql::is_postgres(sql) => Expr::val(sql.now()),
            0 => Expr::cust("clock_timestamp()"),
            offset => Expr::cust_with_values("clock_timestamp() + $1 * interval '1 millisecond'", [offset as f64]),
        };
        Entity::find().select_only().column(Column::SealedAtMicros).expr_as(now, "now")
    }

    /// Never behind the seal, even if the clock has stepped back.
    pub fn time(read: Option<Self>) -> Result<DateTime<Utc>> {
        read.map(|clock| clock.now.max(clock.sealed_at())).ok_or_else(missing_seal)
    }

    async fn read(sql: &impl Reader, select: Select<Entity>) -> Result<Self> {
        select.into_model().one(sql).await?.ok_or_else(missing_seal)
    }

    fn sealed_at(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.sealed_at_micros).unwrap_or_default()
    }

    fn is_far_behind_seal(&self) -> bool {
        self.now.year() >= FIRST_YEAR && self.sealed_at() - self.now > VERY_FAR
    }
}

fn missing_seal() -> Error {
    DbErr::RecordNotFound("ledger_seal".to_owned()).into()
}

/// Returns a time before which the ledger is complete for good.
pub async fn seal(db: &Database) -> Result<DateTime<Utc>> {
    let record = |txn| async move {
        let clock = sql::for_writing(LedgerClock::select(&txn)).into_model().one(&txn).await?;
        // Past every entry so far, even one written in this same microsecond.
        let time = LedgerClock::time(clock)? + TimeDelta::microseconds(1);
        Entity::update_many().col_expr(Column::SealedAtMicros, Expr::val(time.timestamp_micros())).exec(&txn).await?;
        Ok(time)
    };
    let time = db.write(record).await?;
    // SQLite has one writer at a time, and that was this one.
    if sql::is_postgres(db) {
        let late = |_| db::failure::outage("a writer of the ledger did not finish");
        tokio::time::timeout(WRITERS_WAIT, wait_for_present_writers(db)).await.map_err(late)??;
    }
    Ok(time)
}

/// The time that an entry would get now.
pub(crate) async fn ledger_time(sql: &impl Reader) -> Result<DateTime<Utc>> {
    LedgerClock::time(LedgerClock::select(sql).into_model().one(sql).await?)
}

pub(crate) async fn database_time(db: &Database) -> Result<DateTime<Utc>> {
    Ok(LedgerClock::read(db, LedgerClock::select(db)).await?.now)
}

/// Lets entries have their true time again, after a reader under a clock that ran ahead has sealed the future.
///
/// The seal is also ahead of a clock that has fallen behind, and then it must stay, or readers would miss entries. So it
/// only comes back from very far, and only over a gap in the ledger, which a jump ahead leaves and a fall behind does not.
/// Gives the new seal, and a time before the entries that were dated ahead.
pub(crate) async fn bring_seal_back(txn: &Txn) -> Result<Option<(DateTime<Utc>, DateTime<Utc>)>> {
    let clock = LedgerClock::read(txn, sql::for_writing(LedgerClock::select(txn))).await?;
    let quarter = (clock.sealed_at() - clock.now) / 4;
    let (from, to) = (clock.now + quarter, clock.sealed_at() - quarter);
    let between = ledger_entry::Column::Id.between(first_id_at(from), first_id_at(to));
    if !clock.is_far_behind_seal() {
        return Ok(None);
    } else if ledger_entry::Entity::find().filter(between).one(txn).await?.is_some() {
        tracing::warn!(latest = %clock.sealed_at(), "the clock seems to be behind, so the ledger keeps its latest time");
        return Ok(None);
    }
    Entity::update_many().col_expr(Column::SealedAtMicros, Expr::val(clock.now.timestamp_micros())).exec(txn).await?;
    Ok(Some((clock.now, from)))
}

pub(crate) async fn seal_is_far_ahead(db: &Database) -> Result<bool> {
    Ok(LedgerClock::read(db, LedgerClock::select(db)).await?.is_far_behind_seal())
}

async fn wait_for_present_writers(db: &Database) -> Result<()> {
    let (mut unfinished, mut pause) = (writers(db).await?, FIRST_PAUSE);
    while !unfinished.is_empty() {
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
        let present = writers(db).await?;
        unfinished.retain(|writer| present.contains(writer));
    }
    Ok(())
}

async fn writers(db: &Database) -> Result<Vec<String>> {
    let holders = sql::statement(db, include_str!("writers.postgres.sql"), [locks::LEDGER.key(&[]).into()]);
    db.query_all_raw(holders).await?.iter().map(|row| Ok(row.try_get_by_index(0)?)).collect()
}
