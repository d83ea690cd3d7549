//! A coupon: one customer's right to a template's discount.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CouponStatus {
    Available,
    Held,
    Redeemed,
    Expired,
    Revoked,
}

/// How a coupon came to its customer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CouponSource {
    Claim,
    Code,
    Grant,
    Distribution,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Coupon {
    pub id: Uuid,
    pub template_id: Uuid,
    pub customer_id: String,
    pub status: CouponStatus,
    pub source: CouponSource,
    /// The `id` of the message that granted it.
    pub grant_id: Option<String>,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// Grows with each change.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

/// Coupons issued together. They differ only in id and customer, so a million of them are cheap to record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CouponBatch {
    pub template_id: Uuid,
    pub source: CouponSource,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
    /// Each coupon's id and customer.
    pub coupons: Vec<(Uuid, String)>,
    /// One for each coupon, or none at all.
    pub grant_ids: Vec<String>,
}

impl CouponBatch {
    pub fn iter(&self) -> impl Iterator<Item = Coupon> {
        self.coupons.iter().enumerate().map(|(place, (id, customer_id))| Coupon {
            id: *id,
            template_id: self.template_id,
            customer_id: customer_id.clone(),
            status: CouponStatus::Available,
            source: self.source,
            grant_id: self.grant_ids.get(place).cloned(),
            valid_from: self.valid_from,
            expires_at: self.expires_at,
            version: 1,
            created_at: self.created_at,
        })
    }
}
