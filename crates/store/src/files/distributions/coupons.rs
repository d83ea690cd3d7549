//! Going through a distribution's coupons, to revoke them or to list their codes.

use domain::files::distribution::DistributionRecord;
use domain::id::CouponId;
use domain::offers::coupon::CouponRecord;
use domain::page::Limit;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::displaced;
use crate::files::tables::distributed_coupon::{Column, Entity};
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

/// A page of the coupons that a distribution issued with codes, and where the next page begins.
pub async fn issued_with_codes(
    sql: &impl Reader,
    record: &DistributionRecord,
    after: Option<Uuid>,
) -> Result<(Vec<CouponRecord>, Option<Uuid>)> {
    use crate::offers::tables::coupon::{Column, Entity};
    let next = Entity::find()
        .filter(Column::TemplateId.eq(record.template_id.0))
        .filter(Column::Id.gt(after.unwrap_or_default()));
    let rows = next.order_by_asc(Column::Id).limit(Limit::EXPORT.get() as u64).all(sql).await?;
    let last = rows.last().map(|row| row.id);
    let own = rows.into_iter().filter(|row| row.source_id == Some(record.id.0) && row.code.is_some());
    Ok((own.map(crate::offers::coupons::from_row).collect::<Result<_>>()?, last))
}

/// The template's next coupons that the revocation has not looked at. An index by distribution would spare reading
/// those of others, but would slow every grant down.
pub async fn next_coupons(txn: &Txn, record: &DistributionRecord, limit: u64) -> Result<CouponPage> {
    let next = Entity::find()
        .filter(Column::TemplateId.eq(record.template_id.0))
        .filter(Column::Id.gt(record.revoked_up_to.map(Uuid::from).unwrap_or_default()));
    let mut coupons = next.order_by_asc(Column::Id).limit(limit).all(txn).await?;
    let id = Some(record.id.0);
    let mut own = Vec::from_iter(coupons.iter_mut().filter(|it| it.kept_for.or(it.source_id) == id));
    displaced::keep_stand_ins(txn, record.template_id, &mut own).await?;
    Ok(CouponPage {
        own: coupons.iter().filter(|it| it.kept_for.or(it.source_id) == id).map(|it| it.id.into()).collect(),
        kept: coupons.iter().filter(|it| it.source_id == id && it.kept_for.is_some()).count(),
        last: coupons.last().map(|coupon| coupon.id.into()),
        is_full: coupons.len() as u64 == limit,
    })
}
