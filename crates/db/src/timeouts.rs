//! How long the database is waited for.

use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, DbErr};

use crate::failure::outage;

/// The server has shorter limits of its own. This one is for a server that has frozen or been cut off.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// How long anything waits for a connection, or for its turn to write to SQLite.
pub(crate) const CONNECTION_WAIT: Duration = Duration::from_secs(5);
pub(crate) const PING_AFTER_IDLE: Duration = Duration::from_secs(1);

pub(crate) async fn bounded<T>(call: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    let silent = || outage(format!("no answer in {ANSWER_TIMEOUT:?}"));
    tokio::time::timeout(ANSWER_TIMEOUT, call).await.unwrap_or_else(|_| Err(silent()))
}

/// For a transaction that reads or writes whole tables.
pub async fn lift_timeouts(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    if txn.get_database_backend() == DbBackend::Postgres {
        txn.execute_unprepared(
            "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on",
        )
        .await?;
    }
    Ok(())
}
