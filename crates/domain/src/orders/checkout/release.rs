use super::planner::Planner;
use super::{Context, Plan, PlanError, RedemptionChange, Snapshot};
use crate::Refusal;
use crate::id::RedemptionId;
use crate::orders::redemption::{OrderName, Redemption, RedemptionStatus, VoidedOrder};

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

/// Releases the order's hold, if it has one, and keeps it from ever having another.
pub fn plan_void(
    name: &OrderName,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(VoidedOrder, Plan), PlanError> {
    let mut plan = Plan::default();
    if !snapshot.voided.contains_key(name) {
        if let Some(id) = snapshot.current_redemption(name).map(|current| current.redemption.id) {
            plan = plan_release(id, snapshot, context)?.1;
        }
        plan.voided = Some(name.clone());
    }
    let voided_at = *snapshot.voided.entry(name.clone()).or_insert(context.now);
    Ok((VoidedOrder { order_id: name.order_id.clone(), voided_at }, plan))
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
