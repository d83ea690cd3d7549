//! Finding the redemptions that a merchant has a part in.

use domain::id::RedemptionId;
use domain::page::{Limit, Page};
use domain::redemption::Redemption;
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::from_row;
use crate::coupons::search::Filter;
use crate::tables::redemption::{Column, Entity};
use crate::tables::{redemption_coupon, redemption_shop};
use crate::{Reader, Result, ShopScope, sql};

/// A page of redemptions, newest first. One shop's scope gets only that shop's part of each.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<RedemptionId>,
    limit: Limit,
) -> Result<Page<Redemption>> {
    use redemption_coupon::Column::{CodeId, TemplateId};
    let now = crate::now();
    let redemptions = Entity::find()
        .apply_if(scope.shop_id(), |select, id| select.filter(Column::Id.in_subquery(ids_involving_shop(id))))
        .apply_if(filter.code_ids, |select, ids| {
            select.filter(Column::Id.in_subquery(ids_with_coupon(CodeId.is_in(ids.iter().map(|id| id.0)))))
        })
        .apply_if(filter.customer_id, |select, id| select.filter(Column::CustomerId.eq(id)))
        .apply_if(filter.order_id, |select, id| select.filter(Column::OrderId.eq(id)))
        .apply_if(filter.template_id, |select, id| {
            select.filter(Column::Id.in_subquery(ids_with_coupon(TemplateId.eq(id.0))))
        });
    let rows = sql::newest_first(sql, redemptions, Column::Id, cursor.map(Into::into), limit).await?;
    let page = rows.try_map(|row| from_row(&row, now))?;
    Ok(match scope {
        ShopScope::Everything => page,
        ShopScope::Only(shop_id) => page.map(|whole| whole.part_of(shop_id)),
    })
}

fn ids_involving_shop(shop_id: &str) -> SelectStatement {
    let of_shop = redemption_shop::Entity::find().filter(redemption_shop::Column::ShopId.eq(shop_id));
    of_shop.select_only().column(redemption_shop::Column::RedemptionId).into_query()
}

fn ids_with_coupon(condition: Expr) -> SelectStatement {
    let coupons = redemption_coupon::Entity::find().filter(condition);
    coupons.select_only().column(redemption_coupon::Column::RedemptionId).into_query()
}
