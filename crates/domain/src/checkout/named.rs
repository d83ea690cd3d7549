//! The coupons and codes that a request names.

use serde::{Deserialize, Serialize};

use crate::code::TypedCode;
use crate::id::CouponId;

/// Each is here once, in the request's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub coupon_ids: Vec<CouponId>,
    pub codes: Vec<TypedCode>,
}

impl Named {
    pub fn new(coupon_ids: &[CouponId], codes: &[TypedCode]) -> Self {
        Self { coupon_ids: distinct(coupon_ids), codes: distinct(codes) }
    }

    /// Whether the two name the same, in whatever order.
    pub fn same_as(&self, other: &Self) -> bool {
        same_items(&self.coupon_ids, &other.coupon_ids) && same_items(&self.codes, &other.codes)
    }
}

fn distinct<T: Clone + PartialEq>(items: &[T]) -> Vec<T> {
    let first_mentions = items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item));
    first_mentions.map(|(_, item)| item.clone()).collect()
}

fn same_items<T: PartialEq>(these: &[T], those: &[T]) -> bool {
    these.len() == those.len() && these.iter().all(|item| those.contains(item))
}
