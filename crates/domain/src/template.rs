//! A template: the terms, stock and state that its coupons are issued from.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::TemplateId;
use crate::input::Metadata;
use crate::money::Discount;

/// What a cart line is, and so which coupons can discount it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::AsRefStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LineKind {
    #[default]
    Goods,
    Shipping,
}

/// What a template promises its customers. All of it is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Terms {
    /// Null for a platform template, which covers every shop.
    pub shop_id: Option<String>,
    pub name: String,
    pub description: String,
    pub currency: String,
    pub discount: Discount,
    pub applies_to: LineKind,
    /// Null when the template covers every SKU.
    pub sku_count: Option<i64>,
    pub min_spend: i64,
    /// Null when unlimited.
    pub per_customer_limit: Option<i64>,
    pub claimable: bool,
    pub starts_at: DateTime<Utc>,
    pub ends_at: DateTime<Utc>,
    pub valid_for_seconds: Option<i64>,
    pub restore_on_refund: bool,
}

impl Terms {
    /// The smallest discount that these terms promise: a fixed amount in full, or a percentage of the minimum spend.
    pub fn least_discount(&self) -> i64 {
        match (self.discount, self.applies_to) {
            // Shipping often costs less than the amount, which is then only a cap.
            (_, LineKind::Shipping) => 1,
            (Discount::AmountOff { amount }, _) => amount.get(),
            (Discount::PercentOff { .. }, _) => self.discount.off(self.min_spend).max(1),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TemplateState)]
pub struct Template {
    #[schema(value_type = Uuid)]
    pub id: TemplateId,
    #[serde(flatten)]
    pub terms: Terms,
    /// Null when unlimited.
    pub stock: Option<i64>,
    pub issued: i64,
    /// The cap on the discount held or spent; null when there is none.
    pub budget: Option<i64>,
    /// The discount held or spent. Only a template with a budget counts it.
    pub budget_used: i64,
    pub pinned: bool,
    pub paused: bool,
    /// When the template was ended by hand, ahead of `ends_at`.
    pub ended_at: Option<DateTime<Utc>>,
    pub metadata: Metadata,
    /// Grows with each change by a merchant.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TemplateStatus {
    Scheduled,
    Active,
    Paused,
    Ended,
}

impl Template {
    pub fn status_at(&self, now: DateTime<Utc>) -> TemplateStatus {
        if self.ended_at.is_some() || now >= self.terms.ends_at {
            TemplateStatus::Ended
        } else if self.paused {
            TemplateStatus::Paused
        } else if now < self.terms.starts_at {
            TemplateStatus::Scheduled
        } else {
            TemplateStatus::Active
        }
    }

    /// `None` when the stock is unlimited.
    pub fn remaining(&self) -> Option<i64> {
        self.stock.map(|stock| stock - self.issued)
    }

    /// Whether what is left of the budget is too little for an order to get the discount that the terms promise.
    pub fn budget_is_exhausted(&self) -> bool {
        self.budget_is_exhausted_at(self.budget_used)
    }

    pub fn budget_is_exhausted_at(&self, budget_used: i64) -> bool {
        self.budget.is_some_and(|budget| budget - budget_used < self.terms.least_discount())
    }

    pub fn merchant_view(self, now: DateTime<Utc>) -> MerchantTemplate {
        let (status, remaining, budget_exhausted) = (self.status_at(now), self.remaining(), self.budget_is_exhausted());
        MerchantTemplate { template: self, status, remaining, budget_exhausted }
    }

    pub fn public_view(&self, now: DateTime<Utc>, stale: bool) -> PublicTemplate<'_> {
        PublicTemplate {
            id: self.id,
            terms: &self.terms,
            status: self.status_at(now),
            paused: self.paused,
            stock: self.stock,
            issued: self.issued,
            remaining: self.remaining(),
            budget_exhausted: self.budget_is_exhausted(),
            created_at: self.created_at,
            stale,
        }
    }
}

/// A template as its merchant sees it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Template)]
pub struct MerchantTemplate {
    #[serde(flatten)]
    pub template: Template,
    pub status: TemplateStatus,
    /// Null when the stock is unlimited.
    pub remaining: Option<i64>,
    /// True when what is left of the budget is less than the smallest discount that the terms promise.
    pub budget_exhausted: bool,
}

/// Reads the text twice, because serde cannot give a flattened field the raw JSON that [`Metadata`] is read from.
impl<'de> Deserialize<'de> for MerchantTemplate {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct OwnFields {
            status: TemplateStatus,
            remaining: Option<i64>,
        }
        let json = Box::<serde_json::value::RawValue>::deserialize(deserializer)?;
        let OwnFields { status, remaining } = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        let template: Template = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { budget_exhausted: template.budget_is_exhausted(), template, status, remaining })
    }
}

/// A template as anybody may see it: no budget and no metadata.
#[derive(Debug, Serialize, ToSchema)]
pub struct PublicTemplate<'a> {
    #[schema(value_type = Uuid)]
    pub id: TemplateId,
    #[serde(flatten)]
    pub terms: &'a Terms,
    pub status: TemplateStatus,
    pub paused: bool,
    pub stock: Option<i64>,
    pub issued: i64,
    /// Trails by at most 2 seconds. Null when the stock is unlimited.
    pub remaining: Option<i64>,
    /// True when too little is left of the template's budget for its coupons to be used.
    pub budget_exhausted: bool,
    pub created_at: DateTime<Utc>,
    /// Present, and true, when the database could not be asked and this is the last good copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
}
