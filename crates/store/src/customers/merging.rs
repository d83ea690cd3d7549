//! Merging a guest into an account.

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::customers::{CustomerMerge, above_limit};
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::RevocationCause;
use domain::offers::template::Template;
use domain::{Invalid, Refusal};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::counts::count;
use super::transfer::{MAX_MERGED_COUPONS, Transferred, coupon_keys, transfer};
use crate::files::distributions::displaced;
use crate::identity::former_ids::{self, Accounts};
use crate::offers::coupons::revoke;
use crate::offers::tables::coupon;
use crate::offers::templates::campaigns;
use crate::offers::{coupons, templates};
use crate::platform::jobs::{self, Kind};
use crate::platform::outbox;
use crate::{Error, Reader, Result, Txn, discovery};

/// It has no subject.
pub const JOB: Kind = Kind("settle_merges");
/// A claim or a grant takes no lock on its customer, so one that had looked the guest's id up may commit after the merge.
/// No transaction lasts this long.
const SETTLED_AFTER: TimeDelta = TimeDelta::minutes(2);

/// A guest's coupons and orders become the account's, and count against its limits. The guest's id then means the account.
pub async fn merge(txn: &Txn, guest: &str, into: &str) -> Result<CustomerMerge> {
    let account = &lock_with_account(txn, guest, into).await?;
    if account == guest {
        return Err(Invalid::new("into", "must be another customer").into());
    } else if Accounts::read(txn, [guest]).await?.get(guest).is_some_and(|earlier| earlier != account) {
        return Err(Refusal::AlreadyMerged.into());
    }
    let (merge, settle_at) = (move_everything(txn, guest, account).await?, txn.now() + SETTLED_AFTER);
    former_ids::record(txn, guest, account, Some(settle_at)).await?;
    jobs::enqueue(txn, JOB, jobs::NO_SUBJECT, None, settle_at).await?;
    Ok(merge)
}

/// The template of each unused coupon that [`merge`] would revoke just now.
pub async fn would_revoke(sql: &impl Reader, guest: &str, account: &str) -> Result<Vec<Template>> {
    let theirs = coupon::Entity::find().filter(coupon::Column::CustomerId.eq(guest)).limit(MAX_MERGED_COUPONS as u64);
    let ids: Vec<Uuid> = theirs.select_only().column(coupon::Column::TemplateId).into_tuple().all(sql).await?;
    let mut lost = Vec::new();
    for id in
        limited_campaigns(templates::find_many(sql, sql::distinct(ids.into_iter().map(TemplateId))).await?.values())
    {
        let campaign = campaigns::read(sql, id).await?;
        let both = coupons::select_owned(
            sql,
            vec![guest.to_owned(), account.to_owned()],
            campaign.0.iter().map(|it| it.id).collect(),
        );
        let owned = both.all(sql).await?.into_iter().map(coupons::from_row).collect::<Result<_>>()?;
        let revoked = above_limit(owned, &campaign).into_iter().filter_map(|coupon| coupon.revoked());
        lost.extend(revoked.filter_map(|coupon| campaign.find(coupon.template_id).cloned()));
    }
    Ok(lost)
}

/// Another version of a template may have a limit, although it has none itself.
fn limited_campaigns<'t>(templates: impl Iterator<Item = &'t Template>) -> Vec<TemplateId> {
    let limited = templates.filter(|it| it.terms.per_customer_limit.is_some() || !it.campaign.is_empty());
    sql::distinct(limited.map(|template| template.campaign_id))
}

/// Merges one guest again if that is due, and gives the time at which to look next.
pub async fn settle_next(txn: &Txn) -> Result<Option<DateTime<Utc>>> {
    let Some((guest, into, due_at)) = former_ids::next_to_settle(txn).await? else { return Ok(None) };
    if due_at <= txn.now() {
        let account = lock_with_account(txn, &guest, &into).await?;
        // An erasure may have come meanwhile.
        if Accounts::read(txn, [&*guest]).await?.get(&guest).is_some() && !count(txn, &guest).await?.is_nothing() {
            move_everything(txn, &guest, &account).await?;
        }
        former_ids::mark_settled(txn, &guest).await?;
    }
    Ok(Some(due_at))
}

/// Gives the account that `into` means.
async fn lock_with_account(txn: &Txn, guest: &str, into: &str) -> Result<String> {
    let account = former_ids::account_of(txn, into).await?;
    for id in sql::distinct([guest, &account]) {
        discovery::lock_customer(txn, id).await?;
    }
    // It was itself being merged.
    if former_ids::account_of(txn, into).await? == account { Ok(account) } else { Err(Error::Busy) }
}

async fn move_everything(txn: &Txn, guest: &str, account: &str) -> Result<CustomerMerge> {
    let found = count(txn, guest).await?;
    discovery::remove_customer(txn, guest, Some(account)).await?;
    let Transferred { coupons, redemption_ids } = transfer(txn, guest, account, MAX_MERGED_COUPONS).await?;
    let (moved, mut revoked_coupon_ids) = (coupons.values().map(|(_, moved)| moved.len()).sum(), Vec::new());
    let owned = coupon_keys(txn, account).await?;
    for id in limited_campaigns(coupons.values().map(|(issuer, _)| issuer.template())) {
        let campaign = campaigns::read(txn, id).await?;
        let ids = owned.iter().filter(|(_, of)| campaign.find(TemplateId(*of)).is_some()).map(|(id, _)| CouponId(*id));
        let above = above_limit(revoke::lock(txn, ids.collect()).await?, &campaign);
        let revoked = revoke::revoke_in_campaign(txn, &above, RevocationCause::Merge).await?;
        revoke::bar_from_restoring(txn, &above).await?;
        for alike in revoked.chunk_by(|this, that| this.template_id == that.template_id) {
            displaced::mark(txn, alike[0].template_id, account, alike).await?;
        }
        revoked_coupon_ids.extend(revoked.iter().map(|coupon| coupon.id));
    }
    let merge = CustomerMerge {
        id: txn.new_id(),
        version: 1,
        customer_id: guest.to_owned(),
        into: account.to_owned(),
        found,
        coupons: moved,
        redemptions: redemption_ids.len(),
        revoked_coupon_ids,
    };
    if merge.coupons + merge.redemptions > 0 || merge.found.rewards > 0 {
        outbox::announce(txn, "customer.merged", merge.id, &merge, None).await?;
    }
    Ok(merge)
}
