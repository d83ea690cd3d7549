//! Taking coupons, stock and budget for a hold, and giving them back.

use chrono::{DateTime, Utc};

use super::candidates::Candidates;
use super::planner::Planner;
use super::{Change, CouponUse, Named, PlanError, RedemptionRecord};
use crate::id::{CodeId, CouponId, RedemptionId, TemplateId};
use crate::offers::book::BookEntry;
use crate::offers::coupon::{AfterHold, CouponRecord, CouponSource, CouponStatus};
use crate::orders::cart::Cart;
use crate::orders::price::Price;
use crate::orders::redemption::{RedemptionStatus, VISITOR};

/// What a hold is for.
pub(super) struct Reservation<'a> {
    pub customer_id: &'a str,
    pub named: &'a Named,
    pub cart: &'a Cart,
    pub until: DateTime<Utc>,
    /// Coupons that the hold before this one issued. They are still voided if this one ends unconfirmed.
    pub carried_over: &'a [CouponId],
    /// For a late confirmation, the templates that the hold had.
    pub held_before: &'a [TemplateId],
    /// To choose from.
    pub automatic: &'a [&'a BookEntry],
    /// The hold that gives way to this one.
    pub own_order: Option<RedemptionId>,
}

impl Planner<'_, '_> {
    /// Takes all that is named, or fails.
    pub fn reserve(&mut self, wanted: Reservation) -> Result<(Price, Vec<CouponUse>), PlanError> {
        let Reservation { customer_id, named, cart, until, carried_over, held_before, automatic, own_order } = wanted;
        let candidates = Candidates {
            snapshot: self.snapshot,
            customer_id: Some(customer_id).filter(|id| *id != VISITOR),
            own_order,
            named,
            now: self.context.now,
            is_hold: true,
            held_before,
        };
        let (mut price, code_uses) = candidates.price(cart, &[], automatic)?;
        price.unusable.retain(|unusable| named.includes(unusable));
        if !price.unusable.is_empty() {
            return Err(PlanError::Unusable(price.unusable));
        }

        let mut uses = Vec::with_capacity(price.applied.len());
        for applied in &price.applied {
            let (template_id, amount) = (applied.template_id, applied.amount);
            let code = code_uses.iter().find(|code| code.template_id == template_id);
            let own = applied.coupon_id.or(code.and_then(|code| code.coupon_id));
            let is_presented = code.is_some_and(|code| code.code_id.is_none());
            let coupon = match own {
                Some(id) if is_presented => Some(self.snapshot.coupon(id)?.clone()),
                Some(id) => Some(self.bring(id, customer_id)?),
                None if code.is_none() && !self.snapshot.template(template_id)?.issues_coupons_to_orders() => None,
                None => {
                    Some(self.issue(self.new_coupon_id(), template_id, code.and_then(|it| it.code_id), customer_id)?)
                }
            };
            let is_voidable = own.is_none_or(|id| carried_over.contains(&id));
            let typed_code = code.filter(|code| code.uses_the_code).and_then(|code| code.code_id);
            let code_id = typed_code.or(coupon.as_ref().and_then(CouponRecord::code_id).filter(|_| is_voidable));
            let (coupon_id, has_coupon) =
                (coupon.as_ref().map_or_else(|| self.new_coupon_id(), |it| it.id), coupon.is_some());
            uses.push(CouponUse {
                template_id,
                coupon_id,
                has_coupon,
                code_id,
                is_presented,
                amount,
                first_amount: None,
                reversed: 0,
                restored: false,
            });

            if let Some(coupon) = coupon {
                let after_hold = Some(if is_voidable { AfterHold::Void } else { AfterHold::Available });
                let held = coupon.with_status(CouponStatus::Held);
                self.save_coupon(CouponRecord { held_until: Some(until), after_hold, ..held })?;
            }
            self.spend_budget(template_id, amount)?;
        }
        price.assign_coupons(uses.iter().map(|used| (used.template_id, used.coupon_id)));
        Ok((price, uses))
    }

    /// The coupon, in this customer's wallet. A refund may have left a single-use code's in another.
    fn bring(&mut self, id: CouponId, customer_id: &str) -> Result<CouponRecord, PlanError> {
        let coupon = self.snapshot.coupon(id)?;
        if coupon.customer_id == customer_id {
            return Ok(coupon.clone());
        }
        let moved = coupon.passed_to(customer_id);
        self.save_coupon(moved.clone())?;
        self.count_code_use(moved.code_id().ok_or(PlanError::Incomplete)?, Some(customer_id))?;
        Ok(moved)
    }

    fn new_coupon_id(&self) -> CouponId {
        (self.context.new_id)().into()
    }

    /// From a code or, with none, from an automatic template.
    fn issue(
        &mut self,
        id: CouponId,
        template_id: TemplateId,
        code_id: Option<CodeId>,
        customer_id: &str,
    ) -> Result<CouponRecord, PlanError> {
        let now = self.context.now;
        let template = self.snapshot.template(template_id)?;
        let (valid_from, expires_at) = template.validity(now);
        let coupon = CouponRecord {
            id,
            template_id,
            customer_id: customer_id.to_owned(),
            status: CouponStatus::Available,
            source: if code_id.is_some() { CouponSource::Code } else { CouponSource::Automatic },
            source_id: code_id.map(Into::into),
            grant_id: None,
            code: None,
            metadata: None,
            held_until: None,
            after_hold: None,
            was_restored: false,
            remind_at: template.reminder_of(expires_at),
            valid_from,
            expires_at,
            version: 1,
            created_at: now,
        };
        self.save_coupon(coupon.clone())?;
        code_id.into_iter().try_for_each(|code_id| self.count_code_use(code_id, Some(customer_id)))?;
        Ok(coupon)
    }

    /// Gives back whatever the redemption still holds. Returns the coupons that would have been voided, had they not
    /// been among those to `keep`.
    pub fn give_back(&mut self, record: &RedemptionRecord, keep: &[CouponId]) -> Result<Vec<CouponId>, PlanError> {
        let mut kept = Vec::new();
        if record.redemption.status != RedemptionStatus::Held {
            return Ok(kept);
        }
        for used in record.all_uses()? {
            self.spend_budget(used.template_id, -used.amount)?;
            if !used.has_coupon {
                // Only a coupon can be named, so a use that is named again becomes one.
                if keep.contains(&used.coupon_id) {
                    kept.push(self.issue(used.coupon_id, used.template_id, None, &record.redemption.customer_id)?.id);
                }
                continue;
            }
            let coupon = self.snapshot.coupon(used.coupon_id)?.clone();
            match coupon.after_hold {
                Some(AfterHold::Revoked) => self.save_coupon(coupon.with_status(CouponStatus::Revoked))?,
                Some(AfterHold::Void) if !keep.contains(&coupon.id) => self.void(coupon)?,
                after_hold => {
                    kept.extend((after_hold == Some(AfterHold::Void)).then_some(coupon.id));
                    self.save_coupon(coupon.with_status(CouponStatus::Available))?;
                }
            }
        }
        Ok(kept)
    }

    /// Undoes a hold's issue of a coupon: the stock, the customer's allowance and the code all come back.
    pub fn void(&mut self, coupon: CouponRecord) -> Result<(), PlanError> {
        let code_id = coupon.code_id();
        self.change(Change::Coupon { before: Some(coupon), after: None })?;
        code_id.map_or(Ok(()), |code_id| self.count_code_use(code_id, None))
    }
}
