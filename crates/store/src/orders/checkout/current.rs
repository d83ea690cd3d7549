//! An order's one redemption that has been neither replaced nor released. On one server a unique index finds it, and among
//! shards a table does.

use db::sql;
use db::sql::Writes;
use domain::orders::checkout::{RedemptionChange, RedemptionRecord};
use domain::orders::redemption::OrderName;
use domain::orders::redemption::RedemptionStatus::{Confirmed, Expired, Held};
use sea_orm::ActiveValue::Unchanged;
use sea_orm::sea_query::Expr;
use sea_orm::{EntityTrait, QueryFilter, Select};

use crate::orders::names;
use crate::orders::tables::current_order::{ActiveModel, Column, Entity, Model};
use crate::orders::tables::redemption;
use crate::{Reader, Result};

/// `None` if it is known that there is none.
pub(super) async fn select(sql: &impl Reader, orders: &[OrderName]) -> Result<Option<Select<redemption::Entity>>> {
    if orders.is_empty() {
        return Ok(None);
    }
    let of_orders = if sql.is_sharded() {
        let rows =
            sql::by_key(sql, Entity::find().filter(names::any_of(sql, (Column::OrderId, Column::MadeBy), orders)))
                .await?;
        sql::nonempty(rows.iter().map(|row| row.redemption_id)).map(|ids| sql::any_of(sql, redemption::Column::Id, ids))
    } else {
        Some(names::any_of(sql, (redemption::Column::OrderId, redemption::Column::MadeBy), orders))
    };
    // Written out, so that the partial index matches.
    let is_current = Expr::cust("status IN ('held', 'expired', 'confirmed')");
    Ok(of_orders.map(|of_orders| redemption::Entity::find().filter(of_orders).filter(is_current)))
}

/// For a sharded database.
pub(super) fn write<'a>(writes: &mut Writes, changes: impl Iterator<Item = &'a (RedemptionChange, RedemptionRecord)>) {
    let (mut ended, mut begun) = (Vec::new(), Vec::new());
    for (change, RedemptionRecord { redemption, .. }) in changes {
        let (order_id, redemption_id) = (redemption.order_id.clone(), redemption.id.0);
        let made_by = names::stored_maker(redemption.made_by.as_deref());
        if matches!(change, RedemptionChange::Created) {
            begun.push(Model { order_id, made_by, redemption_id });
        } else if !matches!(redemption.status, Held | Expired | Confirmed) {
            ended.push(ActiveModel {
                order_id: Unchanged(order_id),
                made_by: Unchanged(made_by),
                redemption_id: Unchanged(redemption_id),
            });
        }
    }
    writes.delete(ended);
    writes.insert(begun);
}
