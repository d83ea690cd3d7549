//! The SQL of orders, for a whole group of them at once.
//!
//! [`find_keys`] learns which rows the orders will touch, before a transaction begins. In the transaction, [`load`] locks
//! and reads those rows, the caller plans each order on the snapshot, and [`apply`] writes the plans. On PostgreSQL
//! that is six round trips with `BEGIN` and `COMMIT`, however many orders there are.

mod announce;
mod apply;
mod code_coupons;
mod current;
mod ended;
mod keys;
mod lapsed;
mod ledger_entries;
mod load;
mod lock;
mod order_keys;
mod planned;
mod quote;
mod quoted_customers;
mod use_keys;

pub use apply::apply;
pub use ended::delete_ended_holds;
pub use keys::{FoundKeys, KeyQuery, RedemptionKeys, WantedRedemption, find_keys};
pub use lapsed::{HELD, LapsedHold, first_lapse_at, lapsed_holds, lapsed_holds_in_the_way};
pub use load::{Cached, Loaded, load};
pub use lock::WhenBusy;
pub use order_keys::OrderKeys;
pub use planned::Planned;
pub use quote::{coupons_to_quote, hold_to_quote, load_limits};
pub use quoted_customers::{CustomerFacts, CustomerQuery, customers_to_quote};

/// The most orders in one transaction. Each takes about three advisory locks, and PostgreSQL's table of locks has room for
/// 64 for each connection that it allows.
pub const MAX_GROUP_SIZE: usize = 64;
