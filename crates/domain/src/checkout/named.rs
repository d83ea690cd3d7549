//! The coupons, codes and automatic templates that a request names.

use serde::{Deserialize, Serialize};

use crate::code_text::TypedCode;
use crate::id::{CouponId, TemplateId};

/// Each is here once, in the request's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub coupon_ids: Vec<CouponId>,
    pub codes: Vec<TypedCode>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub template_ids: Vec<TemplateId>,
}

impl Named {
    pub fn new(coupon_ids: &[CouponId], codes: &[TypedCode], template_ids: &[TemplateId]) -> Self {
        Self { coupon_ids: distinct(coupon_ids), codes: distinct(codes), template_ids: distinct(template_ids) }
    }

    /// Whether the two name the same, in whatever order.
    pub fn same_as(&self, other: &Self) -> bool {
        same_items(&self.coupon_ids, &other.coupon_ids)
            && same_items(&self.codes, &other.codes)
            && same_items(&self.template_ids, &other.template_ids)
    }
}

fn distinct<T: Clone + PartialEq>(items: &[T]) -> Vec<T> {
    let first_mentions = items.iter().enumerate().filter(|(index, item)| !items[..*index].contains(item));
    first_mentions.map(|(_, item)| item.clone()).collect()
}

fn same_items<T: PartialEq>(these: &[T], those: &[T]) -> bool {
    these.len() == those.len() && these.iter().all(|item| those.contains(item))
}
