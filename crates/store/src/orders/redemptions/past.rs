//! Reading many past orders, for results and forecasts.

use chrono::{DateTime, Utc};
use db::sql;
use domain::reporting::forecast::PastOrder;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use crate::orders::tables::redemption::{Column, Entity};
use crate::{Reader, Result};

/// Bounds the memory that a reader of the largest carts takes.
pub(crate) const ORDERS_PER_READ: usize = 200;

/// Those of the redemptions that are confirmed, oldest first.
pub(crate) async fn confirmed_among(sql: &impl Reader, ids: &[Uuid]) -> Result<Vec<(Uuid, PastOrder)>> {
    let confirmed =
        Entity::find().filter(sql::any_of(sql, Column::Id, ids.to_vec())).filter(Column::ConfirmedAt.is_not_null());
    let columns = [Column::Id, Column::CustomerId, Column::Cart, Column::Price, Column::CreatedAt];
    let rows: Vec<(Uuid, String, String, String, DateTime<Utc>)> =
        confirmed.select_only().columns(columns).order_by_asc(Column::Id).into_tuple().all(sql).await?;
    let read = |(id, customer_id, cart, price, created_at): (_, _, String, String, _)| {
        Ok((
            id,
            PastOrder {
                customer_id,
                cart: super::cart::read(&cart)?,
                price: serde_json::from_str(&price)?,
                created_at,
            },
        ))
    };
    rows.into_iter().map(read).collect()
}
