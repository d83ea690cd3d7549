//! One firing of an automation.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::automations::automation::Automation;
use crate::id::{AutomationId, CouponId, RedemptionId, RewardId};
use crate::offers::coupon::{Coupon, CouponStatus};

/// How many rewards one order can fire, and how many of one automation's events can wait for one customer.
pub const MAX_AT_ONCE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RewardStatus {
    Pending,
    Granted,
    Cancelled,
    Refused,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = AutomationReward)]
pub struct Reward {
    #[schema(value_type = Uuid)]
    pub id: RewardId,
    /// All zeros for a streak of check-ins.
    #[schema(value_type = Uuid)]
    pub automation_id: AutomationId,
    /// As it was when the reward was earned. It may since have been merged into an account.
    pub customer_id: String,
    /// The order that fired it.
    #[schema(value_type = Option<Uuid>)]
    pub redemption_id: Option<RedemptionId>,
    /// Or the event.
    pub event_id: Option<String>,
    pub status: RewardStatus,
    /// Why its template refused it or, if it is cancelled, that its coupon had gone before that.
    #[schema(value_type = Option<String>, example = "sold_out")]
    pub reason: Option<Refusal>,
    #[schema(value_type = Option<Uuid>)]
    pub coupon_id: Option<CouponId>,
    /// `redeemed`, in a cancelled reward, marks one that was spent before it could be taken back. Events leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coupon_status: Option<CouponStatus>,
    pub caused_at: DateTime<Utc>,
    pub due_at: DateTime<Utc>,
    pub version: i64,
}

impl Reward {
    pub fn pending(id: RewardId, automation: &Automation, customer_id: &str, caused_at: DateTime<Utc>) -> Self {
        Self {
            id,
            automation_id: automation.id,
            customer_id: customer_id.to_owned(),
            redemption_id: None,
            event_id: None,
            status: RewardStatus::Pending,
            reason: None,
            coupon_id: None,
            coupon_status: None,
            caused_at,
            due_at: automation.due_after(caused_at),
            version: 1,
        }
    }

    pub fn for_check_ins(coupon: &Coupon) -> Self {
        Self {
            id: coupon.id.0.into(),
            automation_id: AutomationId::default(),
            customer_id: coupon.customer_id.clone(),
            redemption_id: None,
            event_id: None,
            status: RewardStatus::Granted,
            reason: None,
            coupon_id: Some(coupon.id),
            coupon_status: None,
            caused_at: coupon.created_at,
            due_at: coupon.created_at,
            version: 1,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.status, RewardStatus::Pending | RewardStatus::Refused)
    }

    /// Whether its coupon has been spent, or had gone for another reason, so that cancelling it takes nothing back.
    pub fn is_used_up(&self) -> bool {
        match self.coupon_status {
            Some(CouponStatus::Redeemed | CouponStatus::Held) => true,
            Some(CouponStatus::Revoked | CouponStatus::Expired) => {
                self.status != RewardStatus::Cancelled || self.reason.is_some()
            }
            _ => false,
        }
    }

    pub fn was_kept(&self) -> bool {
        self.status == RewardStatus::Cancelled && self.is_used_up()
    }

    pub fn cancel(&mut self) {
        self.move_to(RewardStatus::Cancelled);
        self.reason = match self.coupon_status {
            Some(CouponStatus::Revoked) => Some(Refusal::CouponRevoked),
            Some(CouponStatus::Expired) => Some(Refusal::CouponExpired),
            _ => None,
        };
    }

    /// For a cancelled one that is earned again. It gets another coupon only if the cancellation took the first away.
    pub fn revive(&mut self) {
        if self.was_kept() { self.move_to(RewardStatus::Granted) } else { self.await_another_coupon() }
    }

    pub fn await_another_coupon(&mut self) {
        (self.coupon_id, self.coupon_status) = (None, None);
        self.move_to(RewardStatus::Pending);
    }

    pub fn move_to(&mut self, status: RewardStatus) {
        (self.status, self.reason, self.version) = (status, None, self.version + 1);
    }
}
