//! Revoking coupons.

use db::shards::locking;
use db::sql;
use db::sql::Writes;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::{CouponRecord, RevocationCause};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{EntityTrait, QueryFilter, QueryOrder};

use super::{from_row, update_of};
use crate::offers::announce;
use crate::offers::issuing::Issuer;
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::tables::revoked_coupon;
use crate::{Result, Txn};

/// The template to lock before a coupon. It never changes, so reading it needs no lock.
pub async fn template_of(txn: &Txn, id: CouponId) -> Result<Option<TemplateId>> {
    Ok(Entity::find_by_id(id.0).one(txn).await?.map(|row| row.template_id.into()))
}

/// Reads coupons, and keeps other writers off them. Lock their template first.
pub async fn lock(txn: &Txn, ids: Vec<CouponId>) -> Result<Vec<CouponRecord>> {
    let coupons = Entity::find().filter(sql::any_id(txn, Column::Id, ids)).order_by_asc(Column::Id);
    locking::rows(txn, coupons, None).await?.into_iter().map(from_row).collect()
}

/// Revokes those of the template's locked coupons that are unused, and gives their stock back. A held one is only
/// marked: its order keeps it if it is confirmed. Returns the coupons that were revoked or marked, as they now are.
pub async fn revoke(
    txn: &Txn,
    template: &mut Issuer<'_>,
    coupons: &[CouponRecord],
    cause: RevocationCause,
) -> Result<Vec<CouponRecord>> {
    let changed: Vec<CouponRecord> = coupons.iter().filter_map(CouponRecord::revoked).collect();
    let mut writes = Writes::default();
    writes.update(changed.iter().cloned().map(update_of).collect());
    writes.run(txn).await?;
    note_cause(txn, &changed, cause).await?;
    let revoked: Vec<CouponRecord> = changed.iter().filter(|coupon| !coupon.takes_stock()).cloned().collect();
    template.take_back(&revoked).await?;
    announce::coupons(txn, "revoked", template.template(), revoked).await?;
    Ok(changed)
}

/// [`revoke`] for coupons of any templates of one locked campaign.
pub async fn revoke_in_campaign(
    txn: &Txn,
    coupons: &[CouponRecord],
    cause: RevocationCause,
) -> Result<Vec<CouponRecord>> {
    let mut changed = Vec::new();
    for id in sql::distinct(coupons.iter().map(|coupon| coupon.template_id)) {
        let own = Vec::from_iter(coupons.iter().filter(|coupon| coupon.template_id == id).cloned());
        changed.extend(revoke(txn, &mut Issuer::lock(txn, id).await?, &own, cause).await?);
    }
    Ok(changed)
}

async fn note_cause(txn: &Txn, coupons: &[CouponRecord], cause: RevocationCause) -> Result<()> {
    let row = |coupon: &CouponRecord| revoked_coupon::ActiveModel {
        id: Unchanged(coupon.id.0),
        customer_id: Unchanged(coupon.customer_id.clone()),
        revoked_at: Set(Some(txn.now())),
        revoked_because: Set(Some(cause.as_ref().to_owned())),
    };
    let mut writes = Writes::default();
    writes.update(coupons.iter().map(row).collect());
    Ok(writes.run(txn).await?)
}

/// Marks those of the locked coupons that are spent, so that no refund restores them.
pub async fn bar_from_restoring(txn: &Txn, coupons: &[CouponRecord]) -> Result<()> {
    let mut writes = Writes::default();
    writes.update(coupons.iter().filter_map(CouponRecord::barred_from_restoring).map(update_of).collect());
    Ok(writes.run(txn).await?)
}
