//! Finding the redemptions that a merchant has a part in.

use db::sql;
use domain::id::RedemptionId;
use domain::offers::code::CodeRecord;
use domain::orders::redemption::Redemption;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, SelectStatement, UnionType};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait, Select};

use super::page_of;
use crate::offers::tables::coupon;
use crate::orders::coupon_search::Filter;
use crate::orders::tables::redemption::{Column, Entity};
use crate::orders::tables::{redemption_coupon, redemption_shop};
use crate::{Reader, Result, ShopScope};

/// A page of redemptions, newest first. One shop's scope gets only that shop's part of each.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<RedemptionId>,
    limit: Limit,
) -> Result<Page<Redemption>> {
    use redemption_coupon::Column as Use;
    let finds_few = filter.codes.is_some() || filter.customer_id.is_some() || filter.order_id.is_some();
    let narrowest = match (finds_few, filter.template_id, scope) {
        (false, Some(_), _) => Use::RedemptionId.into_expr(),
        (false, None, ShopScope::Only(_)) => redemption_shop::Column::RedemptionId.into_expr(),
        _ => Column::Id.into_expr(),
    };
    let redemptions = Entity::find()
        .filter(filter.in_period(Column::Id, Column::CreatedAt))
        .apply_if(scope.shop_id(), involving_shop)
        .apply_if(filter.codes, |select, codes| select.filter(Column::Id.in_subquery(ids_using(sql, &codes))))
        .apply_if(filter.customer_id, |select, id| select.filter(Column::CustomerId.eq(id)))
        .apply_if(filter.order_id, |select, id| select.filter(Column::OrderId.eq(id)))
        .apply_if(filter.template_id, |select, id| joined(select, Use::RedemptionId).filter(Use::TemplateId.eq(id.0)));
    let page = page_of(sql, redemptions, narrowest, cursor, limit).await?;
    Ok(match scope {
        ShopScope::Everything => page,
        ShopScope::Only(shop_id) => page.map(|whole| whole.part_of(shop_id)),
    })
}

pub(crate) fn involving_shop(select: Select<Entity>, shop_id: &str) -> Select<Entity> {
    joined(select, redemption_shop::Column::RedemptionId).filter(redemption_shop::Column::ShopId.eq(shop_id))
}

/// Not `IN`, for which SQLite first lists every order that the shop or the template has ever had.
fn joined(mut select: Select<Entity>, redemption_id: impl ColumnTrait) -> Select<Entity> {
    let is_same = redemption_id.into_expr().eq(Column::Id.into_expr());
    QueryTrait::query(&mut select).inner_join(redemption_id.entity_name(), is_same);
    select
}

/// Those in which a code was typed, and those that spent a coupon which a single-use one had put in a wallet.
fn ids_using(sql: &impl Reader, codes: &[CodeRecord]) -> SelectStatement {
    use redemption_coupon::Column as Use;
    let mut typed = ids_with_coupon(Use::CodeId.is_in(codes.iter().map(|code| code.id.0)));
    let single_use = codes.iter().filter(|code| code.is_single_use()).map(|code| code.id.0);
    let Some(single_use) = sql::nonempty(single_use) else { return typed };
    // Through the coupon's customer, because no index leads from a coupon to its uses.
    let issued = coupon::Entity::find().filter(Expr::cust("source = 'code'"));
    let of_issued = |column| {
        issued
            .clone()
            .filter(coupon::Column::SourceId.is_in(single_use.clone()))
            .select_only()
            .column(column)
            .into_query()
    };
    let theirs =
        Entity::find().filter(sql::any_selected(sql, Column::CustomerId, of_issued(coupon::Column::CustomerId)));
    let in_theirs = sql::any_selected(sql, Use::RedemptionId, theirs.select_only().column(Column::Id).into_query());
    let through_wallets =
        ids_with_coupon(in_theirs.and(sql::any_selected(sql, Use::CouponId, of_issued(coupon::Column::Id))));
    typed.union(UnionType::All, through_wallets);
    typed
}

fn ids_with_coupon(condition: Expr) -> SelectStatement {
    let coupons = redemption_coupon::Entity::find().filter(condition);
    coupons.select_only().column(redemption_coupon::Column::RedemptionId).into_query()
}
