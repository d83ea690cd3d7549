//! Every query, by subject. SQL is the only truth: stock, limits and money are decided here and in no cache.
//!
//! A subject owns its tables, and uses only those before it: platform, identity, offers, orders, files, events, automations,
//! discovery, reporting, customers, upkeep.
//!
//! Locks are taken in one order: the idempotency key, the customer, counts of likes, the order, distribution or import,
//! automations by id, templates by id, coupons, jobs. The ledger's lock is only ever shared, so it has no position in that order.

pub mod automations;
pub mod customers;
mod database;
pub mod discovery;
mod error;
pub mod events;
pub mod files;
pub mod identity;
mod locks;
pub mod offers;
pub mod orders;
mod outcome;
mod packing;
mod paging;
pub mod placement;
pub mod platform;
#[cfg(test)]
mod query_plans;
pub mod reporting;
mod scope;
pub mod upkeep;

pub use database::Database;
pub use db::clock::FAR_AHEAD;
pub use db::sql::Writes;
pub use db::{Clock, Config, Listener, Reader, ShopSlot, ShopSlots, Topic, Tracer, Txn};
pub use error::{Error, Result};
pub use outcome::{Completion, Outcome};
pub use scope::ShopScope;
