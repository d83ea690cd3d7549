//! Revokes a distribution's unused coupons, a short transaction at a time.
//!
//! First it goes through the reports of the template's other distributions, and leaves them the coupons of the customers
//! that they passed over. One that passes a customer over later sees the revocation, and keeps that coupon itself. Both
//! happen under the template's lock, so no customer is missed between the two.

use domain::files::distribution::{DistributionRecord, FollowUp};
use domain::offers::coupon::RevocationCause;
use store::files::distributions;
use store::files::distributions::{chunks, coupons, held, overlap};
use store::offers::coupons::revoke;
use store::offers::issuing::Issuer;
use store::{Error, Txn};

/// Of the template's coupons, whoever issued them.
const COUPONS_PER_STEP: u64 = 2000;
/// More than the one that a running distribution adds in a step, so that the revocation catches up with it.
const REPORT_PARTS_PER_STEP: usize = 2;

pub async fn revoke_some(txn: &Txn, record: &mut DistributionRecord) -> store::Result<FollowUp> {
    let mut template = Issuer::lock(txn, record.template_id).await?;
    if record.revoked_up_to.is_none() && !leave_coupons_to_others(txn, record).await? {
        return Ok(record.await_step(txn.now()));
    }
    let page = coupons::next_coupons(txn, record, COUPONS_PER_STEP).await?;
    let own = revoke::lock(txn, page.own).await?;
    let revoked = revoke::revoke(txn, &mut template, &own, RevocationCause::DistributionRevoked).await?;
    revoke::bar_from_restoring(txn, &own).await?;
    held::note(txn, record.id, &revoked).await?;
    record.kept += page.kept as i64;
    Ok(record.count_revoked(revoked.len(), page.last, !page.is_full, txn.now()))
}

/// Says whether it has been through all the reports.
async fn leave_coupons_to_others(txn: &Txn, record: &mut DistributionRecord) -> store::Result<bool> {
    for _ in 0..REPORT_PARTS_PER_STEP {
        let Some((id, number)) = overlap::next_other_report(txn, record).await? else { return Ok(true) };
        let other = distributions::find(txn, id).await?.ok_or(Error::NotFound("distribution"))?;
        let (_, rows) = chunks::next_reported(txn, id, number).await?.unwrap_or_default();
        overlap::keep_coupons(txn, &other, &rows, &[record.id]).await?;
        record.details.compared_up_to = Some((id, number));
    }
    Ok(false)
}
