//! Finding a merchant's coupons.

use db::sql;
use domain::id::{CouponId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::coupon::Coupon;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use crate::offers::coupons::from_row;
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::{coupons, templates};
use crate::orders::tables::{redemption, redemption_coupon};
use crate::{Reader, Result, ShopScope, paging};

/// Narrows coupons, or the redemptions that have used them.
pub struct Filter<'a> {
    pub customer_id: Option<String>,
    pub order_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
    /// Any of these codes. An empty list matches nothing.
    pub codes: Option<Vec<CodeRecord>>,
}

/// A page of the coupons of the scope's templates, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<CouponId>,
    limit: Limit,
) -> Result<Page<Coupon>> {
    let now = sql.now();
    let coupons = coupons::select(None, now)
        .apply_if(scope.shop_id(), |select, _| {
            select.filter(Column::TemplateId.in_subquery(templates::search::ids_in(scope)))
        })
        .apply_if(filter.codes, |select, codes| {
            // Written out, so that the partial index matches.
            select
                .filter(Expr::cust("source = 'code'"))
                .filter(Column::SourceId.is_in(codes.iter().map(|code| code.id.0)))
        })
        .apply_if(filter.customer_id, |select, id| {
            // On its own, SQLite would rather read all of a template's coupons in order than sort a customer's few.
            let theirs = Entity::find().filter(Column::CustomerId.eq(id)).select_only().column(Column::Id);
            select.filter(sql::any_selected(sql, Column::Id, theirs.into_query()))
        })
        .apply_if(filter.template_id, |select, id| select.filter(Column::TemplateId.eq(id.0)))
        .apply_if(filter.order_id, |select, id| select.filter(Column::Id.in_subquery(ids_used_by_order(id))));
    let rows = paging::newest_first(sql, coupons, Column::Id, cursor.map(Into::into), limit).await?;
    rows.try_map(|row| Ok(from_row(row)?.at(now)))
}

/// The caller has checked that it may see these.
pub async fn find_many(sql: &impl Reader, ids: Vec<CouponId>) -> Result<Vec<Coupon>> {
    let now = sql.now();
    let rows = coupons::select(None, now).filter(sql::any_id(sql, Column::Id, ids)).all(sql).await?;
    rows.into_iter().map(|row| Ok(from_row(row)?.at(now))).collect()
}

fn ids_used_by_order(order_id: &str) -> SelectStatement {
    let of_order = redemption::Entity::find().filter(redemption::Column::OrderId.eq(order_id));
    let redemption_ids = of_order.select_only().column(redemption::Column::Id).into_query();
    redemption_coupon::Entity::find()
        .select_only()
        .column(redemption_coupon::Column::CouponId)
        .filter(redemption_coupon::Column::RedemptionId.in_subquery(redemption_ids))
        .into_query()
}
