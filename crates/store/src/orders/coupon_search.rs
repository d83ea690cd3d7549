//! Finding a merchant's coupons.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::id::{CouponId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::coupon::{Coupon, CouponStatus, MerchantCoupon};
use domain::orders::redemption::RedemptionStatus;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use crate::offers::coupons::from_row;
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::tables::revoked_coupon;
use crate::offers::{coupons, templates};
use crate::orders::ledger::first_id_at;
use crate::orders::tables::{redemption, redemption_coupon};
use crate::{Reader, Result, ShopScope, paging};

/// Narrows coupons, or the redemptions that have used them.
#[derive(Default)]
pub struct Filter<'a> {
    pub customer_id: Option<String>,
    pub order_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
    /// Any of these codes. An empty list matches nothing.
    pub codes: Option<Vec<CodeRecord>>,
    pub from: Option<DateTime<Utc>>,
    /// Exclusive.
    pub to: Option<DateTime<Utc>>,
}

impl Filter<'_> {
    /// An id begins with about the time of its row, so that its index can narrow the search.
    pub(super) fn in_period(&self, id: impl ColumnTrait, created_at: impl ColumnTrait) -> Condition {
        const SLACK: TimeDelta = TimeDelta::days(1);
        let from = self.from.map(|from| created_at.gte(from).and(id.gte(first_id_at(from - SLACK))));
        let to = self.to.map(|to| created_at.lt(to).and(id.lt(first_id_at(to + SLACK))));
        Condition::all().add_option(from).add_option(to)
    }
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
        .filter(filter.in_period(Column::Id, Column::CreatedAt))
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

/// Adds what became of each.
pub async fn for_merchant(sql: &impl Reader, page: Page<Coupon>) -> Result<Page<MerchantCoupon>> {
    let revoked = page.data.iter().filter(|it| it.status == CouponStatus::Revoked || it.revocation_pending);
    let mut revocations = HashMap::new();
    if let Some(ids) = sql::nonempty(revoked.map(|coupon| coupon.id)) {
        let rows = revoked_coupon::Entity::find().filter(sql::any_id(sql, revoked_coupon::Column::Id, ids));
        revocations.extend(rows.all(sql).await?.into_iter().map(|row| (row.id, (row.revoked_at, row.revoked_because))));
    }
    let mut holders = holders_of(sql, &page.data).await?;
    page.try_map(|coupon| {
        let (revoked_at, cause) = revocations.remove(&coupon.id.0).unwrap_or_default();
        let revoked_because = cause.as_deref().map(str::parse).transpose()?;
        Ok(MerchantCoupon { revoked_at, revoked_because, held_by: holders.remove(&coupon.id.0), coupon })
    })
}

/// By coupon, the order that holds it. They are found through its customer, because no index leads from a coupon to its uses.
async fn holders_of(sql: &impl Reader, coupons: &[Coupon]) -> Result<HashMap<Uuid, String>> {
    use redemption::Column::{CustomerId, ExpiresAt, Id, OrderId, Status};
    use redemption_coupon::Column::{CouponId, RedemptionId};
    let held = || coupons.iter().filter(|coupon| coupon.status == CouponStatus::Held);
    let Some(customers) = sql::nonempty(held().map(|it| it.customer_id.clone())) else { return Ok(HashMap::new()) };
    let live = (redemption::Entity::find().filter(sql::any_of(sql, CustomerId, customers)))
        .filter(Status.eq(RedemptionStatus::Held.as_ref()))
        .filter(ExpiresAt.gt(sql.now()));
    let orders =
        HashMap::<Uuid, String>::from_iter(live.select_only().columns([Id, OrderId]).into_tuple().all(sql).await?);
    let uses = (redemption_coupon::Entity::find().filter(sql::any_id(sql, RedemptionId, orders.keys().copied())))
        .filter(sql::any_id(sql, CouponId, held().map(|coupon| coupon.id)));
    let uses = uses.all(sql).await?.into_iter();
    Ok(uses.filter_map(|used| Some((used.coupon_id, orders.get(&used.redemption_id)?.clone()))).collect())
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
