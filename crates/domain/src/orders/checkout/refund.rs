use super::planner::Planner;
use super::{Context, KeptReply, Plan, PlanError, RedemptionChange, RedemptionRecord, Snapshot};
use crate::id::{CouponId, RedemptionId};
use crate::input::ExternalId;
use crate::offers::code::CodeRecord;
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::orders::checkout::Answer;
use crate::orders::checkout::records::json_of;
use crate::orders::price::by_template;
use crate::orders::redemption::RedemptionStatus;
use crate::orders::refund::{Refund, RefundedLine, Return};
use crate::{Invalid, Refusal};

pub struct Refunding {
    pub refund_id: ExternalId,
    /// `None` is all that is left.
    pub returns: Option<Vec<Return>>,
    /// For a sale that was made by mistake. Its coupons come back whatever their terms say of refunds.
    pub is_undoing: bool,
}

/// Takes goods back, and reverses their discount.
pub fn plan_refund(
    id: RedemptionId,
    Refunding { refund_id, returns, is_undoing }: &Refunding,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Answer<Refund>, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        let (returns, request) = (returns.as_deref(), canonical(returns.as_deref()));
        match planner.snapshot.refunds.get(&(id, refund_id.to_string())) {
            Some(first) if first.request == request => return Ok(Answer::Repeat(first.reply.clone())),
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
        planner.reverse_discounts(&mut record, &lines)?;
        record.redemption.version += 1;
        let refund = Refund {
            id: (context.new_id)().into(),
            refund_id: refund_id.to_string(),
            redemption_id: id,
            order_id: record.redemption.order_id.clone(),
            currency: record.redemption.cart.currency.as_str().to_owned(),
            amount: lines.iter().map(|line| line.amount).sum(),
            discount_reversed: lines.iter().map(|line| line.discount_reversed).sum(),
            after_amendments: record.redemption.amendments,
            restored_coupon_ids: planner.restore_unused(&mut record, *is_undoing)?,
            lines,
            version: 1,
            created_at: planner.ledger_time()?,
        };
        let kept = KeptReply { request, reply: json_of(&refund) };
        planner.save_redemption(RedemptionChange::Refunded(Box::new((refund.clone(), kept))), record);
        Ok(Answer::New(refund))
    })
}

/// What makes two requests the same, whatever the order of their lines.
fn canonical(returns: Option<&[Return]>) -> String {
    let mut lines = returns.map(Vec::from_iter);
    lines.iter_mut().for_each(|lines| lines.sort_by_key(|line| &line.id));
    json_of(&lines)
}

impl Planner<'_, '_> {
    /// Gives the reversed discounts back to their budgets.
    fn reverse_discounts(&mut self, record: &mut RedemptionRecord, lines: &[RefundedLine]) -> Result<(), PlanError> {
        record.all_uses()?;
        let reversals = by_template(lines.iter().flat_map(|line| &line.allocations));
        for used in &mut record.uses {
            let reversed = reversals.get(&used.template_id).map_or(0, |(amount, _)| *amount);
            used.reversed += reversed;
            self.spend_budget(used.template_id, -reversed)?;
        }
        Ok(())
    }

    /// Gives back the coupons that discount nothing that is kept, and returns those that go to a wallet.
    pub(super) fn restore_unused(
        &mut self,
        record: &mut RedemptionRecord,
        is_undoing: bool,
    ) -> Result<Vec<CouponId>, PlanError> {
        let mut restored_ids = Vec::new();
        if record.returned.keeps_a_lost_discount(&record.redemption.cart) {
            return Ok(restored_ids);
        }
        let still_discounting = record.returned.still_discounting(&record.redemption.cart, &record.redemption.price);
        // A coupon that is back in the wallet may be another order's by now.
        for used in record.uses.iter_mut().filter(|used| used.has_coupon && !used.restored) {
            let coupon = self.snapshot.coupon(used.coupon_id)?;
            let code = coupon.code_id().map(|id| self.snapshot.codes.get(&id).ok_or(PlanError::Incomplete));
            let code = code.transpose()?;
            let is_use_of_shared_code = code.is_some_and(|code| !code.is_single_use() && used.code_id == Some(code.id));
            // These two never come back to a wallet, so revoking one does not keep the allowance from coming back.
            let was_revoked =
                coupon.after_hold.is_some() && coupon.source != CouponSource::Automatic && !is_use_of_shared_code;
            used.restored = (is_undoing || self.snapshot.template(used.template_id)?.terms.restore_on_refund)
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
