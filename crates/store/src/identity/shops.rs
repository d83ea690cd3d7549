//! Shops.

use std::collections::HashMap;

use db::sql;
use domain::identity::shop::Shop;
use domain::page::{Limit, Page};
use sea_orm::{EntityTrait, QueryFilter};
use uuid::Uuid;

use super::approval;
use crate::identity::tables::shop::{Column, Entity, Model};
use crate::{Reader, Result, ShopScope, Txn, paging};

pub async fn insert(txn: &Txn, id: &str, name: &str) -> Result<Shop> {
    let row = Model { id: id.to_owned(), position: txn.new_id(), name: name.to_owned(), created_at: txn.now() };
    sql::insert(txn, [row.clone()]).await?;
    Ok(from_row(row, false))
}

pub async fn exists(sql: &impl Reader, id: &str) -> Result<bool> {
    Ok(Entity::find_by_id(id).one(sql).await?.is_some())
}

pub async fn any_exists(sql: &impl Reader) -> Result<bool> {
    Ok(Entity::find().one(sql).await?.is_some())
}

/// A page of shops, newest first. Their ids are the caller's own and have no order, so the cursor is not an id.
pub async fn list(sql: &impl Reader, scope: ShopScope<'_>, cursor: Option<Uuid>, limit: Limit) -> Result<Page<Shop>> {
    let shops = scope.narrow(Entity::find(), Column::Id);
    let rows = paging::newest_first(sql, shops, Column::Position, cursor, limit).await?;
    let approving = approval::needed_among(sql, rows.data.iter().map(|row| row.id.clone()).collect()).await?;
    Ok(rows.map(|row| (approving.contains(&row.id), row)).map(|(needs_approval, row)| from_row(row, needs_approval)))
}

fn from_row(row: Model, needs_approval: bool) -> Shop {
    Shop { id: row.id, name: row.name, needs_approval, created_at: row.created_at }
}

/// The names of those of the shops that exist, by id.
pub async fn names(sql: &impl Reader, ids: impl IntoIterator<Item = String>) -> Result<HashMap<String, String>> {
    let Some(ids) = sql::nonempty(ids) else { return Ok(HashMap::new()) };
    let rows = Entity::find().filter(sql::any_of(sql, Column::Id, ids)).all(sql).await?;
    Ok(rows.into_iter().map(|row| (row.id, row.name)).collect())
}
