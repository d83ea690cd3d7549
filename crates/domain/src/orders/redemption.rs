//! A redemption: the coupons of one order, held and then confirmed.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::RedemptionId;
use crate::input::{Metadata, bounded_integer, is_default};
use crate::orders::cart::Cart;
use crate::orders::price::Price;

bounded_integer!(
    /// How long a hold lasts: up to 30 days.
    HoldSeconds, 1..=30 * 86_400
);

impl Default for HoldSeconds {
    fn default() -> Self {
        Self(900)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RedemptionStatus {
    Held,
    Expired,
    Replaced,
    Released,
    Confirmed,
}

/// What tells an order from all others. The platform and each shop's own keys choose their ids apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OrderName {
    pub order_id: String,
    /// `None` is the platform.
    pub made_by: Option<String>,
}

/// An order id that can never be held or sold.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct VoidedOrder {
    pub order_id: String,
    pub voided_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Redemption {
    #[schema(value_type = Uuid)]
    pub id: RedemptionId,
    pub order_id: String,
    /// Present if a checkout key of one shop made the order, whose id is then one of that shop's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<String>,
    /// Null for a visitor's order.
    #[serde(serialize_with = "null_for_a_visitor")]
    #[schema(value_type = Option<String>, required)]
    pub customer_id: String,
    pub status: RedemptionStatus,
    #[serde(flatten)]
    pub price: Price,
    pub cart: Cart,
    pub metadata: Metadata,
    /// When the hold lapses, unless it is confirmed.
    pub expires_at: DateTime<Utc>,
    pub confirmed_at: Option<DateTime<Utc>>,
    /// Present once it has been amended. `cart` and the price are then those of the last amendment.
    #[serde(skip_serializing_if = "is_default")]
    #[schema(required = false)]
    pub amendments: i64,
    /// Grows with each change.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

/// Stands for the customer of an order that names none, and of the coupons which it is issued. No customer has this id.
pub const VISITOR: &str = "";

fn null_for_a_visitor<S: serde::Serializer>(customer_id: &str, serializer: S) -> Result<S::Ok, S::Error> {
    Some(customer_id).filter(|id| *id != VISITOR).serialize(serializer)
}

impl RedemptionStatus {
    /// A hold is expired once its time has passed, whether or not it has given back what it took.
    pub fn at(self, expires_at: DateTime<Utc>, now: DateTime<Utc>) -> Self {
        if self == Self::Held && expires_at <= now { Self::Expired } else { self }
    }
}

impl Redemption {
    pub fn order_name(&self) -> OrderName {
        OrderName { order_id: self.order_id.clone(), made_by: self.made_by.clone() }
    }

    pub fn status_at(&self, now: DateTime<Utc>) -> RedemptionStatus {
        self.status.at(self.expires_at, now)
    }

    /// What one shop may know of an order: its own lines, and what was taken off them.
    pub fn part_of(mut self, shop_id: &str) -> Self {
        self.price.narrow_to(&mut self.cart, shop_id);
        Self { metadata: Metadata::default(), ..self }
    }
}

/// How the id begins that takes an erased customer's place.
pub const ERASED: &str = "erased-";

pub fn is_erased(customer_id: &str) -> bool {
    customer_id.strip_prefix(ERASED).is_some_and(|rest| rest.len() == 32)
}
