//! Offers on several units together: "3 for 2", a gift, or a bundle.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::input::{Count, ExternalId, List, is_default};
use crate::offers::discount::SimpleDiscount;
use crate::offers::quantity::Quantity;
use crate::offers::skus::MAX_NAMED_SKUS;
use crate::offers::tags::TagMatch;

pub const MAX_PARTS: usize = 10;

/// A set is `buy` units that are paid in full and `get` units that are discounted, or else a bundle of `parts`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Sets {
    /// Only a bundle leaves this and `get` out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buy: Option<Count>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub get: Option<Quantity>,
    /// The lines that `buy` units come from. Null means the template's own lines.
    pub buy_tags: Option<TagMatch>,
    /// The most sets in one order. Null means no limit.
    pub max: Option<Quantity>,
    /// The discount applies to each whole bundle. A unit that fits two parts serves once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<SetPart>>, min_items = 1, max_items = 10)]
    pub parts: Option<List<SetPart, MAX_PARTS>>,
    /// A set needs only one `get` unit, and takes up to `get`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub up_to: bool,
    /// Left out, it is `dearest` for a fixed price, and otherwise `cheapest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<Pick>,
}

/// So many units, each of which meets the tags and has one of the SKUs. What is left out asks nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SetPart {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<TagMatch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<ExternalId>>, min_items = 1, max_items = 100)]
    pub skus: Option<List<ExternalId, MAX_NAMED_SKUS>>,
    /// 1, when left out.
    #[serde(default = "Quantity::one")]
    pub quantity: Quantity,
}

/// Which units are discounted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Pick {
    Cheapest,
    /// Sets are formed from the dearest unit down, and the cheapest of each are discounted.
    CheapestInSet,
    Dearest,
}

impl Sets {
    /// How many units of a set are paid in full.
    pub fn paid(&self) -> i64 {
        self.buy.map_or(0, Count::get)
    }

    /// How many are discounted, at most.
    pub fn discounted(&self) -> i64 {
        self.get.map_or_else(|| self.parts().iter().map(|part| part.quantity.get()).sum(), Quantity::get)
    }

    /// The fewest units that make a set.
    pub fn least_size(&self) -> i64 {
        self.paid() + if self.up_to { 1 } else { self.discounted() }
    }

    /// None unless it is a bundle.
    pub fn parts(&self) -> &[SetPart] {
        self.parts.as_deref().unwrap_or_default()
    }

    pub fn picks(&self, discount: SimpleDiscount) -> Pick {
        // With the dearest units at a fixed price, adding a cheap item never spoils the offer.
        let usual = if matches!(discount, SimpleDiscount::FixedPrice { .. }) { Pick::Dearest } else { Pick::Cheapest };
        self.pick.unwrap_or(usual)
    }

    /// Whether one can tell, of a unit that is not in the cart yet, that it would be discounted.
    pub fn discounts_units_apart(&self) -> bool {
        self.paid() == 0 || self.buy_tags.is_some()
    }
}

impl SetPart {
    pub fn admits(&self, sku: Option<&ExternalId>, tags: &[ExternalId]) -> bool {
        self.tags.as_ref().is_none_or(|wanted| wanted.is_met_by(tags))
            && self.skus.as_ref().is_none_or(|skus| sku.is_some_and(|sku| skus.contains(sku)))
    }
}
