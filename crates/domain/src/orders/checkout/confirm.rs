use super::planner::Planner;
use super::reserve::Reservation;
use super::{Context, Named, Plan, PlanError, RedemptionChange, RedemptionRecord, Snapshot};
use crate::Refusal;
use crate::id::RedemptionId;
use crate::offers::coupon::CouponStatus;
use crate::orders::redemption::{Redemption, RedemptionStatus};

/// Spends the held coupons. A hold that has lapsed is checked again like a new one, for which the snapshot must have
/// all that it named, and the codes of its uses: `may_be_late` says that it does.
pub fn plan_confirm(
    id: RedemptionId,
    may_be_late: bool,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Redemption, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        let change = match record.redemption.status_at(context.now) {
            RedemptionStatus::Held => RedemptionChange::StatusChanged,
            RedemptionStatus::Confirmed => return Ok(record.redemption),
            RedemptionStatus::Replaced => return Err(Refusal::HoldReplaced.into()),
            RedemptionStatus::Released => return Err(Refusal::HoldReleased.into()),
            RedemptionStatus::Expired if !may_be_late => return Err(PlanError::Incomplete),
            RedemptionStatus::Expired => planner.hold_again(&mut record).map(|()| RedemptionChange::Rewritten)?,
        };
        planner.spend(&mut record)?;
        planner.move_to(RedemptionStatus::Confirmed, change, &mut record);
        Ok(record.redemption)
    })
}

impl Planner<'_, '_> {
    pub(super) fn spend(&mut self, record: &mut RedemptionRecord) -> Result<(), PlanError> {
        for used in record.uses.iter().filter(|used| used.has_coupon) {
            self.save_coupon(self.snapshot.coupon(used.coupon_id)?.with_status(CouponStatus::Redeemed))?;
        }
        record.redemption.confirmed_at = Some(self.ledger_time()?);
        Ok(())
    }

    /// Takes again what a lapsed hold had. Its codes may issue new coupons, but every amount must be as it was.
    fn hold_again(&mut self, record: &mut RedemptionRecord) -> Result<(), PlanError> {
        self.give_back(record, &[])?;
        let named = &self.named_after_lapse(record)?;
        let held_before = &record.uses.iter().map(|used| used.template_id).collect::<Vec<_>>();
        record.retaken_at = Some(self.context.now);
        let Redemption { id, customer_id, cart, price, .. } = &mut record.redemption;
        let wanted = Reservation {
            customer_id,
            named,
            cart,
            until: self.context.now,
            carried_over: &[],
            held_before,
            automatic: &[],
            own_order: Some(*id),
        };
        record.uses = match self.reserve(wanted) {
            Ok((new_price, uses)) if new_price.discounts_like(price) => uses,
            Ok(_) => return Err(Refusal::HoldExpired.into()),
            Err(PlanError::Unusable(unusable)) => return Err(PlanError::LapsedAndUnusable(unusable)),
            Err(error) => return Err(error),
        };
        price.assign_coupons(record.uses.iter().map(|used| (used.template_id, used.coupon_id)));
        Ok(())
    }

    /// A hold may name a coupon that an earlier hold issued. The lapse has voided that coupon, so its code or its automatic
    /// template stands in for it.
    fn named_after_lapse(&self, record: &RedemptionRecord) -> Result<Named, PlanError> {
        let mut named = record.named.clone();
        for used in record.all_uses()?.iter().filter(|used| !self.snapshot.coupons.contains_key(&used.coupon_id)) {
            // A coupon is also missing once it has gone to another customer, and then nothing stands in for it.
            if used.code_id.is_none() && !self.snapshot.template(used.template_id)?.terms.automatic {
                continue;
            }
            named.coupon_ids.retain(|id| *id != used.coupon_id);
            let mut applied = record.redemption.price.applied.iter();
            match used.code_id {
                Some(_) if applied.any(|it| it.template_id == used.template_id && it.code.is_some()) => {}
                Some(id) => {
                    named.codes.push(self.snapshot.codes.get(&id).ok_or(PlanError::Incomplete)?.code.clone().into())
                }
                None => named.template_ids.push(used.template_id),
            }
        }
        Ok(named)
    }
}
