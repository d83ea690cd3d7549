//! Which order has spent a coupon that was presented by its own code.

use db::{Reader, sql};
use domain::id::CouponId;
use domain::orders::redemption::Redemption;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use crate::Result;
use crate::orders::tables::redemption;
use crate::orders::tables::redemption_coupon::{Column, Entity};

/// `None` if it was spent in another way, or not at all.
pub async fn spender_of(sql: &impl Reader, id: CouponId) -> Result<Option<Redemption>> {
    // Written out, so that the partial index matches.
    let uses = Entity::find().filter(Expr::cust("is_presented AND NOT restored")).filter(Column::CouponId.eq(id.0));
    let ids = uses.all(sql).await?.into_iter().map(|used| used.redemption_id);
    let orders = redemption::Entity::find().filter(sql::any_id(sql, redemption::Column::Id, ids));
    let confirmed = orders.filter(redemption::Column::ConfirmedAt.is_not_null()).order_by_desc(redemption::Column::Id);
    confirmed.one(sql).await?.map(|row| super::as_stored(&row)).transpose()
}
