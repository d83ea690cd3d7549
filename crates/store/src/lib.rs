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
pub mod jobs;
pub mod keys;
pub mod ledger;
mod locks;
pub mod moving;
pub mod outbox;
mod outcome;
mod paging;
pub mod password_attempts;
pub mod people;
pub mod placement;
#[cfg(test)]
mod query_plans;
pub mod redemptions;
pub mod results;
mod scope;
pub mod sessions;
pub mod shards;
pub mod shops;
mod tables;
pub mod templates;
pub mod token_secrets;
pub mod verify;
pub mod webhooks;

pub use backup::back_up;
pub use database::Database;
pub use db::clock::FAR_AHEAD;
pub use db::{Clock, Config, Listener, Reader, ShopSlot, ShopSlots, Topic, Tracer, Txn};
pub use error::{Error, Result};
pub use outcome::{Completion, Outcome};
pub use scope::ShopScope;
