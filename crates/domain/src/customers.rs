//! A customer as a whole: merging one into another, and erasing one.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::discovery::interest::{Follow, Like};
use crate::id::{CouponId, ErasureId, IdentityHash};
use crate::offers::campaign::Campaign;
use crate::offers::coupon::{Coupon, CouponRecord, CouponStatus};
use crate::offers::limits::fits_among;
use crate::offers::promo_code::{BatchStatus, PromoCode};
use crate::orders::amendment::Amendment;
use crate::orders::redemption::Redemption;
use crate::orders::refund::Refund;

/// What is stored about one customer. Each list is newest first.
#[derive(Debug, Serialize, ToSchema)]
pub struct CustomerData {
    /// The account, if a former id was asked for.
    pub customer_id: String,
    /// The ids of the guests who were merged into it.
    pub former_ids: Vec<String>,
    pub coupons: Vec<Coupon>,
    // These three are written a part at a time, before the rest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required)]
    pub redemptions: Vec<Redemption>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required)]
    pub refunds: Vec<Refund>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required)]
    pub amendments: Vec<Amendment>,
    /// The single-use codes that they have used, and the codes that are bound to them.
    pub codes: Vec<PromoCode>,
    /// The keyed hashes of the identities that came with their orders and claims.
    #[schema(value_type = Vec<Uuid>)]
    pub identities: Vec<IdentityHash>,
    pub rewards: Vec<crate::automations::reward::Reward>,
    /// Their stamp cards and their referral codes.
    pub progress: Vec<crate::automations::progress::Progress>,
    /// The lists with a control group that they were on.
    pub assignments: Vec<Assignment>,
    pub follows: Vec<Follow>,
    pub likes: Vec<Like>,
    /// The days on which they have checked in.
    pub check_ins: Vec<NaiveDate>,
    /// False if a list was cut at 5,000. The searches for coupons and redemptions then give the rest.
    pub is_complete: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Assignment {
    pub template_id: Uuid,
    pub is_control: bool,
    pub assigned_at: DateTime<Utc>,
}

/// How much is stored under one id. If it is all 0, check the id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CustomerCounts {
    pub coupons: u64,
    pub redemptions: u64,
    /// Those that are bound to it.
    pub codes: u64,
    /// With their stamped orders and their referral codes.
    #[serde(default)]
    pub rewards: u64,
    pub follows: u64,
    pub likes: u64,
    pub check_ins: u64,
    pub former_ids: u64,
}

impl CustomerCounts {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct CustomerMerge {
    pub id: Uuid,
    pub customer_id: String,
    pub into: String,
    /// What the guest had.
    #[schema(required = false)]
    pub found: CustomerCounts,
    /// How many coupons changed hands.
    pub coupons: usize,
    pub redemptions: usize,
    /// The unused coupons that were above a limit. One that is held goes unless its order is confirmed.
    #[schema(value_type = Vec<Uuid>)]
    pub revoked_coupon_ids: Vec<CouponId>,
    /// Always 1: a merge never changes.
    pub version: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Erasure {
    #[schema(value_type = Uuid)]
    pub id: ErasureId,
    pub status: BatchStatus,
    /// What the customer had when it was asked for. Files and records are searched even if that is nothing.
    pub found: Option<CustomerCounts>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

/// Those of one customer's coupons of one campaign that are above their templates' limits. Spent ones fill a limit first, then held
/// ones, and then the unused ones that last longest.
pub fn above_limit(mut coupons: Vec<CouponRecord>, campaign: &Campaign) -> Vec<CouponRecord> {
    coupons.retain(CouponRecord::takes_allowance);
    coupons.sort_by_key(|it| {
        (it.status != CouponStatus::Redeemed, it.status != CouponStatus::Held, std::cmp::Reverse(it.expires_at), it.id)
    });
    let mut counted = Vec::new();
    coupons.retain(|coupon| {
        let fits =
            campaign.find(coupon.template_id).is_none_or(|it| fits_among(&it.terms, &counted, coupon.created_at));
        // A spent one goes on counting, although it is above the limit.
        if fits || coupon.status == CouponStatus::Redeemed {
            counted.insert(counted.partition_point(|time| *time < coupon.created_at), coupon.created_at);
        }
        !fits
    });
    coupons
}
