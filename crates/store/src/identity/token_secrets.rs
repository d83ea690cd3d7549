//! The secrets that sign customer tokens.

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::TokenSecretId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::identity::tables::token_secret::{Column, Entity, Model};
use crate::{Reader, Result, Txn, locks};

/// It has no `Debug`, so that it cannot be logged by mistake.
#[derive(Clone)]
pub struct TokenSecret {
    pub id: TokenSecretId,
    pub bytes: Vec<u8>,
    pub created_at: DateTime<Utc>,
}

/// Every secret, newest first.
pub async fn all(sql: &impl Reader) -> Result<Vec<TokenSecret>> {
    Ok(Entity::find().order_by_desc(Column::Id).all(sql).await?.into_iter().map(from_row).collect())
}

pub async fn newest_made_after(sql: &impl Reader, time: DateTime<Utc>) -> Result<Option<TokenSecret>> {
    Ok(Entity::find().filter(Column::CreatedAt.gt(time)).order_by_desc(Column::Id).one(sql).await?.map(from_row))
}

/// Makes other transactions that take this lock wait, so that processes do not each make a new secret.
pub async fn lock(txn: &Txn) -> Result<()> {
    Ok(sql::lock(txn, locks::TOKEN_SECRETS, &[]).await?)
}

pub async fn insert(txn: &Txn, bytes: Vec<u8>) -> Result<TokenSecret> {
    let row = Model { id: txn.new_id(), secret: bytes, created_at: txn.now() };
    sql::insert(txn, [row.clone()]).await?;
    Ok(from_row(row))
}

pub async fn delete_made_before(txn: &Txn, time: DateTime<Utc>) -> Result<()> {
    Entity::delete_many().filter(Column::CreatedAt.lt(time)).exec(txn).await?;
    Ok(())
}

pub async fn delete_all(txn: &Txn) -> Result<()> {
    Entity::delete_many().exec(txn).await?;
    Ok(())
}

fn from_row(row: Model) -> TokenSecret {
    TokenSecret { id: row.id.into(), bytes: row.secret, created_at: row.created_at }
}
