//! Reading redemptions.

use chrono::{DateTime, Utc};
use domain::redemption::{Redemption, RedemptionStatus};

use crate::Result;
use crate::tables::redemption::Model;

impl Model {
    pub fn is(&self, status: RedemptionStatus) -> bool {
        self.status == status.as_ref()
    }

    /// A hold is expired once its time has passed, whether or not it has given back what it took.
    pub fn status_at(&self, now: DateTime<Utc>) -> Result<RedemptionStatus> {
        Ok(match self.status.parse()? {
            RedemptionStatus::Held if self.expires_at <= now => RedemptionStatus::Expired,
            stored => stored,
        })
    }
}

pub fn from_row(row: &Model, now: DateTime<Utc>) -> Result<Redemption> {
    Ok(Redemption {
        id: row.id,
        order_id: row.order_id.clone(),
        customer_id: row.customer_id.clone(),
        status: row.status_at(now)?,
        price: serde_json::from_str(&row.price)?,
        cart: serde_json::from_str(&row.cart)?,
        metadata: serde_json::from_str(&row.metadata)?,
        expires_at: row.expires_at,
        confirmed_at: row.confirmed_at,
        version: row.version,
        created_at: row.created_at,
    })
}
