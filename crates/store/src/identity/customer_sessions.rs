//! The sessions of customers who have signed in by text message, each under the hash of its token.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use crate::identity::tables::customer_session::{Column, Entity, Model};
use crate::{Reader, Result, Txn};

#[derive(Clone)]
pub struct CustomerSession {
    pub token_hash: Vec<u8>,
    pub customer_id: String,
    pub expires_at: DateTime<Utc>,
}

pub(crate) async fn insert(txn: &Txn, session: CustomerSession) -> Result<()> {
    let CustomerSession { token_hash, customer_id, expires_at } = session;
    Ok(sql::insert(txn, [Model { token_hash, customer_id, expires_at }]).await?)
}

/// By the hash of each one's token.
pub async fn find_unexpired(sql: &impl Reader, hashes: Vec<Vec<u8>>) -> Result<HashMap<Vec<u8>, CustomerSession>> {
    let rows = sql::by_key(sql, Entity::find().filter(sql::any_of(sql, Column::TokenHash, hashes))).await?;
    let now = sql.now();
    let by_hash = |Model { token_hash, customer_id, expires_at }| {
        (token_hash.clone(), CustomerSession { token_hash, customer_id, expires_at })
    };
    Ok(rows.into_iter().filter(|row| row.expires_at > now).map(by_hash).collect())
}

pub async fn extend(txn: &Txn, hashes: Vec<Vec<u8>>, until: DateTime<Utc>) -> Result<()> {
    let sessions = Entity::update_many().filter(sql::any_of(txn, Column::TokenHash, hashes));
    sessions.col_expr(Column::ExpiresAt, Expr::val(until)).exec(txn).await?;
    Ok(())
}

pub async fn delete(txn: &Txn, token_hash: [u8; 32]) -> Result<()> {
    Entity::delete_by_id(token_hash.to_vec()).exec(txn).await?;
    Ok(())
}

pub(crate) async fn delete_of(txn: &Txn, customer_id: &str) -> Result<()> {
    Entity::delete_many().filter(Column::CustomerId.eq(customer_id)).exec(txn).await?;
    Ok(())
}

pub async fn delete_all(txn: &Txn) -> Result<()> {
    Entity::delete_many().exec(txn).await?;
    Ok(())
}

/// Deletes up to `limit`, and says how many.
pub async fn delete_expired(txn: &Txn, limit: u64) -> Result<u64> {
    let expired = Entity::find().filter(Column::ExpiresAt.lte(txn.now()));
    let hashes = expired.select_only().column(Column::TokenHash).limit(limit).into_query();
    Ok(Entity::delete_many().filter(sql::any_selected(txn, Column::TokenHash, hashes)).exec(txn).await?.rows_affected)
}
