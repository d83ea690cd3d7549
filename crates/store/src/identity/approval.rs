//! Whose new templates an owner must approve. `None` is the platform.

use db::{Reader, Txn, sql};
use sea_orm::{EntityTrait, QueryFilter};

use super::tables::issuer_needing_approval::{Column, Entity, Model};
use crate::Result;

pub async fn is_needed(sql: &impl Reader, issuer: Option<&str>) -> Result<bool> {
    Ok(Entity::find_by_id(issuer.unwrap_or_default()).one(sql).await?.is_some())
}

pub(super) async fn needed_among(sql: &impl Reader, shop_ids: Vec<String>) -> Result<Vec<String>> {
    let rows = Entity::find().filter(sql::any_of(sql, Column::Issuer, shop_ids)).all(sql).await?;
    Ok(rows.into_iter().map(|row| row.issuer).collect())
}

pub async fn set(txn: &Txn, issuer: Option<&str>, is_needed: bool) -> Result<()> {
    let issuer = issuer.unwrap_or_default();
    Entity::delete_by_id(issuer).exec(txn).await?;
    Ok(sql::insert(txn, is_needed.then(|| Model { issuer: issuer.to_owned() })).await?)
}
