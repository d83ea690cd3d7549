//! The coupons that orders were holding when their distribution was revoked. Each goes when its hold ends.

use std::collections::HashSet;

use db::sql;
use db::sql::Writes;
use domain::id::{CouponId, DistributionId, TemplateId};
use domain::offers::coupon::{CouponRecord, CouponStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use crate::files::tables::{distributed_coupon, distribution, distribution_held_coupon};
use crate::offers::coupons::{self, revoke};
use crate::{Reader, Result, Txn};

/// Remembers which of the revoked coupons are held, so that those which are spent after all can be told apart.
pub async fn note(txn: &Txn, id: DistributionId, revoked: &[CouponRecord]) -> Result<()> {
    let row = |coupon: &CouponRecord| distribution_held_coupon::Model {
        distribution_id: id.0,
        coupon_id: coupon.id.0,
        customer_id: coupon.customer_id.clone(),
    };
    let held: Vec<_> = revoked.iter().filter(|coupon| coupon.status == CouponStatus::Held).map(row).collect();
    Ok(sql::insert(txn, held).await?)
}

/// What has become of the coupons that were held.
pub(super) struct HeldCounts {
    pub spent: i64,
    pub still_held: i64,
    pub kept: i64,
}

pub(super) async fn count(sql: &impl Reader, id: DistributionId) -> Result<HeldCounts> {
    let statement = sql::statement(sql, include_str!("count_held.sql"), [id.0.into(), sql.now().into()]);
    let row = sql.query_one_raw(statement).await?.ok_or(DbErr::RecordNotFound("the row of the counts".to_owned()))?;
    Ok(HeldCounts {
        spent: row.try_get_by_index(0)?,
        still_held: row.try_get_by_index(1)?,
        kept: row.try_get_by_index(2)?,
    })
}

/// Calls off the revocation of one coupon of each of the customers, which then belongs to `keeper`. Says of how many. Lock
/// the template first.
pub async fn keep(txn: &Txn, template_id: TemplateId, keeper: Uuid, customers: &[&str]) -> Result<usize> {
    use distribution_held_coupon::{Column, Entity};
    let Some(customers) = sql::nonempty(customers.iter().map(|id| (*id).to_owned())) else { return Ok(0) };
    let of_template = distribution::Entity::find().filter(distribution::Column::TemplateId.eq(template_id.0));
    let noted = (Entity::find().filter(sql::any_of(txn, Column::CustomerId, customers))).filter(
        Column::DistributionId.in_subquery(of_template.select_only().column(distribution::Column::Id).into_query()),
    );
    let Some(ids) = sql::nonempty(noted.all(txn).await?.into_iter().map(|row| CouponId(row.coupon_id))) else {
        return Ok(0);
    };
    let mut served = HashSet::new();
    let spared = revoke::lock(txn, ids).await?.into_iter().filter_map(|coupon| coupon.spared());
    let spared = Vec::from_iter(spared.filter(|coupon| served.insert(coupon.customer_id.clone())));

    let mut writes = Writes::default();
    writes.update(spared.iter().cloned().map(coupons::update_of).collect());
    writes.run(txn).await?;
    let these = sql::any_id(txn, distributed_coupon::Column::Id, spared.iter().map(|coupon| coupon.id));
    let kept =
        distributed_coupon::Entity::update_many().col_expr(distributed_coupon::Column::KeptFor, Expr::val(keeper));
    kept.filter(these).exec(txn).await?;
    Ok(spared.len())
}
