//! API keys. Only the hash of a secret is stored, and a revoked key stays, so that its secret cannot come back.

use domain::id::KeyId;
use domain::key::{Key, Role};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};
use uuid::Uuid;

use crate::sql::{self, LockSpace};
use crate::tables::api_key::{Column, Entity, Model};
use crate::{Reader, Result, Txn};

pub struct KeyDraft<'a> {
    pub role: Role,
    pub shop_id: Option<&'a str>,
    pub name: Option<&'a str>,
    pub secret_hash: [u8; 32],
    /// Whether a starting process made it, rather than a person. A new `operator_key` setting replaces such a key.
    pub made_at_start: bool,
}

/// A key that may have been revoked.
pub struct KeyRecord {
    pub id: KeyId,
    /// `None` for a role that this version does not know.
    pub role: Option<Role>,
    pub shop_id: Option<String>,
    pub is_revoked: bool,
}

pub async fn insert(txn: &Txn, draft: &KeyDraft<'_>) -> Result<Key> {
    let row = Model {
        id: Uuid::now_v7(),
        role: draft.role.as_ref().to_owned(),
        shop_id: draft.shop_id.map(String::from),
        name: draft.name.map(String::from),
        secret_hash: draft.secret_hash.to_vec(),
        made_at_start: draft.made_at_start,
        revoked_at: None,
        created_at: crate::now(),
    };
    sql::insert(txn, [row.clone()]).await?;
    from_row(row)
}

pub async fn mark_revoked(txn: &Txn, id: KeyId) -> Result<()> {
    let revoke = Entity::update_many().col_expr(Column::RevokedAt, Expr::val(crate::now()));
    revoke.filter(Column::Id.eq(id.0)).exec(txn).await?;
    Ok(())
}

/// Makes other transactions that take this lock wait, so that what this one reads of the operator keys stays true.
pub async fn lock_operator_keys(txn: &Txn) -> Result<()> {
    Ok(sql::lock(txn, LockSpace::OperatorKeys, &[]).await?)
}

pub async fn find(sql: &impl Reader, id: KeyId) -> Result<Option<KeyRecord>> {
    Ok(Entity::find_by_id(id.0).one(sql).await?.map(record_from_row))
}

pub async fn find_by_secret(sql: &impl Reader, secret_hash: [u8; 32]) -> Result<Option<KeyRecord>> {
    Ok(Entity::find().filter(Column::SecretHash.eq(secret_hash.to_vec())).one(sql).await?.map(record_from_row))
}

pub async fn find_live(sql: &impl Reader, id: KeyId) -> Result<Option<Key>> {
    one_of_known_role(sql, live().filter(Column::Id.eq(id.0))).await
}

pub async fn find_live_by_secret(sql: &impl Reader, secret_hash: [u8; 32]) -> Result<Option<Key>> {
    one_of_known_role(sql, live().filter(Column::SecretHash.eq(secret_hash.to_vec()))).await
}

/// A page of the keys that work, newest first.
pub async fn list_live(sql: &impl Reader, cursor: Option<KeyId>, limit: Limit) -> Result<Page<Key>> {
    sql::newest_first(sql, live(), Column::Id, cursor.map(Into::into), limit).await?.try_map(from_row)
}

pub async fn has_live_operator_key(sql: &impl Reader) -> Result<bool> {
    Ok(live_operator_keys().one(sql).await?.is_some())
}

pub async fn has_live_operator_key_besides(sql: &impl Reader, id: KeyId) -> Result<bool> {
    Ok(live_operator_keys().filter(Column::Id.ne(id.0)).one(sql).await?.is_some())
}

pub async fn live_operator_key_made_at_start(sql: &impl Reader) -> Result<Option<KeyId>> {
    Ok(live_operator_keys().filter(Column::MadeAtStart.eq(true)).one(sql).await?.map(|row| row.id.into()))
}

fn live() -> Select<Entity> {
    Entity::find().filter(Column::RevokedAt.is_null())
}

fn live_operator_keys() -> Select<Entity> {
    live().filter(Column::Role.eq(Role::Operator.as_ref()))
}

/// A key with a later version's role may do nothing here, so it counts as unknown.
async fn one_of_known_role(sql: &impl Reader, select: Select<Entity>) -> Result<Option<Key>> {
    Ok(select.one(sql).await?.and_then(|row| from_row(row).ok()))
}

fn from_row(row: Model) -> Result<Key> {
    Ok(Key {
        id: row.id.into(),
        role: row.role.parse()?,
        shop_id: row.shop_id,
        name: row.name,
        created_at: row.created_at,
    })
}

fn record_from_row(row: Model) -> KeyRecord {
    KeyRecord {
        id: row.id.into(),
        role: row.role.parse().ok(),
        shop_id: row.shop_id,
        is_revoked: row.revoked_at.is_some(),
    }
}
