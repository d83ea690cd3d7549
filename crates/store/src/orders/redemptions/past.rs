//! Reading many past orders, for results and forecasts.

use db::sql;
use domain::orders::past::PastOrder;
use domain::orders::redemption::Redemption;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use crate::orders::tables::redemption::{Column, Entity, Model};
use crate::{Reader, Result};

/// Bounds the memory that a reader of the largest carts takes.
pub(crate) const ORDERS_PER_READ: usize = 200;

/// Those of the redemptions that are confirmed, oldest first.
pub(crate) async fn confirmed_among(sql: &impl Reader, ids: &[Uuid]) -> Result<Vec<(Uuid, PastOrder)>> {
    let confirmed =
        Entity::find().filter(sql::any_of(sql, Column::Id, ids.to_vec())).filter(Column::ConfirmedAt.is_not_null());
    let rows = confirmed.order_by_asc(Column::Id).all(sql).await?;
    let amended = rows.iter().filter(|row| row.amendments > 0).map(|row| row.id).collect();
    let mut earlier = super::amendments::earlier_orders(sql, amended).await?;
    let read = |row: Model| {
        let Redemption { customer_id, cart, price, created_at, .. } = super::as_stored(&row)?;
        Ok((
            row.id,
            PastOrder { customer_id, cart, price, earlier: earlier.remove(&row.id).unwrap_or_default(), created_at },
        ))
    };
    rows.into_iter().map(read).collect()
}

/// The next of the redemptions that have a line of the shop, or of all, newest first.
pub(crate) async fn ids_before(sql: &impl Reader, shop_id: Option<&str>, before: Uuid) -> Result<Vec<Uuid>> {
    use crate::orders::tables::redemption_shop as shop;
    let Some(shop_id) = shop_id else {
        let earlier =
            Entity::find().filter(Column::Id.lt(before)).order_by_desc(Column::Id).limit(ORDERS_PER_READ as u64);
        return Ok(earlier.select_only().column(Column::Id).into_tuple().all(sql).await?);
    };
    let own =
        shop::Entity::find().filter(shop::Column::ShopId.eq(shop_id)).filter(shop::Column::RedemptionId.lt(before));
    let earlier = own.order_by_desc(shop::Column::RedemptionId).limit(ORDERS_PER_READ as u64);
    Ok(earlier.select_only().column(shop::Column::RedemptionId).into_tuple().all(sql).await?)
}
