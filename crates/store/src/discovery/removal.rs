//! Taking a customer out of discovery, for a merge or an erasure.

use db::sql;

use super::{check_ins, follows, likes, lock_customer, sign_in};
use crate::identity::customer_sessions;
use crate::{Result, Txn};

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
