//! Why a use case did not happen.

use db::failure::{self, WorkError};
use domain::orders::price::{Price, Unusable};
use domain::{Invalid, Refusal, RuleError};
use sea_orm::DbErr;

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
    /// The price that a hold would have had.
    #[error("the total is not the expected one")]
    PriceChanged(Box<Price>),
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

impl Error {
    pub(crate) fn is_lock_refused(&self) -> bool {
        self.of_database().is_some_and(failure::is_lock_refused)
    }

    pub fn is_disk_full(&self) -> bool {
        self.of_database().is_some_and(failure::is_disk_full)
    }

    /// The database is down, slow or full: nothing is wrong with the request itself.
    pub fn is_outage(&self) -> bool {
        self.of_database().is_some_and(failure::is_outage)
    }
}

impl WorkError for Error {
    fn of_database(&self) -> Option<&DbErr> {
        if let Self::Database(error) = self { Some(error) } else { None }
    }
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
