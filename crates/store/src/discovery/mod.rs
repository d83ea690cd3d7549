//! What the discovery service keeps. A customer's lock, and then the counts of likes by template, come before any other.

pub mod check_ins;
pub mod follows;
pub mod likes;
pub mod locations;
pub mod settings;
pub mod sign_in;
mod tables;
pub mod viewers;

use crate::locks;
use crate::{Result, Txn, customer_sessions};
use db::sql;

/// Guards a customer's follows and check-ins.
async fn lock_customer(txn: &Txn, customer_id: &str) -> Result<()> {
    Ok(sql::lock(txn, locks::CUSTOMER, customer_id.as_bytes()).await?)
}

/// Takes everything from a customer and signs them out. An `heir` gets what they did not have already.
pub(crate) async fn remove_customer(txn: &Txn, customer_id: &str, heir: Option<&str>) -> Result<()> {
    for id in sql::distinct(heir.into_iter().chain([customer_id])) {
        lock_customer(txn, id).await?;
    }
    follows::remove_all(txn, customer_id, heir).await?;
    likes::remove_all(txn, customer_id, heir).await?;
    check_ins::remove_all(txn, customer_id, heir).await?;
    sign_out(txn, customer_id).await
}

/// Ends their sessions, and forgets the texts to their number.
pub(crate) async fn sign_out(txn: &Txn, customer_id: &str) -> Result<()> {
    sign_in::forget(txn, customer_id).await?;
    customer_sessions::delete_of(txn, customer_id).await
}
