//! A cart, as the caller priced it.

use chrono::{DateTime, Utc};
use foldhash::{HashSet, HashSetExt};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::input::{ExternalId, List, MAX_SAFE_INTEGER, is_default, null_as_default};
use crate::money::{Amount, Currency, DiscountStep};
use crate::offers::quantity::{Quantity, whole_quantity};
use crate::offers::tags::Tags;
use crate::offers::terms::{LineKind, Terms};
use crate::{Invalid, Refusal};

pub const MAX_LINES: usize = 2000;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Cart {
    pub currency: Currency,
    #[schema(value_type = Vec<CartLine>, max_items = 2000)]
    pub lines: List<CartLine, MAX_LINES>,
    /// What is true of the customer and the order, such as `first_order` or `channel:app`.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schema(value_type = Option<Vec<ExternalId>>, max_items = 100)]
    pub tags: Tags,
    /// 1 when left out. Every unit price must be a multiple of it. An amendment keeps its order's.
    pub discount_step: Option<DiscountStep>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CartLine {
    pub id: ExternalId,
    /// Null for the platform's own line.
    #[serialize_always]
    pub shop_id: Option<ExternalId>,
    /// A line without one is only discounted by coupons that cover every SKU.
    #[serialize_always]
    pub sku: Option<ExternalId>,
    /// With or without tax, as the caller counts.
    pub unit_price: Amount,
    #[serde(deserialize_with = "whole_quantity")]
    pub quantity: Quantity,
    #[serde(default)]
    pub kind: LineKind,
    /// What is true of the product, such as `category:socks` or `sale`.
    #[serde(default, deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    #[schema(value_type = Option<Vec<ExternalId>>, max_items = 100)]
    pub tags: Tags,
    /// No discount takes a unit below this.
    pub floor_price: Option<Amount>,
}

impl CartLine {
    /// Exact in any cart that passes [`Cart::check`].
    pub fn total(&self) -> i64 {
        self.unit_price.get().saturating_mul(self.quantity.get())
    }

    /// The least that a unit may cost. One that is sold below its floor is not made dearer.
    pub fn floor(&self) -> i64 {
        self.floor_price.map_or(0, |floor| floor.get().min(self.unit_price.get()))
    }

    pub fn shop(&self) -> Option<&str> {
        self.shop_id.as_ref().map(ExternalId::as_str)
    }
}

impl Cart {
    pub fn step(&self) -> DiscountStep {
        self.discount_step.unwrap_or(DiscountStep::ONE)
    }

    pub fn skus(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| line.sku.as_ref()).map(ExternalId::as_str)
    }

    /// The platform, which is `None`, and each of its shops once.
    pub fn issuers(&self) -> Vec<Option<&str>> {
        let mut issuers = vec![None];
        issuers.extend(self.lines.chunk_by(|this, that| this.shop_id == that.shop_id).map(|alike| alike[0].shop()));
        issuers.sort_unstable();
        issuers.dedup();
        issuers
    }

    /// `None` unless one shop sells every line.
    pub fn only_shop(&self) -> Option<&str> {
        self.lines.first()?.shop().filter(|shop| self.lines.iter().all(|line| line.shop() == Some(shop)))
    }

    /// [`Self::check`] for a caller who may be limited to one shop.
    pub fn check_for(&self, only_shop: Option<&str>) -> Result<(), Invalid> {
        self.check()?;
        match only_shop.and_then(|own| self.lines.iter().position(|line| line.shop() != Some(own))) {
            Some(index) => Err(Invalid::new(format!("cart.lines[{index}].shop_id"), "must be the shop of this key")),
            None => Ok(()),
        }
    }

    /// Checks that lines can be told apart, that their prices keep to the step, and that no sum of them can overflow.
    pub fn check(&self) -> Result<(), Invalid> {
        let mut ids = HashSet::with_capacity(self.lines.len());
        let mut subtotal: i64 = 0;
        for (index, line) in self.lines.iter().enumerate() {
            if !ids.insert(&line.id) {
                return Err(Invalid::new(format!("cart.lines[{index}].id"), "is the id of an earlier line too"));
            }
            if let Some(step) = self.discount_step {
                step.check(line.unit_price.get(), || format!("cart.lines[{index}].unit_price"))?;
            }
            subtotal = subtotal.saturating_add(line.total());
            if subtotal > MAX_SAFE_INTEGER {
                let reason = format!("takes the cart's total past {MAX_SAFE_INTEGER}");
                return Err(Invalid::new(format!("cart.lines[{index}]"), reason));
            }
        }
        Ok(())
    }
}

impl Terms {
    /// Checks what does not depend on the cart's lines.
    pub fn admit_cart(&self, cart: &Cart, now: DateTime<Utc>) -> Result<(), Refusal> {
        self.admit_customer(cart).and_then(|()| self.admit_time(now))
    }

    /// As [`Self::admit_cart`], at whatever time.
    pub fn admit_customer(&self, cart: &Cart) -> Result<(), Refusal> {
        if self.currency != cart.currency.as_str() {
            Err(Refusal::CurrencyMismatch)
        } else if self.cart_tags.as_ref().is_some_and(|wanted| !wanted.is_met_by(&cart.tags)) {
            Err(Refusal::NotEligible)
        } else {
            Ok(())
        }
    }
}
