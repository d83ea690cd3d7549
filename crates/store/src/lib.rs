//! The tables, and the transactions that more than one service runs. SQL is the only truth: stock, limits and money
//! are decided here and in no cache.
//!
//! Locks are taken in one order: the idempotency key, the order or distribution, templates by id, coupons, the ledger.

mod backup;
pub mod cache_marks;
pub mod codes;
pub mod coupons;
mod database;
pub mod distributions;
mod error;
pub mod idempotency;
pub mod issuing;
pub mod ledger;
pub mod outbox;
mod pools;
pub mod redemptions;
pub mod revoking;
pub mod sql;
pub mod tables;
pub mod templates;
mod transaction;

pub use backup::back_up;
use chrono::{DateTime, SubsecRound, Utc};
pub use database::Database;
pub use error::{Error, Result};
pub use transaction::Txn;

/// The time, to the microsecond that the databases keep, so that a reply equals what is read back later.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
