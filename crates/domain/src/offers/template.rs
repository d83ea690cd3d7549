//! A template: the terms, stock and state that its coupons are issued from.

use std::borrow::Cow;
use std::ops::Range;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::id::TemplateId;
use crate::input::Metadata;
use crate::offers::membership::{Member, Unpublished};
use crate::offers::terms::Terms;
use crate::offers::wording::for_customers::Wording;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TemplateState)]
pub struct Template {
    #[schema(value_type = Uuid)]
    pub id: TemplateId,
    /// The id of the first template of its campaign, which may be its own.
    #[serde(default)]
    #[schema(value_type = Uuid, required)]
    pub campaign_id: TemplateId,
    /// The published templates of its campaign, oldest first. Left out while there is only this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub campaign: Vec<Member>,
    /// Present until it is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draft: Option<Box<Unpublished>>,
    /// Whether support staff may grant it.
    #[serde(default)]
    pub for_support: bool,
    #[serde(flatten)]
    pub terms: Terms,
    /// Null when unlimited.
    pub stock: Option<i64>,
    /// With those of the versions that share its stock.
    pub issued: i64,
    /// The cap on the discount held or spent; null when there is none.
    pub budget: Option<i64>,
    /// The discount held or spent, by the versions that share its budget too. Only a template with a budget counts it.
    pub budget_used: i64,
    pub pinned: bool,
    pub paused: bool,
    /// When the template was ended by hand, ahead of `ends_at`.
    pub ended_at: Option<DateTime<Utc>>,
    /// Hidden from the console's lists.
    #[serde(default)]
    pub archived: bool,
    pub metadata: Metadata,
    /// Grows with each change by a merchant.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TemplateStatus {
    Draft,
    Scheduled,
    Active,
    Paused,
    Ended,
}

impl Template {
    pub fn status_at(&self, now: DateTime<Utc>) -> TemplateStatus {
        if self.draft.is_some() {
            TemplateStatus::Draft
        } else if self.ended_at.is_some() || now >= self.terms.ends_at {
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

    /// `None` when there is no budget.
    pub fn budget_left(&self) -> Option<i64> {
        self.budget.map(|budget| budget - self.budget_used)
    }

    /// Whether what is left of the budget is too little for an order to get the discount that the terms promise.
    pub fn budget_is_exhausted(&self) -> bool {
        self.budget_is_exhausted_at(self.budget_used)
    }

    pub fn budget_is_exhausted_at(&self, budget_used: i64) -> bool {
        self.budget.is_some_and(|budget| budget - budget_used < self.terms.least_discount())
    }

    /// What is left of the budget, if that is so little that an ordinary order may be refused while a smaller one is not.
    pub fn low_budget(&self) -> Option<i64> {
        /// In minor units.
        const LITTLE: i64 = 10_000;
        let (budget, left) = self.budget.map(|budget| (budget, budget - self.budget_used))?;
        let covers_any_order = self.terms.largest_discount().is_some_and(|largest| left >= largest);
        (!covers_any_order && !self.budget_is_exhausted() && left < LITTLE.max(budget / 10)).then_some(left)
    }

    /// Whether its dates and its schedule leave it any moment of the period.
    pub fn runs_during(&self, period: &Range<DateTime<Utc>>) -> bool {
        let end = self.ended_at.map_or(self.terms.ends_at, |ended_at| ended_at.min(self.terms.ends_at));
        let shared = self.terms.starts_at.max(period.start)..end.min(period.end);
        self.draft.is_none()
            && !shared.is_empty()
            && self.terms.schedule.as_ref().is_none_or(|schedule| schedule.is_open_during(&shared))
    }

    /// Whether so little is left that a few more orders with this discount could use it up, before a cached copy showed it.
    pub fn is_near_its_limit(&self, discount: i64) -> bool {
        const ORDERS: i64 = 100;
        self.remaining().is_some_and(|remaining| remaining < ORDERS)
            || self.budget.is_some_and(|budget| budget - self.budget_used < discount.saturating_mul(ORDERS))
    }

    /// The names of the events that are due, now that the counters have moved by this much.
    pub fn limits_just_reached(&self, issued: i64, budget_used: i64) -> impl Iterator<Item = &'static str> {
        let is_sold_out = issued > 0 && self.remaining() == Some(0);
        let is_exhausted = self.budget_is_exhausted() && !self.budget_is_exhausted_at(self.budget_used - budget_used);
        let has_come_near =
            self.is_nearly_out() && !self.is_nearly_out_at(self.issued - issued, self.budget_used - budget_used);
        let names = [
            (has_come_near && !is_sold_out && !is_exhausted, "template.nearly_out"),
            (is_sold_out, "template.sold_out"),
            (is_exhausted, "template.budget_exhausted"),
        ];
        names.into_iter().filter_map(|(is_due, name)| is_due.then_some(name))
    }

    /// Whether at most a tenth of its stock or of its budget is left.
    pub fn is_nearly_out(&self) -> bool {
        self.is_nearly_out_at(self.issued, self.budget_used)
    }

    fn is_nearly_out_at(&self, issued: i64, budget_used: i64) -> bool {
        let is_near = |all: Option<i64>, used: i64| all.is_some_and(|all| all - used <= all / 10);
        is_near(self.stock, issued) || is_near(self.budget, budget_used)
    }

    /// Whether an order that gets it automatically is issued a coupon, which is what a stock or a limit for each customer counts.
    pub fn issues_coupons_to_orders(&self) -> bool {
        self.stock.is_some() || self.terms.per_customer_limit.is_some()
    }

    /// Whether `issued` stays at 0 however much it is used.
    pub fn is_used_without_coupons(&self) -> bool {
        self.terms.automatic && !self.issues_coupons_to_orders() && self.issued == 0
    }

    pub fn merchant_view(self, now: DateTime<Utc>) -> MerchantTemplate {
        let (status, remaining, budget_exhausted) = (self.status_at(now), self.remaining(), self.budget_is_exhausted());
        MerchantTemplate { template: self, status, remaining, budget_exhausted }
    }

    pub fn public_view(&self, now: DateTime<Utc>, stale: bool) -> PublicTemplate<'_> {
        self.public_view_with(Cow::Owned(Wording::of(&self.terms).to_json()), now, stale)
    }

    /// For a caller that has kept the [`Wording`].
    pub fn public_view_with<'a>(
        &'a self,
        wording: Cow<'a, RawValue>,
        now: DateTime<Utc>,
        stale: bool,
    ) -> PublicTemplate<'a> {
        PublicTemplate {
            id: self.id,
            campaign_id: self.campaign_id,
            terms: &self.terms,
            wording,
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
        let json = Box::<RawValue>::deserialize(deserializer)?;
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
    /// The same for every version and currency of the offer.
    #[schema(value_type = Uuid)]
    pub campaign_id: TemplateId,
    #[serde(flatten)]
    pub terms: &'a Terms,
    #[schema(value_type = Wording)]
    pub wording: Cow<'a, RawValue>,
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
