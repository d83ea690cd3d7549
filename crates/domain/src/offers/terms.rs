//! What a template promises its customers.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::input::{ExternalId, Time, bounded_integer, is_default};
use crate::money::{BasisPoints, PositiveAmount};
use crate::offers::discount::{Discount, SimpleDiscount};
use crate::offers::limit_period::LimitPeriod;
use crate::offers::quantity::Quantity;
use crate::offers::schedule::Schedule;
use crate::offers::sets::Sets;
use crate::offers::tags::TagMatch;

bounded_integer!(
    /// Discounts that stack are applied lowest first.
    #[derive(Default)]
    Priority, -1_000_000..=1_000_000
);

bounded_integer!(
    /// A length of time in a coupon's life: up to a hundred years.
    ValiditySeconds, 1..=100 * 366 * 86_400
);

bounded_integer!(
    /// Hundredths of a percent of the customers.
    ControlShare, 1..=9000
);

/// How the name of a group begins that was made up for one template, so that it combines with every other.
pub const OWN_GROUP_PREFIX: &str = "on-top-";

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
    // The large terms below are boxed, because the cache holds a million templates and most of them have none.
    /// Applies with no coupon or code, to a quote that has `automatic: true`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub automatic: bool,
    /// What its lines must meet, as well as the SKUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_tags: Option<Box<TagMatch>>,
    /// What the cart's tags must meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cart_tags: Option<Box<TagMatch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Box<Schedule>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_quantity: Option<Quantity>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_spend_on: SpendOn,
    /// Whether the spend is what earlier discounts have left.
    #[serde(default, skip_serializing_if = "is_default")]
    pub min_spend_after_discounts: bool,
    /// The goods that count towards `min_spend`, `min_quantity` and the tiers, among all those of its shop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_tags: Option<Box<TagMatch>>,
    /// It only uses units that no earlier discount has made cheaper.
    #[serde(default, skip_serializing_if = "is_default")]
    pub undiscounted_only: bool,
    /// It is trimmed, so that with the earlier discounts it takes no more than this share off a unit's price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_total_basis_points: Option<BasisPoints>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sets: Option<Box<Sets>>,
    /// A second discount, on shipping, which is given with the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shipping_discount: Option<Box<Discount>>,
    /// A unit gets one discount from each group of an issuer and kind. Templates with no group share one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_group: Option<ExternalId>,
    /// Applies with no other of its group, when it gives more than they do together.
    #[serde(default = "as_before_groups_shared_units")]
    pub alone_in_group: bool,
    /// Applies alone among those of its issuer and kind, or not at all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclusive: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Priority,
    /// How long before an unused coupon expires the event `coupon.expiring` is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remind_before_seconds: Option<ValiditySeconds>,
    /// The limits for each customer start afresh by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit_period: Option<Box<LimitPeriod>>,
    /// The most discount that one customer may have of the campaign, in this currency. The last order gets what is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_customer_budget: Option<PositiveAmount>,
    /// Lets any shop spend a platform's coupon by the coupon's own code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at_counters: bool,
    /// The share of customers who are kept from it, to see what it causes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control_basis_points: Option<ControlShare>,
}

/// A template that was stored without the term must not begin to combine with others by surprise.
fn as_before_groups_shared_units() -> bool {
    true
}

/// Which lines count towards the minimum spend and the tiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpendOn {
    #[default]
    OwnLines,
    /// All the goods of the template's shop, or of the cart for a template of the platform.
    Cart,
}

impl Terms {
    /// The smallest discount that these terms promise: a fixed amount in full, or a percentage of the minimum spend.
    pub fn least_discount(&self) -> i64 {
        let is_narrowed = self.undiscounted_only || self.max_total_basis_points.is_some();
        let spend_is_discounted = self.sets.is_none() && !self.counts_other_goods() && !is_narrowed;
        let least = |(from, discount): (i64, SimpleDiscount)| match discount {
            // Shipping often costs less than the amount, which is then only a cap.
            _ if self.applies_to == LineKind::Shipping => 1,
            SimpleDiscount::AmountOff { amount } => amount.get(),
            _ if spend_is_discounted => discount.off(self.min_spend.max(from)).max(1),
            _ => 1,
        };
        self.discount.steps().map(least).min().unwrap_or(1)
    }

    /// The most that one order can get. `None` if that grows with the order.
    pub fn largest_discount(&self) -> Option<i64> {
        let largest = |(_, step): (i64, SimpleDiscount)| match step {
            SimpleDiscount::AmountOff { amount } => Some(amount.get()),
            SimpleDiscount::PercentOff { max_amount, .. } => max_amount.map(|cap| cap.get()),
            SimpleDiscount::FixedPrice { .. } => None,
        };
        let is_given_once = self.sets.is_none() && self.shipping_discount.is_none() && !self.is_price_list();
        self.discount.steps().try_fold(0, |most, step| Some(largest(step)?.max(most))).filter(|_| is_given_once)
    }

    pub fn admit_time(&self, now: DateTime<Utc>) -> Result<(), Refusal> {
        if self.schedule.as_ref().is_none_or(|schedule| schedule.includes(now)) {
            Ok(())
        } else {
            Err(Refusal::OutsideSchedule)
        }
    }

    /// Whether what it gives depends on how much is spent.
    pub fn has_spend_threshold(&self) -> bool {
        let is_tiered = |discount: &Discount| matches!(discount, Discount::Tiered { .. });
        self.min_spend > 0 || is_tiered(&self.discount) || self.shipping_discount.as_deref().is_some_and(is_tiered)
    }

    /// Whether its thresholds count other lines than those which it covers. A discount on shipping is earned by goods.
    pub fn counts_other_goods(&self) -> bool {
        self.applies_to == LineKind::Shipping || self.min_spend_on == SpendOn::Cart || self.spend_tags.is_some()
    }

    pub fn is_price_list(&self) -> bool {
        matches!(self.discount, Discount::PriceList)
    }

    /// Whether a cart can earn free units of it before it has any of them.
    pub fn is_gift(&self) -> bool {
        let is_earned_elsewhere = |sets: &Sets| match sets.paid() {
            0 => sets.parts.is_none() && (self.counts_other_goods() || !self.has_spend_threshold()),
            _ => sets.buy_tags.is_some(),
        };
        self.sets.as_deref().is_some_and(is_earned_elsewhere)
            && self.applies_to == LineKind::Goods
            && self.discount.steps().all(|(_, step)| self.gives_free(step))
    }

    /// For one of its own discounts.
    pub fn gives_free(&self, discount: SimpleDiscount) -> bool {
        discount.makes_free() && self.max_total_basis_points.is_none_or(|most| most == BasisPoints::WHOLE)
    }

    /// Whether it could discount such a product, as far as the terms tell. The template's own SKUs are not among them.
    pub fn admits_product(&self, sku: Option<&ExternalId>, tags: &[ExternalId]) -> bool {
        let parts = self.sets.as_ref().and_then(|sets| sets.parts.as_ref());
        self.applies_to == LineKind::Goods
            && self.line_tags.as_ref().is_none_or(|wanted| wanted.is_met_by(tags))
            && parts.is_none_or(|parts| parts.iter().any(|part| part.admits(sku, tags)))
    }

    pub fn buy_tags(&self) -> Option<&TagMatch> {
        self.sets.as_ref()?.buy_tags.as_ref()
    }

    /// The latest time that can be written stands for no end.
    pub fn has_end(&self) -> bool {
        self.ends_at < Time::LATEST
    }
}
