//! The key of the hashes of identities. It never changes, since that would make a stranger of everybody.

use db::{Txn, sql};
use sea_orm::EntityTrait;

use super::tables::identity_secret::{Entity, Model};
use crate::{Database, Result};

/// The secret that is stored, which is `new` if there was none.
pub async fn read_or_store(db: &Database, new: &[u8]) -> Result<Vec<u8>> {
    let read_or_store = |txn: Txn| async move {
        if let Some(row) = Entity::find().one(&txn).await? {
            return Ok(row.secret);
        }
        // A process that loses the race for the key tries again, and finds the winner's.
        sql::insert(&txn, [Model { id: 1, secret: new.to_vec() }]).await?;
        Ok(new.to_vec())
    };
    db.write(read_or_store).await
}
