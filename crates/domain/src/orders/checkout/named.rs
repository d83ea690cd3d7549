//! The coupons, codes and automatic templates that a request names.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::id::{CouponId, IdentityHash, TemplateId};
use crate::input::is_default;
use crate::offers::code::Typist;
use crate::offers::code_text::TypedCode;
use crate::offers::terms::Terms;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::Unusable;
use crate::orders::redemption::OrderName;

/// Each is here once, in the request's order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coupon_ids: Vec<CouponId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<TypedCode>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub template_ids: Vec<TemplateId>,
    /// The shop whose own checkout key asks. Only that shop's templates then count, and the order is that shop's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_shop: Option<String>,
    /// Whether a hold chooses among the automatic templates too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// In order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub identities: Vec<IdentityHash>,
}

impl Named {
    pub fn new(coupon_ids: &[CouponId], codes: &[TypedCode], template_ids: &[TemplateId]) -> Self {
        Self {
            coupon_ids: distinct(coupon_ids),
            codes: distinct(codes),
            template_ids: distinct(template_ids),
            ..Self::default()
        }
    }

    /// Whether whoever asks may use a template of this shop, or of the platform.
    pub fn may_use(&self, issuer: Option<&str>) -> bool {
        self.only_shop.as_deref().is_none_or(|own| Some(own) == issuer)
    }

    /// Whether whoever asks may spend a coupon of these terms by the coupon's own code.
    pub fn may_present(&self, terms: &Terms) -> bool {
        self.only_shop.as_deref().is_none_or(|own| terms.can_be_presented_at(own))
    }

    /// Whether it is one that the request asked for, and not an automatic template that merely came near.
    pub fn includes(&self, unusable: &Unusable) -> bool {
        let is_among_templates = unusable.template_id.is_some_and(|id| self.template_ids.contains(&id));
        unusable.coupon_id.is_some() || unusable.code.is_some() || is_among_templates
    }

    /// The order that whoever asks means by this id.
    pub fn order_name(&self, order_id: &str) -> OrderName {
        OrderName { order_id: order_id.to_owned(), made_by: self.only_shop.clone() }
    }

    pub fn typist(&self, customer_id: &str, cart: &Cart) -> Typist {
        let shops: BTreeSet<&str> = cart.lines.iter().filter_map(CartLine::shop).collect();
        let shop_ids = shops.into_iter().map(String::from).collect();
        Typist { customer_id: customer_id.to_owned(), shop_ids, only_shop: self.only_shop.clone() }
    }

    /// Whether the two name the same, in whatever order.
    pub fn same_as(&self, other: &Self) -> bool {
        (self.automatic, &self.identities) == (other.automatic, &other.identities)
            && same_items(&self.coupon_ids, &other.coupon_ids)
            && same_items(&self.codes, &other.codes)
            && same_items(&self.template_ids, &other.template_ids)
    }
}

fn distinct<T: Clone + Eq + Hash>(items: &[T]) -> Vec<T> {
    let mut seen = HashSet::default();
    items.iter().filter(|item| seen.insert(*item)).cloned().collect()
}

fn same_items<T: Eq + Hash>(these: &[T], those: &[T]) -> bool {
    HashSet::from_iter(these) == HashSet::from_iter(those)
}
