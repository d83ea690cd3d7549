//! Revokes a distribution's unused coupons, a short transaction at a time.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use store::issuing::Issuer;
use store::tables::coupon::{Column, Entity};
use store::tables::distribution::Model as Distribution;
use store::{Txn, revoking, sql};
use uuid::Uuid;

/// Of the template's coupons, whoever issued them: an index by distribution would slow every grant down.
const COUPONS_PER_STEP: u64 = 2000;

/// Says whether that was the last step.
pub async fn revoke_some(txn: &Txn, distribution: &mut Distribution) -> store::Result<bool> {
    let mut template = Issuer::lock(txn, distribution.template_id).await?;
    let next = Entity::find()
        .select_only()
        .columns([Column::Id, Column::SourceId])
        .filter(Column::TemplateId.eq(distribution.template_id))
        .filter(Column::Id.gt(distribution.revoked_up_to.unwrap_or_default()))
        .order_by_asc(Column::Id)
        .limit(COUPONS_PER_STEP);
    let seen: Vec<(Uuid, Option<Uuid>)> = next.into_tuple().all(txn).await?;

    let own = seen.iter().filter(|(_, source_id)| *source_id == Some(distribution.id)).map(|(id, _)| *id).collect();
    let own = Entity::find().filter(sql::any_of(txn, Column::Id, own)).order_by_asc(Column::Id);
    distribution.revoked += revoking::revoke(txn, &mut template, &sql::for_writing(own).all(txn).await?).await? as i64;
    distribution.revoked_up_to = seen.last().map(|(id, _)| *id);
    Ok((seen.len() as u64) < COUPONS_PER_STEP)
}
