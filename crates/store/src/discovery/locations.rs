//! Shops' locations, and the numbered changes by which a copy of them is kept up to date.

use db::sql;
use domain::Refusal;
use domain::discovery::location::{Location, LocationPatch, NewLocation};
use domain::id::LocationId;
use domain::page::{Limit, Page};
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::tables::location::{Column, Entity, Model};
use super::tables::location_change as change;
use crate::{Error, Reader, Result, ShopScope, Txn, locks, paging};

pub const CHANGED: db::Topic = db::Topic("locations");
const MAX_OF_A_SHOP: u64 = 50_000;
const CHANGES_KEPT: i64 = 100_000;

pub async fn insert(txn: &Txn, shop_id: &str, given: NewLocation) -> Result<Location> {
    let id = txn.new_id().into();
    begin_change(txn, id).await?;
    if sql::reaches(txn, Entity::find().filter(Column::ShopId.eq(shop_id)), MAX_OF_A_SHOP).await? {
        return Err(Refusal::TooManyLocations.into());
    }
    let location = Location::new(id, shop_id, given, txn.now());
    sql::insert(txn, [to_row(location.clone())]).await?;
    Ok(location)
}

pub async fn update(txn: &Txn, scope: ShopScope<'_>, id: LocationId, patch: LocationPatch) -> Result<Location> {
    begin_change(txn, id).await?;
    let location = find(txn, scope, id).await?.patched(patch);
    let mut row = to_row(location.clone()).into_active_model().reset_all();
    row.not_set(Column::Id);
    Entity::update_many().set(row).filter(Column::Id.eq(id.0)).exec(txn).await?;
    Ok(location)
}

/// Gives what was deleted.
pub async fn delete(txn: &Txn, scope: ShopScope<'_>, id: LocationId) -> Result<Location> {
    begin_change(txn, id).await?;
    let location = find(txn, scope, id).await?;
    Entity::delete_by_id(id.0).exec(txn).await?;
    Ok(location)
}

/// Changes take turns, so that none can commit behind one with a higher number.
async fn begin_change(txn: &Txn, id: LocationId) -> Result<()> {
    txn.wake(CHANGED);
    sql::lock(txn, locks::LOCATIONS, &[]).await?;
    let number = last_change(txn).await? + 1;
    sql::insert(txn, [change::Model { number, location_id: id.0 }]).await?;
    change::Entity::delete_many().filter(change::Column::Number.lte(number - CHANGES_KEPT)).exec(txn).await?;
    Ok(())
}

pub async fn find(sql: &impl Reader, scope: ShopScope<'_>, id: LocationId) -> Result<Location> {
    let row = scope.narrow(Entity::find_by_id(id.0), Column::ShopId).one(sql).await?;
    row.map(from_row).ok_or(Error::NotFound("location"))
}

/// A page of locations, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Location>> {
    let locations = scope.narrow(Entity::find(), Column::ShopId);
    Ok(paging::newest_first(sql, locations, Column::Id, cursor, limit).await?.map(from_row))
}

/// The number of the last change, or 0.
pub async fn last_change(sql: &impl Reader) -> Result<i64> {
    Ok(change::Entity::find().order_by_desc(change::Column::Number).one(sql).await?.map_or(0, |row| row.number))
}

pub enum Changes {
    None,
    /// The locations that have changed up to the number `last`, and what is left of them now.
    Some {
        last: i64,
        ids: Vec<LocationId>,
        current: Vec<Location>,
    },
    /// They are no longer all kept, so every location must be read again.
    Unknown,
}

/// Up to `limit` changes, from just after the one with the number `seen`.
pub async fn changes_after(sql: &impl Reader, seen: i64, limit: u64) -> Result<Changes> {
    // The one that was seen is read again, since its absence shows a gap, or a database that was restored from a backup.
    let from_seen = change::Entity::find().filter(change::Column::Number.gte(seen));
    let mut rows = from_seen.order_by_asc(change::Column::Number).limit(limit + 1).all(sql).await?;
    if rows.first().map_or(seen > 0, |first| first.number != seen.max(1)) {
        return Ok(Changes::Unknown);
    }
    rows.retain(|row| row.number > seen);
    let Some(last) = rows.last().map(|row| row.number) else { return Ok(Changes::None) };
    let ids = sql::distinct(rows.iter().map(|row| LocationId(row.location_id)));
    let current = Entity::find().filter(sql::any_id(sql, Column::Id, ids.iter().copied())).all(sql).await?;
    Ok(Changes::Some { last, ids, current: current.into_iter().map(from_row).collect() })
}

fn from_row(row: Model) -> Location {
    let Model { id, shop_id, name, category, latitude, longitude, address, created_at } = row;
    Location { id: id.into(), shop_id, name, category, latitude, longitude, address, created_at }
}

fn to_row(location: Location) -> Model {
    let Location { id, shop_id, name, category, latitude, longitude, address, created_at } = location;
    Model { id: id.0, shop_id, name, category, latitude, longitude, address, created_at }
}
