//! A request for a new template.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Invalid;
use crate::id::TemplateId;
use crate::input::{
    Count, Description, ExternalId, List, Metadata, Name, PositiveCount, Time, given, is_default, strictly,
};
use crate::money::{Amount, Currency};
use crate::offers::discount::Discount;
use crate::offers::quantity::Quantity;
use crate::offers::schedule::Schedule;
use crate::offers::tags::TagMatch;
use crate::offers::template::Template;
use crate::offers::terms::{LineKind, Priority, Sets, SkuSet, SpendOn, Terms, ValiditySeconds};

pub const MAX_SKUS: usize = 50_000;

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
    /// Null is unlimited. Left out, it is 1, or unlimited for an automatic template.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<PositiveCount>)]
    pub per_customer_limit: Option<Option<PositiveCount>>,
    #[serialize_always]
    pub budget: Option<Amount>,
    /// Whether anybody may claim it, which also lists it in public. Left out, it is false.
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub claimable: Option<bool>,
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
    /// Applies with no coupon or code, to a quote that has `automatic: true`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// What its lines must meet, as well as `skus`.
    #[serde(default, deserialize_with = "strictly")]
    pub line_tags: Option<TagMatch>,
    /// What the cart's tags must meet.
    #[serde(default, deserialize_with = "strictly")]
    pub cart_tags: Option<TagMatch>,
    #[serde(default, deserialize_with = "strictly")]
    pub schedule: Option<Schedule>,
    /// The fewest units on its lines. A discount on shipping counts the units of goods.
    pub min_quantity: Option<Quantity>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_spend_on: SpendOn,
    /// Whether the spend is what earlier discounts have left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_spend_after_discounts: bool,
    #[serde(default, deserialize_with = "strictly")]
    pub sets: Option<Sets>,
    /// A second discount, on shipping, which is given with the first.
    #[serde(default, deserialize_with = "Discount::deserialize_optional")]
    pub shipping_discount: Option<Discount>,
    /// A unit gets one discount from each group of an issuer and kind. Templates with no group share one.
    pub stack_group: Option<ExternalId>,
    /// Applies with no other of its group, when it gives more than they do together. Otherwise they share the units out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub alone_in_group: bool,
    /// Applies alone among those of its issuer and kind, or not at all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclusive: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Priority,
    /// How long before an unused coupon expires the event `coupon.expiring` is sent.
    pub remind_before_seconds: Option<ValiditySeconds>,
}

fn yes() -> bool {
    true
}

impl TemplateDraft {
    /// What an idempotency hash is taken of. It has the defaults of version 0.1.0, since a retry may span an upgrade.
    pub fn as_hashed(&self) -> Self {
        Self {
            per_customer_limit: Some(self.limit()),
            claimable: self.claimable.or(Some(!self.automatic)),
            ..self.clone()
        }
    }

    fn limit(&self) -> Option<PositiveCount> {
        self.per_customer_limit.unwrap_or_else(|| PositiveCount::try_from(1).ok().filter(|_| !self.automatic))
    }

    pub fn distinct_skus(&self) -> BTreeSet<&str> {
        self.skus.iter().flat_map(|skus| skus.iter()).map(ExternalId::as_str).collect()
    }

    /// `None` covers every SKU.
    pub fn sku_set(&self) -> Option<SkuSet> {
        self.skus.as_ref().map(|skus| skus.iter().map(|sku| sku.as_str().into()).collect())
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
        self.check_for_contradictions()?;
        let asking = |wanted: &Option<TagMatch>| wanted.clone().filter(|wanted| !wanted.asks_nothing()).map(Box::new);
        Ok(Template {
            id,
            terms: Terms {
                shop_id,
                name: self.name.to_string(),
                description: self.description.clone().map(String::from).unwrap_or_default(),
                currency: self.currency.as_str().to_owned(),
                discount: self.discount.clone(),
                applies_to: self.applies_to,
                sku_count: sku_count.map(|count| count as i64),
                min_spend: self.min_spend.map_or(0, Amount::get),
                per_customer_limit: self.limit().map(PositiveCount::get),
                claimable: self.claimable.unwrap_or_default(),
                starts_at,
                ends_at,
                valid_for_seconds: self.valid_for_seconds.map(ValiditySeconds::get),
                restore_on_refund: self.restore_on_refund,
                automatic: self.automatic,
                line_tags: asking(&self.line_tags),
                cart_tags: asking(&self.cart_tags),
                schedule: self.schedule.clone().map(Box::new),
                min_quantity: self.min_quantity,
                min_spend_on: self.min_spend_on,
                min_spend_after_discounts: self.min_spend_after_discounts,
                sets: self.sets.clone().map(Box::new),
                shipping_discount: self.shipping_discount.clone().map(Box::new),
                stack_group: self.stack_group.clone(),
                alone_in_group: self.alone_in_group,
                exclusive: self.exclusive,
                priority: self.priority,
                remind_before_seconds: self.remind_before_seconds,
            },
            stock: self.stock.map(Count::get),
            issued: 0,
            budget: self.budget.map(Amount::get),
            budget_used: 0,
            pinned: self.pinned,
            paused: false,
            ended_at: None,
            archived: false,
            metadata: self.metadata.clone(),
            version: 1,
            created_at: now,
        })
    }

    fn check_for_contradictions(&self) -> Result<(), Invalid> {
        let buy_tags = self.sets.as_ref().and_then(|sets| sets.buy_tags.as_ref());
        let matches = [
            ("line_tags", self.line_tags.as_ref()),
            ("cart_tags", self.cart_tags.as_ref()),
            ("sets.buy_tags", buy_tags),
        ];
        if let Some(invalid) =
            matches.into_iter().find_map(|(field, wanted)| Some(Invalid::new(field, wanted?.contradiction()?)))
        {
            return Err(invalid);
        }
        self.schedule.iter().try_for_each(Schedule::check)?;
        let min_spend = self.min_spend.map_or(0, Amount::get);
        let hides_a_tier = matches!(&self.discount, Discount::Tiered { tiers } if tiers.iter().any(|tier| tier.min_spend.get() < min_spend));
        let buys_nothing = self.sets.as_ref().is_some_and(|sets| sets.buy.get() == 0);
        let is_shipping = self.applies_to == LineKind::Shipping;
        let contradictions = [
            (hides_a_tier, "min_spend", "is above the lowest tier's, which would then not be given as it says"),
            (buys_nothing && buy_tags.is_some(), "sets.buy_tags", "names what to buy, but a set has no units to buy"),
            (
                is_shipping && self.shipping_discount.is_some(),
                "shipping_discount",
                "is for a template that applies to goods",
            ),
            (
                self.exclusive && self.stack_group.is_some(),
                "stack_group",
                "must be left out, since an exclusive template joins no group",
            ),
        ];
        let found = contradictions.into_iter().find(|(is_so, ..)| *is_so);
        found.map_or(Ok(()), |(_, field, reason)| Err(Invalid::new(field, reason)))
    }
}
