//! What an order changes.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::{KeptReply, RedemptionRecord};
use crate::id::{CodeId, TemplateId};
use crate::offers::code::CodeUsage;
use crate::offers::coupon::CouponRecord;
use crate::orders::amendment::Amendment;
use crate::orders::cart::Cart;
use crate::orders::price::Price;
use crate::orders::redemption::OrderName;
use crate::orders::refund::Refund;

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
    pub voided: Option<OrderName>,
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
    /// Besides its status, its metadata may be new, and its price and its uses may name other coupons.
    Rewritten,
    Refunded(Box<(Refund, KeptReply)>),
    Amended(Box<Amended>),
}

#[derive(Clone, Debug)]
pub struct Amended {
    pub amendment: Amendment,
    pub kept: KeptReply,
    pub earlier_cart: Cart,
    pub earlier_price: Price,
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

    pub(super) fn inverse(self) -> Self {
        match self {
            Self::Coupon { before, after } => Self::Coupon { before: after, after: before },
            Self::CodeUsage { code_id, before, after } => Self::CodeUsage { code_id, before: after, after: before },
            Self::Budget { template_id, amount } => Self::Budget { template_id, amount: -amount },
        }
    }
}
