//! What an order changes.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{RedemptionRecord, RefundRecord, Snapshot};
use crate::code::CodeUsage;
use crate::coupon::CouponRecord;
use crate::id::{CodeId, TemplateId};
use crate::price::Unusable;
use crate::redemption::RedemptionStatus;
use crate::refund::Refund;
use crate::{Refusal, RuleError};

/// What a pure function cannot find out for itself.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub now: DateTime<Utc>,
    pub new_id: &'a (dyn Fn() -> Uuid + Sync),
}

/// It is empty for a request that was carried out before.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In order: a coupon may change more than once.
    pub changes: Vec<Change>,
    /// Each as it is to be stored.
    pub redemptions: Vec<(RedemptionChange, RedemptionRecord)>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "most changes are of coupons, so a box would only add allocations")]
pub enum Change {
    /// With no `before` it is issued, and with no `after` it is voided.
    Coupon { before: Option<CouponRecord>, after: Option<CouponRecord> },
    /// For a code that is single-use, or has a cap.
    CodeUsage { code_id: CodeId, before: CodeUsage, after: CodeUsage },
    /// A negative amount gives budget back.
    Budget { template_id: TemplateId, amount: i64 },
}

#[derive(Clone, Debug)]
pub enum RedemptionChange {
    Created,
    StatusChanged,
    /// Its price and its uses may name other coupons than before.
    ConfirmedLate,
    Refunded(Box<(Refund, RefundRecord)>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlanError {
    Rule(RuleError),
    /// The coupons and codes that stop a hold, in the order of its request.
    Unusable(Vec<Unusable>),
    /// The coupons and codes that stop a late confirmation.
    LapsedAndUnusable(Vec<Unusable>),
    /// The snapshot lacks a row or a lock, because the order changed after they were chosen. Choose and load again.
    Incomplete,
}

impl From<Refusal> for PlanError {
    fn from(refusal: Refusal) -> Self {
        Self::Rule(refusal.into())
    }
}

impl Change {
    /// 1 when a coupon starts to count against its template's stock, and -1 when it stops.
    pub fn stock_taken(&self) -> i64 {
        let counts = |coupon: &Option<CouponRecord>| i64::from(coupon.as_ref().is_some_and(CouponRecord::takes_stock));
        match self {
            Self::Coupon { before, after } => counts(after) - counts(before),
            Self::CodeUsage { .. } | Self::Budget { .. } => 0,
        }
    }

    fn inverse(self) -> Self {
        match self {
            Self::Coupon { before, after } => Self::Coupon { before: after, after: before },
            Self::CodeUsage { code_id, before, after } => Self::CodeUsage { code_id, before: after, after: before },
            Self::Budget { template_id, amount } => Self::Budget { template_id, amount: -amount },
        }
    }
}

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
                for (change, record) in &plan.redemptions {
                    snapshot.redemptions.insert(record.redemption.id, record.clone());
                    if let RedemptionChange::Refunded(refund) = change {
                        snapshot.refunds.insert((record.redemption.id, refund.0.refund_id.clone()), refund.1.clone());
                    }
                }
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
