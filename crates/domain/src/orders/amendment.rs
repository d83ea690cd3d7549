//! An amendment: a paid order's cart, changed for another.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{AmendmentId, CouponId, RedemptionId};
use crate::orders::cart::Cart;
use crate::orders::price::{Allocation, Price};
use crate::orders::refund::KeptLine;

pub const MAX_AMENDMENTS: i64 = 100;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Amendment {
    #[schema(value_type = Uuid)]
    pub id: AmendmentId,
    pub amendment_id: String,
    #[schema(value_type = Uuid)]
    pub redemption_id: RedemptionId,
    pub order_id: String,
    pub currency: String,
    /// What to charge the customer or, if it is negative, to pay back.
    pub amount_due: i64,
    /// What is not asked back of `price.total`, on goods that the customer keeps.
    pub allowance: i64,
    pub cart: Cart,
    pub price: Price,
    /// The lines of either cart whose money has changed.
    pub lines: Vec<AmendedLine>,
    /// The coupons that this amendment put back in the wallet.
    #[schema(value_type = Vec<Uuid>)]
    pub restored_coupon_ids: Vec<CouponId>,
    /// The redemption's afterwards. After a dry run, it is the one to send with the real amendment.
    pub version: i64,
    pub dry_run: bool,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AmendedLine {
    pub id: String,
    pub shop_id: Option<String>,
    /// Its part of the amendment's.
    pub amount_due: i64,
    /// By how much each discount on it has grown, or shrunk.
    pub allocations: Vec<Allocation>,
}

impl AmendedLine {
    pub fn between(before: &[KeptLine], after: &[KeptLine]) -> Vec<Self> {
        let mut lines = BTreeMap::new();
        for (kept, sign) in before.iter().map(|it| (it, -1)).chain(after.iter().map(|it| (it, 1))) {
            let (due, shares) = lines.entry((kept.line.id.as_str(), kept.line.shop())).or_insert((0, BTreeMap::new()));
            *due += sign * kept.paid;
            for share in &kept.allocations {
                shares.entry(share.template_id).or_insert(Allocation { amount: 0, ..share.clone() }).amount +=
                    sign * share.amount;
            }
        }
        let lines = lines.into_iter().map(|((id, shop_id), (amount_due, shares))| Self {
            id: id.to_owned(),
            shop_id: shop_id.map(String::from),
            amount_due,
            allocations: shares.into_values().filter(|share| share.amount != 0).collect(),
        });
        lines.filter(|line| line.amount_due != 0 || !line.allocations.is_empty()).collect()
    }
}

impl Amendment {
    /// What one shop may know of it. The allowance of a whole order is none of that.
    pub fn part_of(mut self, shop_id: &str) -> Self {
        let is_all_its_own = self.cart.lines.iter().all(|line| line.shop() == Some(shop_id));
        self.price.narrow_to(&mut self.cart, shop_id);
        self.lines.retain(|line| line.shop_id.as_deref() == Some(shop_id));
        let shares = self.lines.iter().flat_map(|line| &line.allocations);
        self.restored_coupon_ids.retain(|id| shares.clone().any(|share| share.coupon_id == Some(*id)));
        let amount_due = self.lines.iter().map(|line| line.amount_due).sum();
        Self { amount_due, allowance: if is_all_its_own { self.allowance } else { 0 }, ..self }
    }
}
