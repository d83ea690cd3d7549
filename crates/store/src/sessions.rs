//! Console sessions, each under the hash of its token.

use chrono::{DateTime, Utc};
use domain::id::KeyId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::tables::console_session::{Column, Entity, Model};
use crate::{Reader, Result, Txn, sql};

pub struct SessionRecord {
    pub key_id: KeyId,
    pub time_zone: String,
    pub expires_at: DateTime<Utc>,
}

pub async fn insert(txn: &Txn, token_hash: [u8; 32], session: &SessionRecord) -> Result<()> {
    let row = Model {
        token_hash: token_hash.to_vec(),
        key_id: session.key_id.0,
        time_zone: session.time_zone.clone(),
        expires_at: session.expires_at,
    };
    Ok(sql::insert(txn, [row]).await?)
}

pub async fn find_unexpired(sql: &impl Reader, token_hash: [u8; 32]) -> Result<Option<SessionRecord>> {
    let row = Entity::find_by_id(token_hash.to_vec()).filter(Column::ExpiresAt.gt(crate::now())).one(sql).await?;
    Ok(row.map(|row| SessionRecord { key_id: row.key_id.into(), time_zone: row.time_zone, expires_at: row.expires_at }))
}

pub async fn delete(txn: &Txn, token_hash: [u8; 32]) -> Result<()> {
    Entity::delete_by_id(token_hash.to_vec()).exec(txn).await?;
    Ok(())
}

pub async fn delete_expired(txn: &Txn) -> Result<()> {
    Entity::delete_many().filter(Column::ExpiresAt.lte(crate::now())).exec(txn).await?;
    Ok(())
}
