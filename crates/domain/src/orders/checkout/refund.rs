use super::planner::Planner;
use super::{Context, Plan, PlanError, RedemptionChange, RedemptionRecord, RefundRecord, Snapshot};
use crate::id::{CouponId, RedemptionId};
use crate::input::ExternalId;
use crate::offers::code::CodeRecord;
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::orders::price::by_template;
use crate::orders::redemption::RedemptionStatus;
use crate::orders::refund::{Refund, RefundedLine, Return};
use crate::{Invalid, Refusal};

#[derive(Clone, Debug)]
pub enum RefundResult {
    New(Refund),
    /// The JSON of the refund that had this `refund_id` first.
    Repeat(String),
}

/// Takes back `returns`, or with `None` all that is left, and reverses their discount.
pub fn plan_refund(
    id: RedemptionId,
    (refund_id, returns): (&ExternalId, Option<&[Return]>),
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(RefundResult, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        let request = canonical(returns);
        match planner.snapshot.refunds.get(&(id, refund_id.to_string())) {
            Some(first) if first.request == request => return Ok(RefundResult::Repeat(first.reply.clone())),
            Some(_) => {
                return Err(PlanError::Rule(Invalid::new("refund_id", "was used for a refund of other lines").into()));
            }
            None if record.redemption.status != RedemptionStatus::Confirmed => {
                return Err(Refusal::OrderNotConfirmed.into());
            }
            None => {}
        }

        let (cart, price) = (&record.redemption.cart, &record.redemption.price);
        let lines = record.returned.take_back(cart, price, returns).map_err(PlanError::Rule)?;
        let refund = Refund {
            id: (context.new_id)().into(),
            refund_id: refund_id.to_string(),
            redemption_id: id,
            order_id: record.redemption.order_id.clone(),
            currency: cart.currency.as_str().to_owned(),
            amount: lines.iter().map(|line| line.amount).sum(),
            discount_reversed: lines.iter().map(|line| line.discount_reversed).sum(),
            restored_coupon_ids: planner.reverse_discounts(&mut record, &lines)?,
            lines,
            version: 1,
            created_at: planner.ledger_time()?,
        };
        let kept = RefundRecord { request, reply: json_of(&refund) };
        planner.save_redemption(RedemptionChange::Refunded(Box::new((refund.clone(), kept))), record);
        Ok(RefundResult::New(refund))
    })
}

/// What makes two requests the same, whatever the order of their lines.
fn canonical(returns: Option<&[Return]>) -> String {
    let mut lines = returns.map(Vec::from_iter);
    lines.iter_mut().for_each(|lines| lines.sort_by_key(|line| &line.id));
    json_of(&lines)
}

/// This cannot fail for the types here, which have no map.
fn json_of(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

impl Planner<'_, '_> {
    /// Gives the reversed discounts back to their budgets, and returns the coupons that go back to the wallet.
    fn reverse_discounts(
        &mut self,
        record: &mut RedemptionRecord,
        lines: &[RefundedLine],
    ) -> Result<Vec<CouponId>, PlanError> {
        record.all_uses()?;
        let mut restored_ids = Vec::new();
        let reversals = by_template(lines.iter().flat_map(|line| &line.allocations));
        let still_discounting = record.returned.still_discounting(&record.redemption.cart, &record.redemption.price);
        // A coupon that is back in the wallet has nothing left to reverse, and may be another order's by now.
        for used in record.uses.iter_mut().filter(|used| !used.restored) {
            let reversed = reversals.get(&used.template_id).map_or(0, |(amount, _)| *amount);
            used.reversed += reversed;
            self.spend_budget(used.template_id, -reversed)?;
            if !used.has_coupon {
                continue;
            }

            let coupon = self.snapshot.coupon(used.coupon_id)?;
            let code = coupon.code_id().map(|id| self.snapshot.codes.get(&id).ok_or(PlanError::Incomplete));
            let code = code.transpose()?;
            let is_use_of_shared_code = code.is_some_and(|code| !code.is_single_use() && used.code_id == Some(code.id));
            // These two never come back to a wallet, so revoking one does not keep the allowance from coming back.
            let was_revoked =
                coupon.after_hold.is_some() && coupon.source != CouponSource::Automatic && !is_use_of_shared_code;
            used.restored = self.snapshot.template(used.template_id)?.terms.restore_on_refund
                && !still_discounting.contains(&used.template_id)
                && !was_revoked
                && !code.is_some_and(CodeRecord::is_disabled);
            if used.restored && coupon.source == CouponSource::Automatic {
                self.save_coupon(coupon.with_status(CouponStatus::Refunded))?;
            } else if used.restored && is_use_of_shared_code {
                // In the wallet, it would be spent in the code's name by somebody who had not typed the code again.
                self.void(coupon.clone())?;
            } else if used.restored {
                restored_ids.push(used.coupon_id);
                // A reminder that fell due while the coupon was spent was not sent.
                let reminder = self.snapshot.template(used.template_id)?.reminder_of(coupon.expires_at);
                let remind_at = coupon.remind_at.or(reminder.filter(|time| record.redemption.created_at < *time));
                self.save_coupon(CouponRecord {
                    was_restored: true,
                    remind_at,
                    ..coupon.with_status(CouponStatus::Available)
                })?;
            }
        }
        Ok(restored_ids)
    }
}
