//! Making a plan, one change at a time.

use chrono::{DateTime, Utc};

use super::{Change, Context, Plan, PlanError, RedemptionChange, RedemptionRecord, Snapshot};
use crate::id::{CodeId, TemplateId};
use crate::offers::coupon::CouponRecord;
use crate::orders::redemption::RedemptionStatus;

/// Makes one plan. Each change shows in the snapshot at once, since the next step is decided on it.
pub(super) struct Planner<'p, 's> {
    pub snapshot: &'p mut Snapshot<'s>,
    pub context: Context<'p>,
    plan: Plan,
}

impl<'p, 's> Planner<'p, 's> {
    /// If `decide` fails, its changes are taken out of the snapshot again.
    pub fn run<T>(
        snapshot: &'p mut Snapshot<'s>,
        context: Context<'p>,
        decide: impl FnOnce(&mut Self) -> Result<T, PlanError>,
    ) -> Result<(T, Plan), PlanError> {
        let mut planner = Self { snapshot, context, plan: Plan::default() };
        let decision = decide(&mut planner);
        let Self { snapshot, plan, .. } = planner;
        match decision {
            Ok(result) => {
                plan.redemptions.iter().for_each(|(change, record)| snapshot.save_redemption(change, record));
                Ok((result, plan))
            }
            Err(error) => {
                plan.changes.into_iter().rev().try_for_each(|change| snapshot.apply(&change.inverse()))?;
                Err(error)
            }
        }
    }

    pub fn change(&mut self, change: Change) -> Result<(), PlanError> {
        self.snapshot.apply(&change)?;
        self.plan.changes.push(change);
        Ok(())
    }

    /// Adds a coupon, or replaces the one with its id.
    pub fn save_coupon(&mut self, coupon: CouponRecord) -> Result<(), PlanError> {
        self.change(Change::Coupon { before: self.snapshot.coupons.get(&coupon.id).cloned(), after: Some(coupon) })
    }

    /// Takes one of a code's uses for a customer, or with `None` gives one back.
    pub fn count_code_use(&mut self, code_id: CodeId, customer_id: Option<&str>) -> Result<(), PlanError> {
        let code = self.snapshot.codes.get(&code_id).ok_or(PlanError::Incomplete)?;
        let (before, after) = (code.usage.clone(), code.usage_after(customer_id));
        if before == after { Ok(()) } else { self.change(Change::CodeUsage { code_id, before, after }) }
    }

    /// A template with no budget has nothing to count, so its orders never wait for each other.
    pub fn spend_budget(&mut self, template_id: TemplateId, amount: i64) -> Result<(), PlanError> {
        if amount == 0 || self.snapshot.template(template_id)?.budget.is_none() {
            return Ok(());
        }
        self.change(Change::Budget { template_id, amount })
    }

    pub fn save_redemption(&mut self, change: RedemptionChange, record: RedemptionRecord) {
        self.plan.redemptions.push((change, record));
    }

    /// Gives a redemption its next version, with another status.
    pub fn move_to(&mut self, status: RedemptionStatus, change: RedemptionChange, record: &mut RedemptionRecord) {
        record.redemption.status = status;
        record.redemption.version += 1;
        self.save_redemption(change, record.clone());
    }

    pub fn ledger_time(&self) -> Result<DateTime<Utc>, PlanError> {
        self.snapshot.ledger_time.ok_or(PlanError::Incomplete)
    }
}
