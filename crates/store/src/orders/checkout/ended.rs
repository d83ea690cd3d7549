//! Deleting the holds that were released, replaced or left to lapse. They hold nothing, and are not in the ledger.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Writes;
use domain::orders::cart::CartLine;
use domain::orders::redemption::OrderName;
use domain::page::Limit;
use sea_orm::ActiveValue::Unchanged;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::{MAX_GROUP_SIZE, OrderKeys, lock};
use crate::orders::names;
use crate::orders::redemptions::contents::{self, BYTES_AS_A_REPLY};
use crate::orders::redemptions::identities::identity_keys;
use crate::orders::tables::redemption::{Column, Entity};
use crate::orders::tables::{current_order, redemption_coupon, redemption_shop};
use crate::{Reader, Result, Txn, paging};

/// Deletes some of those whose `expires_at` is before the time, and says whether it found any.
pub async fn delete_ended_holds(txn: &Txn, time: DateTime<Utc>) -> Result<bool> {
    // Written out, so that the partial index matches.
    let ended = || Entity::find().filter(Expr::cust("status IN ('expired', 'replaced', 'released')"));
    let oldest = ended().filter(Column::ExpiresAt.lt(time)).order_by_asc(Column::ExpiresAt);
    let limit = paging::limit_by_size(txn, oldest.clone(), BYTES_AS_A_REPLY, Limit::MAX.at_most(MAX_GROUP_SIZE));
    let keys =
        oldest.select_only().columns([Column::Id, Column::OrderId, Column::MadeBy]).limit(limit.await?.get() as u64);
    let found: Vec<(Uuid, String, String)> = keys.into_tuple().all(txn).await?;
    let found =
        Vec::from_iter(found.iter().map(|(id, order_id, made_by)| (*id, names::from_columns(order_id, made_by))));

    // A lapsed one may be being confirmed at this moment.
    let order = |name: &OrderName| OrderKeys { name: name.clone(), ..OrderKeys::default() };
    let orders = Vec::from_iter(sql::distinct(found.iter().map(|(_, name)| name)).into_iter().map(order));
    let is_locked = lock::lock(txn, &orders, &[]).await?;
    let is_ours = |name: &OrderName| orders.iter().zip(&is_locked).any(|(it, ours)| *ours && it.name == *name);
    let ids = found.iter().filter(|(_, name)| is_ours(name)).map(|(id, _)| *id);
    let rows = ended().filter(sql::any_id(txn, Column::Id, ids)).all(txn).await?;
    if rows.is_empty() {
        return Ok(false);
    }

    let (mut writes, mut shops, mut identities) = (Writes::default(), Vec::new(), Vec::new());
    for row in &rows {
        identities.extend(identity_keys(row.id, &serde_json::from_str(&row.named)?));
        let of_shop = |id: &str| redemption_shop::ActiveModel {
            shop_id: Unchanged(id.to_owned()),
            redemption_id: Unchanged(row.id),
        };
        shops.extend(
            sql::distinct(contents::of(row)?.cart.lines.iter().filter_map(CartLine::shop)).into_iter().map(of_shop),
        );
    }
    writes.delete(shops);
    writes.delete(identities);
    writes.run(txn).await?;
    let ids = || rows.iter().map(|row| row.id);
    let uses = sql::any_id(txn, redemption_coupon::Column::RedemptionId, ids());
    redemption_coupon::Entity::delete_many().filter(uses).exec(txn).await?;
    if txn.is_sharded() {
        let of_orders =
            sql::any_of(txn, current_order::Column::OrderId, Vec::from_iter(rows.iter().map(|it| it.order_id.clone())));
        let noted = current_order::Entity::delete_many().filter(of_orders);
        noted.filter(sql::any_id(txn, current_order::Column::RedemptionId, ids())).exec(txn).await?;
    }
    Entity::delete_many().filter(sql::any_id(txn, Column::Id, ids())).exec(txn).await?;
    Ok(true)
}
