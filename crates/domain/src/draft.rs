//! Creating and changing templates.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::id::TemplateId;
use crate::input::{
    Count, Description, ExternalId, List, MAX_SAFE_INTEGER, Metadata, Name, PositiveCount, Time, bounded_integer,
};
use crate::money::{Amount, Currency, Discount, PositiveAmount};
use crate::template::{LineKind, Template, TemplateStatus, Terms};
use crate::{Invalid, Refusal, RuleError};

pub const MAX_SKUS: usize = 50_000;

bounded_integer!(
    /// How long a coupon lasts: up to a hundred years.
    ValiditySeconds, 1..=100 * 366 * 86_400
);

/// A request for a new template.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TemplateDraft {
    /// A shop key may leave it out. An operator leaves it out for a platform template.
    #[serialize_always]
    pub shop_id: Option<ExternalId>,
    pub name: Name,
    #[serialize_always]
    pub description: Option<Description>,
    pub currency: Currency,
    #[serde(deserialize_with = "Discount::deserialize_strictly")]
    pub discount: Discount,
    #[serde(default)]
    pub applies_to: LineKind,
    /// 1 to 50,000 SKUs; one that repeats counts once. Null covers every SKU.
    #[schema(value_type = Option<Vec<ExternalId>>, min_items = 1, max_items = 50_000)]
    #[serialize_always]
    pub skus: Option<List<ExternalId, MAX_SKUS>>,
    #[serialize_always]
    pub min_spend: Option<Amount>,
    /// Null is unlimited, and so must be said: this field cannot be left out.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    #[serialize_always]
    pub stock: Option<Count>,
    /// 1 when left out; null is unlimited.
    #[serde(default = "one_each")]
    #[serialize_always]
    pub per_customer_limit: Option<PositiveCount>,
    #[serialize_always]
    pub budget: Option<Amount>,
    #[serde(default = "yes")]
    pub claimable: bool,
    /// Keeps the template in the cache until it ends.
    #[serde(default)]
    pub pinned: bool,
    /// Now, when left out.
    #[serialize_always]
    pub starts_at: Option<Time>,
    pub ends_at: Time,
    #[serialize_always]
    pub valid_for_seconds: Option<ValiditySeconds>,
    #[serde(default = "yes")]
    pub restore_on_refund: bool,
    #[serde(default)]
    pub metadata: Metadata,
}

fn one_each() -> Option<PositiveCount> {
    PositiveCount::try_from(1).ok()
}

fn yes() -> bool {
    true
}

impl TemplateDraft {
    pub fn distinct_skus(&self) -> BTreeSet<&str> {
        self.skus.iter().flat_map(|skus| skus.iter()).map(ExternalId::as_str).collect()
    }

    pub fn build(&self, id: TemplateId, shop_id: Option<String>, now: DateTime<Utc>) -> Result<Template, Invalid> {
        let starts_at = self.starts_at.map_or(now, Time::get);
        let ends_at = self.ends_at.get();
        if ends_at <= starts_at {
            return Err(Invalid::new("ends_at", "must be after starts_at, which is now unless given"));
        }
        if ends_at <= now {
            return Err(Invalid::new("ends_at", "must be in the future"));
        }
        let sku_count = self.skus.as_ref().map(|_| self.distinct_skus().len());
        if sku_count == Some(0) {
            return Err(Invalid::new("skus", "must hold at least one SKU, or be null to cover them all"));
        }
        Ok(Template {
            id,
            terms: Terms {
                shop_id,
                name: self.name.to_string(),
                description: self.description.clone().map(String::from).unwrap_or_default(),
                currency: self.currency.as_str().to_owned(),
                discount: self.discount,
                applies_to: self.applies_to,
                sku_count: sku_count.map(|count| count as i64),
                min_spend: self.min_spend.map_or(0, Amount::get),
                per_customer_limit: self.per_customer_limit.map(PositiveCount::get),
                claimable: self.claimable,
                starts_at,
                ends_at,
                valid_for_seconds: self.valid_for_seconds.map(ValiditySeconds::get),
                restore_on_refund: self.restore_on_refund,
            },
            stock: self.stock.map(Count::get),
            issued: 0,
            budget: self.budget.map(Amount::get),
            budget_used: 0,
            pinned: self.pinned,
            paused: false,
            ended_at: None,
            metadata: self.metadata.clone(),
            version: 1,
            created_at: now,
        })
    }
}

/// The fields that may change. Money terms never do, because issued coupons rely on them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TemplatePatch {
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub name: Option<Name>,
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub description: Option<Description>,
    /// Replaces the whole object.
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub metadata: Option<Metadata>,
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub claimable: Option<bool>,
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub pinned: Option<bool>,
    /// Only later, and only until the template has ended.
    #[serde(deserialize_with = "not_null", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub ends_at: Option<Time>,
}

/// A caller who sends null means to clear the field; ignoring that would look like success.
fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Something a merchant does to a template.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum TemplateChange {
    Patch(TemplatePatch),
    AddStock { add: PositiveCount },
    AddBudget { add: PositiveAmount },
    Pause,
    Resume,
    End,
}

impl TemplateChange {
    /// The name of the change in events and in the audit trail.
    pub fn past_tense(&self) -> &'static str {
        match self {
            Self::Patch(_) => "updated",
            Self::AddStock { .. } => "restocked",
            Self::AddBudget { .. } => "funded",
            Self::Pause => "paused",
            Self::Resume => "resumed",
            Self::End => "ended",
        }
    }

    /// The template after this change. Its version grows only if something differs.
    pub fn apply(&self, before: &Template, now: DateTime<Utc>) -> Result<Template, RuleError> {
        let ended = before.status_at(now) == TemplateStatus::Ended;
        let mut after = before.clone();
        match self {
            Self::Patch(patch) => patch.apply(&mut after, ended)?,
            Self::AddStock { .. } if ended => return Err(RuleError::Refused(Refusal::TemplateEnded)),
            Self::AddStock { add } => after.stock = Some(raise("stock", before.stock, add.get())?),
            // Coupons outlive their template, so its budget may still need to grow.
            Self::AddBudget { add } => after.budget = Some(raise("budget", before.budget, add.get())?),
            Self::Pause => after.paused = true,
            Self::Resume => after.paused = false,
            Self::End if ended => {}
            Self::End => after.ended_at = Some(now),
        }
        if after != *before {
            after.version += 1;
        }
        Ok(after)
    }
}

fn raise(what: &str, limit: Option<i64>, add: i64) -> Result<i64, RuleError> {
    let reason = match limit {
        Some(limit) if limit + add <= MAX_SAFE_INTEGER => return Ok(limit + add),
        Some(_) => format!("would take the {what} past {MAX_SAFE_INTEGER}"),
        None => format!("cannot raise the {what}, which is unlimited"),
    };
    Err(RuleError::Invalid(Invalid::new("add", reason)))
}

impl TemplatePatch {
    fn apply(&self, template: &mut Template, ended: bool) -> Result<(), RuleError> {
        let terms = &mut template.terms;
        if let Some(ends_at) = self.ends_at.map(Time::get).filter(|ends_at| *ends_at != terms.ends_at) {
            if ended {
                return Err(RuleError::Refused(Refusal::TemplateEnded));
            }
            if ends_at < terms.ends_at {
                let reason = "can only move later; to stop sooner, end the template";
                return Err(RuleError::Invalid(Invalid::new("ends_at", reason)));
            }
            terms.ends_at = ends_at;
        }
        if let Some(name) = &self.name {
            terms.name = name.to_string();
        }
        if let Some(description) = &self.description {
            terms.description = description.to_string();
        }
        if let Some(metadata) = &self.metadata {
            template.metadata = metadata.clone();
        }
        terms.claimable = self.claimable.unwrap_or(terms.claimable);
        template.pinned = self.pinned.unwrap_or(template.pinned);
        Ok(())
    }
}
