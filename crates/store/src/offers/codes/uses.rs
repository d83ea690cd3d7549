//! Using a code outside an order. Lock its template first.

use db::shards::locking;
use db::sql;
use db::sql::Writes;
use domain::Refusal;
use domain::id::CodeId;
use domain::offers::code::{CodeRecord, CodeUsage};
use domain::offers::coupon::{Coupon, CouponSource};
use domain::offers::limits::Claimant;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::EntityTrait;

use super::from_row;
use crate::offers::coupons::own_codes;
use crate::offers::issuing::Issuer;
use crate::offers::tables::code::{ActiveModel, Entity};
use crate::offers::{announce, coupons, issuing, templates};
use crate::{Error, Result, Txn};

/// Gives each customer in turn a coupon of the code, for as long as the rules allow. None of them has a former id.
pub async fn claim(
    txn: &Txn,
    issuer: &mut Issuer<'_>,
    id: CodeId,
    customers: &[Claimant<'_>],
) -> Result<Vec<Result<Coupon>>> {
    let Some(mut code) = Entity::find_by_id(id.0).one(txn).await?.filter(|code| code.is_current).map(from_row) else {
        return Ok(vec![Err(Error::NotFound("code")); customers.len()]);
    };
    if code.has_expired(txn.now()) {
        return Ok(vec![Err(Refusal::CodeExpired.into()); customers.len()]);
    }
    let (usage_before, mut outcomes) = (code.usage.clone(), Vec::with_capacity(customers.len()));
    while let rest @ [claimant, ..] = &customers[outcomes.len()..] {
        // Never more at once than there are uses left, so that the cap holds even if they all succeed.
        let at_once = code.uses_left().and_then(|left| left.try_into().ok()).unwrap_or(usize::MAX).min(rest.len());
        let given = match at_once {
            0 => vec![move_restored(txn, issuer, &code, *claimant).await?],
            _ => issuer.plan(CouponSource::Code, Some(id.0), &rest[..at_once]).await?.write(txn).await?,
        };
        given.iter().flatten().for_each(|coupon| code.usage = code.usage_after(Some(&coupon.customer_id)));
        outcomes.extend(given.into_iter().map(|outcome| Ok(outcome?)));
    }
    let mut writes = Writes::default();
    writes.update(Vec::from_iter((code.usage != usage_before).then(|| row_of(id, &code.usage))));
    writes.run(txn).await?;
    Ok(outcomes)
}

async fn move_restored(
    txn: &Txn,
    issuer: &Issuer<'_>,
    code: &CodeRecord,
    claimant: Claimant<'_>,
) -> Result<Result<Coupon, Refusal>> {
    let (customer_id, now) = (claimant.customer_id.unwrap_or_default(), txn.now());
    let restored = match code.may_move_its_coupon() {
        true => locking::rows(txn, coupons::select_restored(txn, vec![code.id]), None)
            .await?
            .pop()
            .map(coupons::from_row)
            .transpose()?,
        false => None,
    };
    // A lapsed hold must give it back first.
    let restored = restored.filter(|coupon| coupon.held_until.is_none());
    let Some(coupon) = restored.filter(|coupon| coupon.can_move(now) && coupon.customer_id != customer_id) else {
        return Ok(Err(Refusal::CodeUsed));
    };
    let template = &templates::find(txn, coupon.template_id).await?.ok_or(Error::NotFound("template"))?;
    if let Err(refusal) = issuer.takings(template, &[claimant]).await?.admit_one_more(template, claimant, now) {
        return Ok(Err(refusal));
    }
    let moved = coupon.passed_to(customer_id);
    own_codes::set(txn, &coupon, None).await?;
    coupons::give_to(txn, vec![moved.id.0], customer_id).await?;
    sql::insert(txn, issuing::identity_rows(claimant, moved.id, template.id, now)).await?;
    announce::coupons(txn, "moved", template, vec![moved.clone()]).await?;
    Ok(Ok(moved.at(now)))
}

pub(crate) fn row_of(id: CodeId, usage: &CodeUsage) -> ActiveModel {
    ActiveModel {
        id: Unchanged(id.0),
        used_by: Set(usage.used_by.clone()),
        uses: Set(usage.uses),
        ..Default::default()
    }
}
