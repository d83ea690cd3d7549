//! What the discovery service keeps. A customer's lock, and then the counts of likes by template, come before any other.

pub mod check_ins;
pub mod follows;
pub mod likes;
pub mod locations;
mod removal;
pub mod settings;
pub mod sign_in;
pub(crate) mod tables;
pub mod viewers;

use db::sql;

pub(crate) use self::removal::{remove_customer, sign_out};
use crate::{Result, Txn, locks};

/// Guards a customer's follows and check-ins, and waits for the orders that are being written.
pub(crate) async fn lock_customer(txn: &Txn, customer_id: &str) -> Result<()> {
    Ok(sql::lock(txn, locks::CUSTOMER, customer_id.as_bytes()).await?)
}
