//! What is known when orders are decided.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};

use super::{Change, KeptReply, PlanError, RedemptionRecord};
use crate::id::{CodeId, CouponId, RedemptionId, TemplateId};
use crate::offers::code::CodeRecord;
use crate::offers::code_text::TypedCode;
use crate::offers::coupon::CouponRecord;
use crate::offers::limits::{Claimant, Taking, Takings};
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::checkout::RedemptionChange;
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
    /// The referral codes that the customer of the order being decided may not use.
    pub barred_codes: Vec<(CodeId, crate::Refusal)>,
    /// For the campaigns whose limits the orders may meet. The coupons that a code could use are in `coupons` too.
    pub takings: Takings,
    pub redemptions: HashMap<RedemptionId, RedemptionRecord>,
    /// Each with the time at which it was.
    pub voided: HashMap<OrderName, DateTime<Utc>>,
    /// By the redemption and the caller's `refund_id`.
    pub refunds: HashMap<(RedemptionId, String), KeptReply>,
    /// By the redemption and the caller's `amendment_id`.
    pub amendments: HashMap<(RedemptionId, String), KeptReply>,
    /// The time of the ledger entries that these orders add.
    pub ledger_time: Option<DateTime<Utc>>,
}

impl Snapshot<'_> {
    pub(super) fn template(&self, id: TemplateId) -> Result<&Template, PlanError> {
        self.templates.get(&id).map(|template| &**template).ok_or(PlanError::Incomplete)
    }

    /// `None` if it covers every SKU.
    pub(super) fn skus_of(&self, template: &Template) -> Result<Option<&Skus>, PlanError> {
        let listed = |_| self.skus.get(&template.id).map(|skus| &**skus).ok_or(PlanError::Incomplete);
        template.terms.sku_count.map(listed).transpose()
    }

    /// What nobody else can add to before this transaction ends.
    pub(super) fn locked_takings(&self, template: &Template, claimant: Claimant) -> Result<&Takings, PlanError> {
        self.require_lock(template.id)?;
        self.takings.covers(template, claimant).then_some(&self.takings).ok_or(PlanError::Incomplete)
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
                    self.count(coupon.template_id, |it| it.stock_sharers().collect(), |it| it.issued += stock_taken)?;
                }
                self.follow_coupon(before.as_ref(), after.as_ref());
                match after {
                    Some(after) => self.coupons.insert(after.id, after.clone()),
                    None => self.coupons.remove(&coupon.id),
                };
            }
            Change::CodeUsage { code_id, after, .. } => {
                self.codes.get_mut(code_id).ok_or(PlanError::Incomplete)?.usage.clone_from(after);
            }
            Change::Budget { template_id, amount } => {
                self.count(*template_id, |it| it.budget_sharers().collect(), |it| it.budget_used += amount)?;
            }
        }
        Ok(())
    }

    /// Moves a counter of a locked template, and of those of the versions that share it which are here.
    fn count(
        &mut self,
        id: TemplateId,
        sharers: fn(&Template) -> Vec<TemplateId>,
        change: impl Fn(&mut Template),
    ) -> Result<(), PlanError> {
        self.require_lock(id)?;
        for id in sharers(self.template(id)?).into_iter().chain([id]) {
            self.templates.get_mut(&id).map(Cow::to_mut).into_iter().for_each(&change);
        }
        Ok(())
    }

    pub(super) fn require_lock(&self, id: TemplateId) -> Result<(), PlanError> {
        self.locked_templates.contains(&id).then_some(()).ok_or(PlanError::Incomplete)
    }

    /// An identity's claim of a coupon that is revoked here goes on counting until the next read, which only refuses more.
    fn follow_coupon(&mut self, before: Option<&CouponRecord>, after: Option<&CouponRecord>) {
        let [before, after] = [before, after].map(|coupon| coupon.filter(|coupon| coupon.takes_allowance()));
        if before.map(|it| &it.customer_id) == after.map(|it| &it.customer_id) {
            return;
        }
        if let Some(old) = before
            && let Some(takings) = self.takings.of_customers.get_mut(&old.customer_id)
        {
            takings.retain(|it| it.coupon_id != old.id || it.order.is_some());
        }
        if let Some(new) = after
            && let Some(takings) = self.takings.of_customers.get_mut(&new.customer_id)
        {
            takings.push(Taking::of_coupon(new.template_id, new.id, new.created_at));
        }
    }

    pub(super) fn save_redemption(&mut self, change: &RedemptionChange, record: &RedemptionRecord) {
        let (order, id) = (&record.redemption, record.redemption.id);
        let is_live = matches!(order.status, RedemptionStatus::Held | RedemptionStatus::Confirmed);
        let Takings { templates, of_customers, of_identities } = &mut self.takings;
        let follow = |takings: &mut Vec<Taking>, is_for_customer| {
            takings.retain(|it| it.order != Some(id));
            let uses = record.uses.iter().filter(|used| is_live && templates.contains(&used.template_id));
            takings.extend(uses.map(|used| used.taking(id, record.taken_at(), is_for_customer)));
        };
        // A hold that is confirmed in time has taken what it had.
        if !(is_live && matches!(change, RedemptionChange::StatusChanged)) {
            of_customers.get_mut(&order.customer_id).into_iter().for_each(|takings| follow(takings, true));
            for identity in &record.named.identities {
                of_identities.get_mut(identity).into_iter().for_each(|takings| follow(takings, false));
            }
        }
        match change {
            RedemptionChange::Refunded(it) => _ = self.refunds.insert((id, it.0.refund_id.clone()), it.1.clone()),
            RedemptionChange::Amended(it) => {
                self.amendments.insert((id, it.amendment.amendment_id.clone()), it.kept.clone());
            }
            _ => {}
        }
        self.redemptions.insert(id, record.clone());
    }
}
