//! Every query, grouped by subject. SQL is the only truth: stock, limits and money are decided here and in no cache.
//!
//! Locks are taken in one order: the idempotency key, the order, distribution or import, templates by id, coupons. The ledger's
//! lock is only ever shared, so it has no position in that order.

pub mod audit;
mod backup;
pub mod cache_marks;
pub mod checkout;
pub mod clock;
pub mod codes;
mod config;
pub mod coupons;
pub mod customer_sessions;
pub mod customers;
mod database;
pub mod discovery;
pub mod distributions;
mod error;
pub mod event_log;
pub mod forecasts;
pub mod grants;
pub mod idempotency;
pub mod issuing;
pub mod keys;
pub mod ledger;
pub mod moving;
pub mod outbox;
mod outcome;
pub mod password_attempts;
pub mod people;
mod pools;
mod postgres;
#[cfg(test)]
mod query_plans;
pub mod redemptions;
pub mod results;
mod scope;
pub mod sessions;
pub mod shards;
mod shop_slots;
pub mod shops;
mod sql;
mod tables;
pub mod templates;
pub mod token_secrets;
mod transaction;
mod upgrade;
pub mod verify;
pub mod webhooks;

pub use backup::back_up;
use chrono::{DateTime, SubsecRound, Utc};
pub use config::{Config, Tracer};
pub use database::Database;
pub use error::{Error, Result};
pub use outcome::{Completion, Outcome};
pub use scope::ShopScope;
pub use shop_slots::{ShopSlot, ShopSlots};
pub use transaction::{Reader, Txn};
pub use upgrade::Migrated;

/// The time, to the microsecond that the databases keep, so that a reply equals what is read back later.
pub fn now() -> DateTime<Utc> {
    Utc::now().trunc_subsecs(6)
}
