//! Why a database was not migrated, or cannot be used.

use sea_orm::{DbErr, RuntimeErr, sqlx};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a later version has applied {0}; run that version")]
    LaterVersion(String),
    #[error(
        "the upgrade to {0} was never finished, and this version cannot run beside the one before that; stop every \
         process, and run couponry migrate --finish"
    )]
    EarlierUpgradeUnfinished(&'static str),
    #[error(
        "a version before {version} seems to be running, and finishing would break it: it has {connections} \
         connection(s) to the database, counting those with no application_name. Stop it first. If the connections \
         are another program's, add --force"
    )]
    EarlierVersionRuns { version: &'static str, connections: i64 },
    #[error(
        "{0} could not get its lock, because another transaction keeps it; pg_stat_activity shows the long ones. \
         Nothing is lost, and the next try goes on from here"
    )]
    Locked(String),
    #[error(transparent)]
    Database(#[from] DbErr),
}

impl Error {
    /// Names the task if it failed only for want of a lock, so that it can be tried again.
    pub(crate) fn in_task(self, name: &str) -> Self {
        /// The lock timed out, or its wait was part of a deadlock.
        const STATES: [&str; 2] = ["55P03", "40P01"];
        let Self::Database(DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))) =
            &self
        else {
            return self;
        };
        let state = cause.as_database_error().and_then(|cause| cause.code());
        if state.is_some_and(|state| STATES.contains(&&*state)) { Self::Locked(name.to_owned()) } else { self }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        DbErr::Exec(RuntimeErr::SqlxError(error.into())).into()
    }
}
