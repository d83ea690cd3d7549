//! Finds a time before which the ledger is complete, without making any writer wait.
//!
//! A writer shares the ledger's lock until it commits, and dates its entries after it has the lock. A reader records a
//! time, and then waits for those who hold the lock at that moment. Whoever takes it later dates its entries later.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::sea_query::Expr;
use sea_orm::{ConnectionTrait, DbErr, EntityTrait, FromQueryResult, QuerySelect, RuntimeErr, Select};
use serde::Deserialize;

use crate::sql::{self, LockSpace};
use crate::tables::ledger_seal::{Column, Entity};
use crate::{Database, Reader, Result};

/// Longer than the server lets a writer wait for a lock, or stand idle in its transaction.
const WRITERS_WAIT: Duration = Duration::from_secs(15);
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
        let now = if sql::is_postgres(sql) { Expr::cust("clock_timestamp()") } else { Expr::val(crate::now()) };
        Entity::find().select_only().column(Column::SealedAtMicros).expr_as(now, "now")
    }

    /// Never behind the seal, even if the clock has stepped back.
    pub fn time(read: Option<Self>) -> Result<DateTime<Utc>> {
        let clock = read.ok_or(DbErr::RecordNotFound("ledger_seal".to_owned()))?;
        Ok(clock.now.max(DateTime::from_timestamp_micros(clock.sealed_at_micros).unwrap_or_default()))
    }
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
        let late = |_| DbErr::Conn(RuntimeErr::Internal("a writer of the ledger did not finish".to_owned()));
        tokio::time::timeout(WRITERS_WAIT, wait_for_present_writers(db)).await.map_err(late)??;
    }
    Ok(time)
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
    let holders = sql::statement(db, include_str!("writers.postgres.sql"), [LockSpace::Ledger.key(&[]).into()]);
    db.query_all_raw(holders).await?.iter().map(|row| Ok(row.try_get_by_index(0)?)).collect()
}
