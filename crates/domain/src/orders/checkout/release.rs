use super::planner::Planner;
use super::{Context, Plan, PlanError, RedemptionChange, Snapshot};
use crate::Refusal;
use crate::id::RedemptionId;
use crate::orders::redemption::{Redemption, RedemptionStatus};

/// Gives a hold's coupons, stock and budget back, for good.
pub fn plan_release(
    id: RedemptionId,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Redemption, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        match record.redemption.status {
            RedemptionStatus::Held | RedemptionStatus::Expired => {
                planner.give_back(&record, &[])?;
                planner.move_to(RedemptionStatus::Released, RedemptionChange::StatusChanged, &mut record);
            }
            RedemptionStatus::Released => {}
            RedemptionStatus::Replaced => return Err(Refusal::HoldReplaced.into()),
            RedemptionStatus::Confirmed => return Err(Refusal::OrderAlreadyConfirmed.into()),
        }
        Ok(record.redemption)
    })
}

/// Gives back what a hold took, if its time has passed. It can still be confirmed afterwards.
pub fn plan_lapse(
    id: RedemptionId,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Redemption, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        if record.redemption.status != record.redemption.status_at(context.now) {
            planner.give_back(&record, &[])?;
            planner.move_to(RedemptionStatus::Expired, RedemptionChange::StatusChanged, &mut record);
        }
        Ok(record.redemption)
    })
}
