//! A priced cart: what each coupon takes off each line, and why the others take nothing.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::id::{CouponId, TemplateId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Price {
    pub subtotal: i64,
    pub discount: i64,
    pub total: i64,
    /// Every line of the cart, in its order.
    pub lines: Vec<PricedLine>,
    /// The shops' by their ids, and then the platform's. Each issuer's are in the order in which they were applied.
    pub applied: Vec<Applied>,
    pub unusable: Vec<Unusable>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PricedLine {
    pub id: String,
    pub discount: i64,
    pub allocations: Vec<Allocation>,
}

/// One coupon's share of one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Allocation {
    /// Null for a code or an automatic template in a quote.
    #[schema(value_type = Option<Uuid>)]
    pub coupon_id: Option<CouponId>,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub funder: Funder,
    pub amount: i64,
}

/// Who pays for a discount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Funder {
    Shop,
    Platform,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    /// Null for a code or an automatic template in a quote.
    #[schema(value_type = Option<Uuid>)]
    pub coupon_id: Option<CouponId>,
    pub code: Option<String>,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// The template's name at the time. Null in an order that version 0.1.0 held.
    pub name: Option<String>,
    /// With its discount on shipping, if it has one.
    pub amount: i64,
    /// How much more must be spent to reach the next tier, if there is one.
    pub next_tier_shortfall: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unusable {
    #[schema(value_type = Option<Uuid>)]
    pub coupon_id: Option<CouponId>,
    pub code: Option<String>,
    /// Null, like `name`, for a coupon or a code that was not found.
    #[schema(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    pub name: Option<String>,
    #[schema(schema_with = crate::refusal::reference_to_codes)]
    pub reason: Refusal,
    /// With `below_min_spend`, how much more must be spent. With `below_min_quantity`, how many more units are needed.
    pub shortfall: Option<i64>,
    /// With `not_stackable`, the template that applied in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Uuid>)]
    pub beaten_by: Option<TemplateId>,
}

impl Applied {
    /// In a price that is yet to be held.
    pub(crate) fn is_automatic(&self) -> bool {
        self.coupon_id.is_none() && self.code.is_none()
    }
}

impl Price {
    pub(crate) fn applies_code(&self, code: Option<&str>) -> bool {
        code.is_some() && self.applied.iter().any(|applied| applied.code.as_deref() == code)
    }

    /// Names the coupon that stands behind a template's discount. A price has at most one of each template.
    pub fn assign_coupon(&mut self, template_id: TemplateId, coupon_id: CouponId) {
        let allocations = self.lines.iter_mut().flat_map(|line| &mut line.allocations);
        let names = allocations.map(|share| (share.template_id, &mut share.coupon_id));
        let names = names.chain(self.applied.iter_mut().map(|applied| (applied.template_id, &mut applied.coupon_id)));
        names.filter(|(of, _)| *of == template_id).for_each(|(_, name)| *name = Some(coupon_id));
    }

    /// Whether the same templates take the same amounts off.
    pub fn discounts_like(&self, other: &Self) -> bool {
        let discount = |applied: &Applied| (applied.template_id, applied.amount);
        self.applied.iter().map(discount).eq(other.applied.iter().map(discount))
    }
}
