//! Revokes a distribution's unused coupons, a short transaction at a time.

use domain::distribution::{DistributionRecord, FollowUp};
use store::coupons::revoke;
use store::issuing::Issuer;
use store::{Txn, distributions};

/// Of the template's coupons, whoever issued them.
const COUPONS_PER_STEP: u64 = 2000;

pub async fn revoke_some(txn: &Txn, record: &mut DistributionRecord) -> store::Result<FollowUp> {
    let mut template = Issuer::lock(txn, record.template_id).await?;
    let seen = distributions::next_coupons(txn, record, COUPONS_PER_STEP).await?;
    let own = revoke::lock(txn, seen.iter().filter(|(_, is_own)| *is_own).map(|(id, _)| *id).collect()).await?;
    let revoked = revoke::revoke(txn, &mut template, &own).await?;
    let is_last = (seen.len() as u64) < COUPONS_PER_STEP;
    Ok(record.count_revoked(revoked.len(), seen.last().map(|(id, _)| *id), is_last, store::now()))
}
