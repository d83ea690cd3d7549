//! An order as it is stored.

use chrono::{DateTime, Utc};

use super::{Named, PlanError};
use crate::id::{CodeId, CouponId, TemplateId};
use crate::orders::redemption::{Redemption, RedemptionStatus};
use crate::orders::refund::Returned;

/// A redemption as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct RedemptionRecord {
    /// A hold that has lapsed stays `Held` until it has given back what it took.
    pub redemption: Redemption,
    pub named: Named,
    pub returned: Returned,
    /// One for each entry of the price's `applied`.
    pub uses: Vec<CouponUse>,
}

/// One template's part in a redemption.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CouponUse {
    pub template_id: TemplateId,
    pub coupon_id: CouponId,
    /// False for an automatic template that issues no coupon. `coupon_id` then only names this use.
    pub has_coupon: bool,
    /// The code that it came from, in this hold or in one that this hold replaced.
    pub code_id: Option<CodeId>,
    pub amount: i64,
    pub reversed: i64,
    /// Whether a refund has put the coupon back in the wallet or, for an automatic template, given back the allowance.
    pub restored: bool,
}

impl RedemptionRecord {
    /// The customer can see the coupons that a live hold has issued, and so may name them in the hold that replaces it.
    pub(super) fn coupons_to_carry_over<'n>(
        &self,
        customer_id: Option<&str>,
        named: &'n Named,
        now: DateTime<Utc>,
    ) -> &'n [CouponId] {
        let is_live = self.redemption.status_at(now) == RedemptionStatus::Held;
        if is_live && Some(&*self.redemption.customer_id) == customer_id { &named.coupon_ids } else { &[] }
    }

    /// Its uses, which a redemption that appeared after its order's rows were chosen lacks.
    pub(super) fn all_uses(&self) -> Result<&[CouponUse], PlanError> {
        (self.uses.len() == self.redemption.price.applied.len()).then_some(&*self.uses).ok_or(PlanError::Incomplete)
    }
}

/// What is kept of a refund, so that its `refund_id` gets the same reply for good. Both are JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefundRecord {
    /// The lines that were asked for, in the order of their ids.
    pub request: String,
    pub reply: String,
}
