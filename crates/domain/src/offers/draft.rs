//! A request for a new template.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Type};

use crate::Invalid;
use crate::id::TemplateId;
use crate::input::{
    Count, Description, ExternalId, List, Metadata, Name, PositiveCount, Time, given, is_default, strictly,
};
use crate::money::{Amount, BasisPoints, Currency, PositiveAmount};
use crate::offers::discount::Discount;
use crate::offers::limit_period::LimitPeriod;
use crate::offers::quantity::Quantity;
use crate::offers::schedule::Schedule;
use crate::offers::sets::Sets;
use crate::offers::skus::{MAX_SKUS, Prices, Skus};
use crate::offers::tags::TagMatch;
use crate::offers::template::Template;
use crate::offers::terms::{LineKind, Priority, SpendOn, Terms, ValiditySeconds};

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
    /// For a discount of the type `price_list`, in place of `skus`.
    pub prices: Option<Prices>,
    #[serialize_always]
    pub min_spend: Option<Amount>,
    /// Null is unlimited, and so must be said: this field cannot be left out.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, schema_with = supply_schema)]
    #[serialize_always]
    pub stock: Option<Supply<Count>>,
    /// Null is unlimited. Left out, it is 1, or unlimited for an automatic template.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<PositiveCount>)]
    pub per_customer_limit: Option<Option<PositiveCount>>,
    #[serialize_always]
    #[schema(required = false, schema_with = supply_schema)]
    pub budget: Option<Supply<Amount>>,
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
    /// The goods that count towards `min_spend`, `min_quantity` and the tiers, among all those of its shop.
    #[serde(default, deserialize_with = "strictly")]
    pub spend_tags: Option<TagMatch>,
    /// It only uses units that no earlier discount has made cheaper.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undiscounted_only: bool,
    /// It is trimmed, so that with the earlier discounts it takes no more than this share off a unit's price.
    pub max_total_basis_points: Option<BasisPoints>,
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
    /// The limits for each customer start afresh by it.
    #[serde(default, deserialize_with = "strictly")]
    pub limit_period: Option<LimitPeriod>,
    /// The most discount that one customer may have of the campaign, in this currency. The last order gets what is left.
    pub per_customer_budget: Option<PositiveAmount>,
    /// Lets any shop spend a platform's coupon by the coupon's own code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at_counters: bool,
    /// Keeps this share of customers from it, to see what it causes. It can then neither be claimed nor have codes.
    pub control_basis_points: Option<crate::offers::terms::ControlShare>,
    /// Lets support staff grant it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub for_support: bool,
    /// Keeps it from doing anything until it is published.
    #[serde(default, skip_serializing_if = "is_default")]
    pub draft: bool,
    /// Any template of the campaign that it joins, in a currency in which that has none.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub campaign_of: Option<TemplateId>,
}

/// A stock or a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply<T> {
    Own(T),
    /// It is shared with the template that is replaced.
    Remaining,
}

const REMAINING: &str = "remaining";

impl<T: Serialize> Serialize for Supply<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Self::Own(number) = self { number.serialize(serializer) } else { serializer.serialize_str(REMAINING) }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Supply<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde::de::{Error, IntoDeserializer};
        let own = |number: i64| T::deserialize(number.into_deserializer()).map(Self::Own);
        let visitor = serde_untagged::UntaggedEnumVisitor::new().expecting("a whole number").i64(own);
        let word =
            |word: &str| (word == REMAINING).then_some(Self::Remaining).ok_or(Error::custom("must be a whole number"));
        visitor.string(word).deserialize(deserializer)
    }
}

fn supply_schema() -> utoipa::openapi::Schema {
    let remaining = ObjectBuilder::new().schema_type(Type::String).pattern(Some(format!("^{REMAINING}$")));
    let schemas = OneOfBuilder::new().item(<Count as utoipa::PartialSchema>::schema()).item(remaining);
    let meaning = "Null is unlimited. In a replacement, `remaining` shares what the old version has left with it.";
    schemas.item(ObjectBuilder::new().schema_type(Type::Null)).description(Some(meaning)).into()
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

    /// `None` covers every SKU.
    pub fn listed_skus(&self) -> Option<Skus> {
        let priced =
            |Prices(prices): &Prices| prices.iter().map(|(sku, price)| (sku.as_str().into(), *price)).collect();
        let plain = || Some(Skus::Plain(self.skus.as_ref()?.iter().map(|sku| sku.as_str().into()).collect()));
        self.prices.as_ref().map(priced).map(Skus::Priced).or_else(plain)
    }

    /// The template by itself, as the first of a campaign. `replaced` is where `remaining` comes from.
    pub fn build(
        &self,
        id: TemplateId,
        shop_id: Option<String>,
        replaced: Option<&Template>,
        now: DateTime<Utc>,
    ) -> Result<Template, Invalid> {
        let starts_at = self.starts_at.map_or(now, Time::get);
        let ends_at = self.ends_at.get();
        if ends_at <= starts_at {
            return Err(Invalid::new("ends_at", "must be after starts_at, which is now unless given"));
        }
        if ends_at <= now {
            return Err(Invalid::new("ends_at", "must be in the future"));
        }
        self.check_for_contradictions()?;
        let old = |field| replaced.ok_or(Invalid::new(field, "can be `remaining` only when a template is replaced"));
        let stock = match self.stock {
            Some(Supply::Remaining) => old("stock")?.remaining(),
            Some(Supply::Own(stock)) => Some(stock.get()),
            None => None,
        };
        let budget = match self.budget {
            Some(Supply::Remaining) if old("budget")?.terms.currency != self.currency.as_str() => {
                return Err(Invalid::new("budget", "cannot be what remains in another currency"));
            }
            Some(Supply::Remaining) => old("budget")?.budget_left(),
            Some(Supply::Own(budget)) => Some(budget.get()),
            None => None,
        };
        let asking = |wanted: &Option<TagMatch>| wanted.clone().filter(|wanted| !wanted.asks_nothing()).map(Box::new);
        let template = Template {
            id,
            campaign_id: id,
            campaign: Vec::new(),
            draft: None,
            for_support: self.for_support,
            terms: Terms {
                shop_id,
                name: self.name.to_string(),
                description: self.description.clone().map(String::from).unwrap_or_default(),
                currency: self.currency.as_str().to_owned(),
                discount: self.discount.clone(),
                applies_to: self.applies_to,
                sku_count: self.listed_skus().map(|skus| skus.count() as i64),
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
                spend_tags: self.spend_tags.clone().map(Box::new),
                undiscounted_only: self.undiscounted_only,
                max_total_basis_points: self.max_total_basis_points,
                sets: self.sets.clone().map(Box::new),
                shipping_discount: self.shipping_discount.clone().map(Box::new),
                stack_group: self.stack_group.clone(),
                alone_in_group: self.alone_in_group,
                exclusive: self.exclusive,
                priority: self.priority,
                remind_before_seconds: self.remind_before_seconds,
                limit_period: self.limit_period.map(Box::new),
                per_customer_budget: self.per_customer_budget,
                at_counters: self.at_counters,
                control_basis_points: self.control_basis_points,
            },
            stock,
            issued: 0,
            budget,
            budget_used: 0,
            pinned: self.pinned,
            paused: false,
            ended_at: None,
            archived: false,
            metadata: self.metadata.clone(),
            version: 1,
            created_at: now,
        };
        template.terms.check_limits().map(|()| template)
    }
}
