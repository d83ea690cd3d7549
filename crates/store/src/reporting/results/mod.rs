//! Results: the ledger and its orders, added up in the background so that no order writes to a shared row.
//!
//! The tables hold nothing that cannot be worked out again from the ledger, the orders and their refunds.

mod customers;
mod figures;
mod movements;
pub mod read;
mod recount;
pub mod roll_up;
mod series;
mod tables;
mod tally;

pub(crate) use customers::rename_customer;
pub use recount::Difference;
pub(crate) use recount::differences;
pub(crate) use roll_up::start_again_if_past;
