//! An order as it is stored.

use chrono::{DateTime, Utc};

use super::{Named, PlanError};
use crate::id::{CodeId, CouponId, RedemptionId, TemplateId};
use crate::offers::limits::Taking;
use crate::orders::redemption::{Redemption, RedemptionStatus, VISITOR};
use crate::orders::refund::Returned;

/// A redemption as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct RedemptionRecord {
    /// A hold that has lapsed stays `Held` until it has given back what it took.
    pub redemption: Redemption,
    pub named: Named,
    pub returned: Returned,
    /// One for each entry of the price's `applied`, and for each that an amendment has taken out of it. A confirmation that
    /// is in time reads only those that have a coupon.
    pub uses: Vec<CouponUse>,
    /// When a late confirmation took again what the hold had given back.
    pub retaken_at: Option<DateTime<Utc>>,
}

/// One template's part in a redemption.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CouponUse {
    pub template_id: TemplateId,
    pub coupon_id: CouponId,
    /// False for an automatic template that issues no coupon. `coupon_id` then only names this use.
    pub has_coupon: bool,
    /// The code that it came from, in this hold or in one that this hold replaced.
    pub code_id: Option<CodeId>,
    /// Whether the coupon was presented by its own code, and so may be another customer's than the order's.
    pub is_presented: bool,
    pub amount: i64,
    /// What it gave when the order was paid, once an amendment has changed `amount`.
    pub first_amount: Option<i64>,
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
        if is_live && self.redemption.customer_id == customer_id.unwrap_or(VISITOR) { &named.coupon_ids } else { &[] }
    }

    /// The time in whose period it counts against the limits for each customer.
    pub(super) fn taken_at(&self) -> DateTime<Utc> {
        self.retaken_at.unwrap_or(self.redemption.created_at)
    }

    /// Its uses, which a redemption that appeared after its order's rows were chosen lacks.
    pub(super) fn all_uses(&self) -> Result<&[CouponUse], PlanError> {
        (self.uses.len() >= self.redemption.price.applied.len()).then_some(&*self.uses).ok_or(PlanError::Incomplete)
    }
}

impl CouponUse {
    /// As it counts for its order's customer, whose coupons count by themselves, or else for one of its identities.
    pub fn taking(&self, order: RedemptionId, at: DateTime<Utc>, is_for_customer: bool) -> Taking {
        let amount = self.amount - self.reversed;
        let counts = if self.has_coupon { !is_for_customer && !self.restored } else { amount > 0 };
        Taking { template_id: self.template_id, coupon_id: self.coupon_id, order: Some(order), at, counts, amount }
    }
}

/// What is kept of a refund or an amendment, so that the caller's id for it gets the same reply for good.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptReply {
    /// What makes a request the same.
    pub request: String,
    /// As JSON.
    pub reply: String,
}

#[derive(Clone, Debug)]
pub enum Answer<T> {
    New(T),
    /// The JSON of the one that had the caller's id first.
    Repeat(String),
}

/// This cannot fail for the types here, which have no map.
pub(super) fn json_of(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
