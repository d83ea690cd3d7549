//! What a failure of the database means.

use sea_orm::sqlx::postgres::PgDatabaseError;
use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr, SqlErr, sqlx};

/// Why the work of a transaction failed.
pub trait WorkError: From<DbErr> {
    fn of_database(&self) -> Option<&DbErr>;
}

#[derive(Debug, thiserror::Error)]
#[error("the database has stopped answering; try again once it is back")]
pub struct ServerLost;

/// An error that counts as an outage.
pub fn outage(cause: impl Into<String>) -> DbErr {
    DbErr::Conn(RuntimeErr::Internal(cause.into()))
}

/// The transaction was rolled back; run again, it will see the winner.
pub(crate) fn lost_a_race(error: &DbErr) -> bool {
    matches!(error.sql_err(), Some(SqlErr::UniqueConstraintViolation(_)))
        || matches!(sql_state(error).as_deref(), Some("40001" | "40P01"))
}

pub fn is_lock_refused(error: &DbErr) -> bool {
    sql_state(error).as_deref() == Some("55P03")
}

pub(crate) fn is_read_only(error: &DbErr) -> bool {
    sql_state(error).as_deref() == Some("25006")
}

/// The database is down, slow or full: nothing is wrong with the request itself.
pub fn is_outage(error: &DbErr) -> bool {
    /// Connection, rolled back, out of resources, lock timeout, shutdown or statement timeout, read-only or idle.
    const POSTGRES_CLASSES: [&str; 6] = ["08", "40", "53", "55", "57", "25"];
    /// Busy, locked, I/O error, full, a file cannot be opened.
    const SQLITE_CODES: [u32; 5] = [5, 6, 10, 13, 14];
    match (sql_state(error), driver_error(error)) {
        (_, Some(sqlx::Error::Database(error))) if error.try_downcast_ref().is_some_and(tells_of_lost_worker) => true,
        (Some(state), _) if state.len() == 5 => POSTGRES_CLASSES.iter().any(|class| state.starts_with(class)),
        (Some(code), _) => code.parse::<u32>().is_ok_and(|code| SQLITE_CODES.contains(&(code & 0xff))),
        (None, Some(sqlx::Error::Io(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut)) => true,
        _ => matches!(error, DbErr::Conn(_) | DbErr::ConnectionAcquire(_)),
    }
}

/// Citus gives these the code of an internal error.
fn tells_of_lost_worker(error: &PgDatabaseError) -> bool {
    let starts = [
        "failure on connection marked as essential",
        "failed to prepare transaction",
        "could not commit transaction for shard",
        "execution cannot recover from multiple connection failures",
    ];
    // This routine passes on libpq's errors, whose words depend on TLS and the locale. A worker's own internal error looks the
    // same, and is as safe to retry.
    let is_libpqs = error.routine() == Some("ReportResultError") && error.code() == "XX000";
    is_libpqs || starts.iter().any(|start| error.message().starts_with(start))
}

pub fn is_disk_full(error: &DbErr) -> bool {
    // PostgreSQL's code, SQLite's, and SQLite's for a log index that cannot grow.
    matches!(sql_state(error).as_deref(), Some("53100" | "13" | "4874"))
}

pub(crate) fn got_no_connection(error: &DbErr) -> bool {
    const REFUSED_BY_PG_HBA: &str = "28000";
    matches!(error, DbErr::ConnectionAcquire(ConnAcquireErr::Timeout))
        || sql_state(error).as_deref() == Some(REFUSED_BY_PG_HBA)
        || driver_error(error).is_some_and(is_unreadable_certificate)
}

/// The TLS library gives this cause no type that could be matched.
pub(crate) fn is_unreadable_certificate(error: &sqlx::Error) -> bool {
    matches!(error, sqlx::Error::Io(error) if error.to_string().contains("UnsupportedCertVersion"))
}

fn driver_error(error: &DbErr) -> Option<&sqlx::Error> {
    match error {
        DbErr::Conn(RuntimeErr::SqlxError(error))
        | DbErr::Exec(RuntimeErr::SqlxError(error))
        | DbErr::Query(RuntimeErr::SqlxError(error)) => Some(error),
        _ => None,
    }
}

fn sql_state(error: &DbErr) -> Option<String> {
    Some(driver_error(error)?.as_database_error()?.code()?.into_owned())
}
