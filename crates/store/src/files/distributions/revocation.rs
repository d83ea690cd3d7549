//! The coupons that a distribution's revocation goes through.

use db::sql;
use domain::files::distribution::DistributionRecord;
use domain::id::{CouponId, DistributionId};
use domain::offers::coupon::{CouponRecord, CouponStatus};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use crate::files::tables::distributed_coupon::{Column, Entity};
use crate::files::tables::distribution_held_coupon;
use crate::{Reader, Result, Txn};

/// Some of a template's coupons, as one distribution sees them.
pub struct CouponPage {
    /// Those that belong to it.
    pub own: Vec<CouponId>,
    /// How many it issued that now belong to another.
    pub kept: usize,
    /// `None` if there were none at all.
    pub last: Option<CouponId>,
    pub is_full: bool,
}

/// The template's next coupons that the revocation has not looked at. An index by distribution would spare reading
/// those of others, but would slow every grant down.
pub async fn next_coupons(sql: &impl Reader, record: &DistributionRecord, limit: u64) -> Result<CouponPage> {
    let next = Entity::find()
        .filter(Column::TemplateId.eq(record.template_id.0))
        .filter(Column::Id.gt(record.revoked_up_to.map(Uuid::from).unwrap_or_default()));
    let coupons = next.order_by_asc(Column::Id).limit(limit).all(sql).await?;
    let id = Some(record.id.0);
    Ok(CouponPage {
        own: coupons.iter().filter(|it| it.kept_for.or(it.source_id) == id).map(|it| it.id.into()).collect(),
        kept: coupons.iter().filter(|it| it.source_id == id && it.kept_for.is_some()).count(),
        last: coupons.last().map(|coupon| coupon.id.into()),
        is_full: coupons.len() as u64 == limit,
    })
}

/// Remembers which of the revoked coupons are held, so that those which are spent after all can be told apart.
pub async fn note_held(txn: &Txn, id: DistributionId, revoked: &[CouponRecord]) -> Result<()> {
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
}

pub(super) async fn count_held(sql: &impl Reader, id: DistributionId) -> Result<HeldCounts> {
    let statement = sql::statement(sql, include_str!("count_held.sql"), [id.0.into(), sql.now().into()]);
    let row = sql.query_one_raw(statement).await?.ok_or(DbErr::RecordNotFound("the row of the counts".to_owned()))?;
    Ok(HeldCounts { spent: row.try_get_by_index(0)?, still_held: row.try_get_by_index(1)? })
}
