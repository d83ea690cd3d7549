//! The limits on trying passwords. Attempts are counted here, and so across processes.

use chrono::TimeDelta;
use db::clock::FAR_AHEAD;
use db::sql;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use sha2::{Digest, Sha256};

use crate::identity::tables::password_attempt::{Column, Entity, Model};
use crate::{Database, Reader, Result, Txn, locks};

const COUNTED_FOR: TimeDelta = TimeDelta::minutes(15);
/// The lowest, so that one stranger cannot lock somebody out.
const MAX_FOR_EMAIL_FROM_ADDRESS: u64 = 5;
const MAX_FOR_EMAIL: u64 = 20;
const MAX_FROM_ADDRESS: u64 = 50;

/// Counts an attempt that is about to be checked. If a limit forbids it, gives how long that lasts instead.
pub async fn count(db: &Database, email: &str, address: &str) -> Result<Option<TimeDelta>> {
    // Asked first with no lock, so that a flood of refused requests holds nobody up.
    if let Some(wait) = wait_for(db, email, address).await? {
        return Ok(Some(wait));
    }
    let count = |txn: Txn| async move {
        sql::lock(&txn, locks::PASSWORD_ATTEMPTS, &[]).await?;
        if let Some(wait) = wait_for(&txn, email, address).await? {
            return Ok(Some(wait));
        }
        let created_at = db.now();
        Entity::delete_many().filter(Column::CreatedAt.lt(created_at - COUNTED_FOR)).exec(&txn).await?;
        let row = Model { id: db.new_id(), email_hash: hash(email), address: address.to_owned(), created_at };
        sql::insert(&txn, [row]).await?;
        Ok(None)
    };
    db.write(count).await
}

/// Stops counting the attempts for an email: those from one address, or from all.
pub async fn forget(txn: &Txn, email: &str, address: Option<&str>) -> Result<()> {
    let attempts = Entity::delete_many().filter(Column::EmailHash.eq(hash(email)));
    attempts.apply_if(address, |delete, address| delete.filter(Column::Address.eq(address))).exec(txn).await?;
    Ok(())
}

async fn wait_for(sql: &impl Reader, email: &str, address: &str) -> Result<Option<TimeDelta>> {
    let now = sql.now();
    // An attempt that a wrong clock has dated far ahead is left out.
    let recent = Entity::find().filter(Column::CreatedAt.between(now - COUNTED_FOR, now + FAR_AHEAD));
    let for_email = recent.clone().filter(Column::EmailHash.eq(hash(email)));
    let limits = [
        (for_email.clone().filter(Column::Address.eq(address)), MAX_FOR_EMAIL_FROM_ADDRESS),
        (for_email, MAX_FOR_EMAIL),
        (recent.filter(Column::Address.eq(address)), MAX_FROM_ADDRESS),
    ];
    for (counted, allowed) in limits {
        if let Some(oldest) = counted.order_by_desc(Column::CreatedAt).offset(allowed - 1).one(sql).await? {
            return Ok(Some(oldest.created_at + COUNTED_FOR - now));
        }
    }
    Ok(None)
}

fn hash(email: &str) -> Vec<u8> {
    Sha256::digest(email.to_lowercase()).to_vec()
}
