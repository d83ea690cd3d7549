//! What is known when orders are decided.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};

use super::{Change, PlanError, RedemptionRecord, RefundRecord};
use crate::id::{CodeId, CouponId, RedemptionId, TemplateId};
use crate::offers::code::CodeRecord;
use crate::offers::code_text::TypedCode;
use crate::offers::coupon::CouponRecord;
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::redemption::{OrderName, RedemptionStatus};

/// The rows that some orders touch. A plan that needs one which is missing fails with [`PlanError::Incomplete`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot<'a> {
    /// A quote borrows those whose counters do not matter from the cache.
    pub templates: HashMap<TemplateId, Cow<'a, Template>>,
    /// The templates whose stock and budget may be changed.
    pub locked_templates: HashSet<TemplateId>,
    /// For the templates that list SKUs.
    pub skus: HashMap<TemplateId, Arc<Skus>>,
    pub coupons: HashMap<CouponId, CouponRecord>,
    pub codes: HashMap<CodeId, CodeRecord>,
    /// The typed codes that only shops outside their carts have.
    pub codes_elsewhere: HashSet<TypedCode>,
    /// How many coupons count against a customer's limit, for each template whose code that customer has named, and
    /// each automatic one that has a limit. Those of them that a code could use are in `coupons`.
    pub owned: HashMap<(String, TemplateId), i64>,
    pub redemptions: HashMap<RedemptionId, RedemptionRecord>,
    /// Each with the time at which it was.
    pub voided: HashMap<OrderName, DateTime<Utc>>,
    /// By the redemption and the caller's `refund_id`.
    pub refunds: HashMap<(RedemptionId, String), RefundRecord>,
    /// The time of the ledger entries that these orders add.
    pub ledger_time: Option<DateTime<Utc>>,
}

impl Snapshot<'_> {
    pub(super) fn template(&self, id: TemplateId) -> Result<&Template, PlanError> {
        self.templates.get(&id).map(|template| &**template).ok_or(PlanError::Incomplete)
    }

    pub(super) fn coupon(&self, id: CouponId) -> Result<&CouponRecord, PlanError> {
        self.coupons.get(&id).ok_or(PlanError::Incomplete)
    }

    pub(super) fn redemption(&self, id: RedemptionId) -> Result<&RedemptionRecord, PlanError> {
        self.redemptions.get(&id).ok_or(PlanError::Incomplete)
    }

    /// The order's one redemption that has been neither replaced nor released.
    pub(super) fn current_redemption(&self, name: &OrderName) -> Option<&RedemptionRecord> {
        self.redemptions.values().find(|record| {
            let has_ended = matches!(record.redemption.status, RedemptionStatus::Replaced | RedemptionStatus::Released);
            record.redemption.order_id == name.order_id && record.redemption.made_by == name.made_by && !has_ended
        })
    }

    /// Counters follow from the coupons here, so that no rule can move one and forget the other.
    pub(super) fn apply(&mut self, change: &Change) -> Result<(), PlanError> {
        match change {
            Change::Coupon { before, after } => {
                let Some(coupon) = after.as_ref().or(before.as_ref()) else { return Ok(()) };
                let stock_taken = change.stock_taken();
                if stock_taken != 0 {
                    self.locked_template(coupon.template_id)?.issued += stock_taken;
                }
                for (side, taken) in [(before, -1), (after, 1)] {
                    if let Some(coupon) = side.as_ref().filter(|coupon| coupon.takes_allowance()) {
                        self.owned
                            .entry((coupon.customer_id.clone(), coupon.template_id))
                            .and_modify(|owned| *owned += taken);
                    }
                }
                match after {
                    Some(after) => self.coupons.insert(after.id, after.clone()),
                    None => self.coupons.remove(&coupon.id),
                };
            }
            Change::CodeUsage { code_id, after, .. } => {
                self.codes.get_mut(code_id).ok_or(PlanError::Incomplete)?.usage.clone_from(after);
            }
            Change::Budget { template_id, amount } => self.locked_template(*template_id)?.budget_used += amount,
        }
        Ok(())
    }

    fn locked_template(&mut self, id: TemplateId) -> Result<&mut Template, PlanError> {
        let is_locked = self.locked_templates.contains(&id);
        self.templates.get_mut(&id).filter(|_| is_locked).map(Cow::to_mut).ok_or(PlanError::Incomplete)
    }
}
