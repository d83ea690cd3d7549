//! A priced cart: what each coupon takes off each line, and why the others take nothing.

use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::id::{CouponId, TemplateId};
use crate::offers::sets::SetPart;
use crate::orders::cart::{Cart, CartLine};

/// Each is a part of every reply and event about the order, and an entry of the ledger. With these, the largest event is 13 MB.
pub const MAX_ALLOCATIONS: usize = 30_000;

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
    #[schema(value_type = String)]
    pub id: CompactString,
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
    /// Null for a code or an automatic template in a quote. In an order, an automatic template that issues no coupon has an id
    /// for that one use.
    #[schema(value_type = Option<Uuid>)]
    pub coupon_id: Option<CouponId>,
    pub code: Option<String>,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// The template's name at the time. Null in an order that version 0.1.0 held.
    #[schema(value_type = Option<String>)]
    pub name: Option<CompactString>,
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
    #[schema(value_type = Option<String>)]
    pub name: Option<CompactString>,
    #[schema(schema_with = crate::refusal::reference_to_codes)]
    pub reason: Refusal,
    /// With `below_min_spend`, how much more must be spent. With `below_min_quantity`, how many more units are needed.
    pub shortfall: Option<i64>,
    /// With `not_stackable`, the template that applied in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Uuid>)]
    pub beaten_by: Option<TemplateId>,
    /// What the cart lacks for a bundle, for a gift, or for a set that has `buy_tags`. A part has no `skus` if there are over 100.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<SetPart>,
}

/// What each template has among the allocations, and who funds it.
pub fn by_template<'a>(allocations: impl Iterator<Item = &'a Allocation>) -> HashMap<TemplateId, (i64, Funder)> {
    let mut sums = HashMap::default();
    allocations.for_each(|share| sums.entry(share.template_id).or_insert((0, share.funder)).0 += share.amount);
    sums
}

impl PricedLine {
    pub fn undiscounted(line: &CartLine) -> Self {
        Self { id: line.id.as_str().into(), discount: 0, allocations: Vec::new() }
    }
}

impl Price {
    pub fn of(cart: &Cart, lines: Vec<PricedLine>, applied: Vec<Applied>, unusable: Vec<Unusable>) -> Self {
        let subtotal = cart.lines.iter().map(CartLine::total).sum();
        let discount = applied.iter().map(|applied| applied.amount).sum();
        Self { subtotal, discount, total: subtotal - discount, lines, applied, unusable }
    }

    pub(crate) fn applies_code(&self, code: Option<&str>) -> bool {
        code.is_some() && self.applied.iter().any(|applied| applied.code.as_deref() == code)
    }

    pub fn allocations(&self) -> impl Iterator<Item = &Allocation> + Clone {
        self.lines.iter().flat_map(|line| &line.allocations)
    }

    pub fn allocation_count(&self) -> usize {
        self.lines.iter().map(|line| line.allocations.len()).sum()
    }

    /// Names the coupon that stands behind each template's discount. A price has at most one of each template.
    pub fn assign_coupons(&mut self, coupons: impl Iterator<Item = (TemplateId, CouponId)>) {
        let coupons = HashMap::from_iter(coupons);
        let allocations = self.lines.iter_mut().flat_map(|line| &mut line.allocations);
        let names = allocations.map(|share| (share.template_id, &mut share.coupon_id));
        let names = names.chain(self.applied.iter_mut().map(|applied| (applied.template_id, &mut applied.coupon_id)));
        names.for_each(|(template_id, name)| *name = coupons.get(&template_id).copied());
    }

    /// Leaves only one shop's lines in it and in its cart.
    pub fn narrow_to(&mut self, cart: &mut Cart, shop_id: &str) {
        let lines = std::mem::take(&mut cart.lines.0).into_iter().zip(std::mem::take(&mut self.lines));
        (cart.lines.0, self.lines) = lines.filter(|(line, _)| line.shop() == Some(shop_id)).unzip();
        let own = by_template(self.allocations());
        for applied in &mut self.applied {
            let (amount, funder) = own.get(&applied.template_id).copied().unwrap_or((0, Funder::Shop));
            applied.amount = amount;
            // A platform's code is worth money to whoever learns it.
            if funder == Funder::Platform {
                applied.code = None;
            }
        }
        self.applied.retain(|applied| applied.amount > 0);
        self.subtotal = cart.lines.iter().map(CartLine::total).sum();
        self.discount = self.lines.iter().map(|line| line.discount).sum();
        self.total = self.subtotal - self.discount;
    }

    /// Whether the same templates take the same amounts off.
    pub fn discounts_like(&self, other: &Self) -> bool {
        let discount = |applied: &Applied| (applied.template_id, applied.amount);
        self.applied.iter().map(discount).eq(other.applied.iter().map(discount))
    }
}
