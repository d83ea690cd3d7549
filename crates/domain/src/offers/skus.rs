//! The SKUs that a template lists. They are too many to be among its terms.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::input::ExternalId;
use crate::money::Amount;

pub const MAX_SKUS: usize = 50_000;
/// A list of no more than this is short enough to be among the terms, or in a quote.
pub const MAX_NAMED_SKUS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Skus {
    Plain(HashSet<Box<str>>),
    Priced(HashMap<Box<str>, Amount>),
}

/// A price for each of 1 to 50,000 SKUs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(value_type = BTreeMap<String, Amount>)]
pub struct Prices(#[serde(with = "serde_with::rust::maps_duplicate_key_is_error")] pub BTreeMap<ExternalId, Amount>);

/// One row of a template's list.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ListedSku {
    pub sku: String,
    /// Null unless the template is a price list.
    pub price: Option<Amount>,
}

impl Default for Skus {
    fn default() -> Self {
        Self::Plain(HashSet::default())
    }
}

impl Skus {
    /// A template has a price for all of its SKUs, or for none.
    pub fn insert(&mut self, sku: Box<str>, price: Option<Amount>) {
        match (&mut *self, price) {
            (Self::Plain(skus), None) => _ = skus.insert(sku),
            (Self::Priced(prices), Some(price)) => _ = prices.insert(sku, price),
            (Self::Plain(_), Some(price)) => *self = Self::Priced(HashMap::from_iter([(sku, price)])),
            (Self::Priced(_), None) => {}
        }
    }

    pub fn contains(&self, sku: &str) -> bool {
        match self {
            Self::Plain(skus) => skus.contains(sku),
            Self::Priced(prices) => prices.contains_key(sku),
        }
    }

    pub fn price_of(&self, sku: &str) -> Option<Amount> {
        if let Self::Priced(prices) = self { prices.get(sku).copied() } else { None }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Plain(skus) => skus.len(),
            Self::Priced(prices) => prices.len(),
        }
    }

    /// In no order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let (skus, prices) = match self {
            Self::Plain(skus) => (Some(skus), None),
            Self::Priced(prices) => (None, Some(prices)),
        };
        skus.into_iter().flatten().chain(prices.into_iter().flat_map(HashMap::keys)).map(|sku| &**sku)
    }

    pub fn in_order(&self) -> Vec<ListedSku> {
        let mut rows =
            Vec::from_iter(self.iter().map(|sku| ListedSku { sku: sku.to_owned(), price: self.price_of(sku) }));
        rows.sort_unstable_by(|this, that| this.sku.cmp(&that.sku));
        rows
    }
}
