//! Why a database was not migrated, or cannot be used.

use sea_orm::{DbErr, RuntimeErr};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a later version has applied {0}; run that version")]
    LaterVersion(String),
    #[error("another transaction keeps a lock that the migration needs; pg_stat_activity shows the long ones")]
    Locked,
    #[error(transparent)]
    Database(DbErr),
}

impl From<DbErr> for Error {
    fn from(error: DbErr) -> Self {
        /// The lock timed out, or its wait was part of a deadlock.
        const LOCK_STATES: [&str; 2] = ["55P03", "40P01"];
        let (DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause))) = &error else {
            return Self::Database(error);
        };
        let state = cause.as_database_error().and_then(|cause| cause.code());
        if state.is_some_and(|state| LOCK_STATES.contains(&&*state)) { Self::Locked } else { Self::Database(error) }
    }
}
