//! Why a use case did not happen.

use domain::price::Unusable;
use domain::{Invalid, Refusal, RuleError};
use sea_orm::sqlx::postgres::PgDatabaseError;
use sea_orm::{ConnAcquireErr, DbErr, RuntimeErr, SqlErr, sqlx};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The coupons and codes that stop a hold, in the order of its request.
    #[error("a coupon or code cannot be used")]
    Unusable(Vec<Unusable>),
    /// The coupons and codes that stop the late confirmation of a hold.
    #[error("the hold has lapsed, and a coupon or code cannot be used again")]
    LapsedAndUnusable(Vec<Unusable>),
    /// Another transaction has a row that this one was told not to wait for.
    #[error("another transaction has one of the rows")]
    Busy,
    /// Unknown, or somebody else's: callers are not told which.
    #[error("there is no such {0}")]
    NotFound(&'static str),
    #[error("This Idempotency-Key was used for a different request.")]
    IdempotencyKeyReused,
    #[error(transparent)]
    Database(#[from] DbErr),
}

#[derive(Debug, thiserror::Error)]
#[error("the database has stopped answering; try again once it is back")]
pub(crate) struct ServerLost;

impl Error {
    /// The transaction lost a race and was rolled back; run again, it will see the winner.
    pub(crate) fn lost_a_race(&self) -> bool {
        let Self::Database(error) = self else { return false };
        matches!(error.sql_err(), Some(SqlErr::UniqueConstraintViolation(_)))
            || matches!(sql_state(error).as_deref(), Some("40001" | "40P01"))
    }

    pub(crate) fn is_lock_refused(&self) -> bool {
        matches!(self, Self::Database(error) if sql_state(error).as_deref() == Some("55P03"))
    }

    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Database(error) if is_disk_full(error))
    }

    /// The database is down, slow or full: nothing is wrong with the request itself.
    pub fn is_outage(&self) -> bool {
        /// Connection, rolled back, out of resources, lock timeout, shutdown or statement timeout, read-only or idle.
        const POSTGRES_CLASSES: [&str; 6] = ["08", "40", "53", "55", "57", "25"];
        /// Busy, locked, I/O error, full, a file cannot be opened.
        const SQLITE_CODES: [u32; 5] = [5, 6, 10, 13, 14];
        let Self::Database(error) = self else { return false };
        match (sql_state(error), driver_error(error)) {
            (_, Some(sqlx::Error::Database(error))) if error.try_downcast_ref().is_some_and(tells_of_lost_worker) => {
                true
            }
            (Some(state), _) if state.len() == 5 => POSTGRES_CLASSES.iter().any(|class| state.starts_with(class)),
            (Some(code), _) => code.parse::<u32>().is_ok_and(|code| SQLITE_CODES.contains(&(code & 0xff))),
            (None, Some(sqlx::Error::Io(_) | sqlx::Error::Protocol(_) | sqlx::Error::PoolTimedOut)) => true,
            _ => matches!(error, DbErr::Conn(_) | DbErr::ConnectionAcquire(_)),
        }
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

pub(crate) fn is_disk_full(error: &DbErr) -> bool {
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

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Self {
        match error {
            RuleError::Refused(refusal) => refusal.into(),
            RuleError::Invalid(invalid) => invalid.into(),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        DbErr::Json(error.to_string()).into()
    }
}

impl From<strum::ParseError> for Error {
    fn from(_: strum::ParseError) -> Self {
        DbErr::Type("a stored state is unknown to this version".to_owned()).into()
    }
}
