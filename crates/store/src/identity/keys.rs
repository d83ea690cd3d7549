//! API keys. Only the hash of a secret is stored, and a revoked key stays, so that its secret cannot come back.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::Refusal;
use domain::id::KeyId;
use domain::identity::key::{Key, Role};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryTrait, Select};
use uuid::Uuid;

use crate::identity::tables::api_key::{Column, Entity, Model};
use crate::{Reader, Result, ShopScope, Txn, locks, paging};

const MAX_KEYS: u64 = 1000;
/// A use that follows the recorded one sooner than this is not recorded.
pub const USE_RECORDED_EVERY: TimeDelta = TimeDelta::minutes(1);

pub struct KeyDraft<'a> {
    pub role: Role,
    pub shop_id: Option<&'a str>,
    pub name: Option<&'a str>,
    pub secret_hash: [u8; 32],
    pub expires_at: Option<DateTime<Utc>>,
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
        id: txn.new_id(),
        role: draft.role.as_ref().to_owned(),
        shop_id: draft.shop_id.map(String::from),
        name: draft.name.map(String::from),
        secret_hash: draft.secret_hash.to_vec(),
        made_at_start: draft.made_at_start,
        revoked_at: None,
        created_at: txn.now(),
        expires_at: draft.expires_at,
        last_used_at: None,
    };
    sql::insert(txn, [row.clone()]).await?;
    from_row(row)
}

pub async fn require_room(sql: &impl Reader, shop_id: Option<&str>) -> Result<()> {
    let own = live(sql.now()).filter(sql::equals_or_null(Column::ShopId, shop_id));
    if sql::reaches(sql, own, MAX_KEYS).await? { Err(Refusal::TooManyKeys.into()) } else { Ok(()) }
}

pub async fn mark_revoked(txn: &Txn, id: KeyId) -> Result<()> {
    let revoke = Entity::update_many().col_expr(Column::RevokedAt, Expr::val(txn.now()));
    revoke.filter(Column::Id.eq(id.0)).exec(txn).await?;
    Ok(())
}

/// Passes over the keys for which another process has just done so.
pub async fn record_use(txn: &Txn, ids: &[KeyId]) -> Result<()> {
    let now = txn.now();
    let is_due = Column::LastUsedAt
        .is_null()
        .or(Column::LastUsedAt.not_between(now - USE_RECORDED_EVERY, now + USE_RECORDED_EVERY));
    let used = Entity::update_many().filter(sql::any_id(txn, Column::Id, ids.iter().copied())).filter(is_due);
    used.col_expr(Column::LastUsedAt, Expr::val(now)).exec(txn).await?;
    Ok(())
}

/// Makes other transactions that take this lock wait, so that what this one reads of the operator keys stays true.
pub async fn lock_operator_keys(txn: &Txn) -> Result<()> {
    Ok(sql::lock(txn, locks::OPERATOR_KEYS, &[]).await?)
}

pub async fn find(sql: &impl Reader, id: KeyId) -> Result<Option<KeyRecord>> {
    Ok(Entity::find_by_id(id.0).one(sql).await?.map(record_from_row))
}

pub async fn find_by_secret(sql: &impl Reader, secret_hash: [u8; 32]) -> Result<Option<KeyRecord>> {
    Ok(Entity::find().filter(Column::SecretHash.eq(secret_hash.to_vec())).one(sql).await?.map(record_from_row))
}

pub async fn find_live(sql: &impl Reader, id: KeyId) -> Result<Option<Key>> {
    Ok(live(sql.now()).filter(Column::Id.eq(id.0)).one(sql).await?.and_then(|row| from_row(row).ok()))
}

/// By the hashes of their secrets. One of a role that this version does not know is left out.
pub async fn find_live_by_secrets(sql: &impl Reader, hashes: Vec<Vec<u8>>) -> Result<HashMap<Vec<u8>, Key>> {
    let rows = live(sql.now()).filter(sql::any_of(sql, Column::SecretHash, hashes)).all(sql).await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.secret_hash.clone(), from_row(row).ok()?))).collect())
}

#[derive(Default)]
pub struct Filter<'a> {
    /// Any part of the name, in any case.
    pub name: Option<&'a str>,
    pub shop_id: Option<&'a str>,
    pub role: Option<Role>,
}

/// A page of the keys that work, newest first.
pub async fn list_live(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<KeyId>,
    limit: Limit,
) -> Result<Page<Key>> {
    let keys = scope
        .narrow(live(sql.now()), Column::ShopId)
        .apply_if(filter.shop_id, |select, id| select.filter(Column::ShopId.eq(id)))
        .apply_if(filter.role, |select, role| select.filter(Column::Role.eq(role.as_ref())));
    // Names are compared here, because SQLite knows the cases of ASCII letters alone, and there are few keys.
    let name = filter.name.map(str::to_lowercase);
    let is_named = |row: &Model| {
        name.as_ref().is_none_or(|part| row.name.as_ref().is_some_and(|name| name.to_lowercase().contains(part)))
    };
    let (mut found, mut cursor) = (Vec::new(), cursor.map(Uuid::from));
    loop {
        let page = paging::newest_first(sql, keys.clone(), Column::Id, cursor, Limit::EXPORT).await?;
        cursor = page.data.last().map(|row| row.id);
        found.extend(page.data.into_iter().filter(is_named));
        if page.next_cursor.is_none() || found.len() as u64 >= limit.rows_to_fetch() {
            return Page::new(found, limit, |row| row.id).try_map(from_row);
        }
    }
}

/// The names of those of the keys that have one, whether or not they still work.
pub(crate) async fn names_of(sql: &impl Reader, ids: impl Iterator<Item = KeyId>) -> Result<HashMap<KeyId, String>> {
    let rows = Entity::find().filter(sql::any_id(sql, Column::Id, sql::distinct(ids))).all(sql).await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.id.into(), row.name?))).collect())
}

pub async fn has_lasting_operator_key(sql: &impl Reader) -> Result<bool> {
    Ok(lasting_operator_keys().one(sql).await?.is_some())
}

pub async fn has_lasting_operator_key_besides(sql: &impl Reader, id: KeyId) -> Result<bool> {
    Ok(lasting_operator_keys().filter(Column::Id.ne(id.0)).one(sql).await?.is_some())
}

pub async fn live_operator_key_made_at_start(sql: &impl Reader) -> Result<Option<KeyId>> {
    Ok(lasting_operator_keys().filter(Column::MadeAtStart.eq(true)).one(sql).await?.map(|row| row.id.into()))
}

fn live(now: DateTime<Utc>) -> Select<Entity> {
    let is_unexpired = Column::ExpiresAt.is_null().or(Column::ExpiresAt.gt(now));
    Entity::find().filter(Column::RevokedAt.is_null()).filter(is_unexpired)
}

/// One that will expire is left out, since it cannot be counted on to keep the operator in.
fn lasting_operator_keys() -> Select<Entity> {
    Entity::find()
        .filter(Column::RevokedAt.is_null())
        .filter(Column::ExpiresAt.is_null())
        .filter(Column::Role.eq(Role::Operator.as_ref()))
}

/// A key with a later version's role may do nothing here, so it counts as unknown.
fn from_row(row: Model) -> Result<Key> {
    Ok(Key {
        id: row.id.into(),
        role: row.role.parse()?,
        shop_id: row.shop_id,
        name: row.name,
        expires_at: row.expires_at,
        last_used_at: row.last_used_at,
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
