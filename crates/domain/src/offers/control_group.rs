//! Keeping a share of customers from an offer, to see what it causes.

use chrono::{DateTime, TimeDelta, Utc};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::id::TemplateId;
use crate::input::Time;
use crate::offers::template::Template;

/// For customers who have been assigned, whether that was to the control group. After a merge, the hash may say otherwise.
pub type KnownSides = std::collections::HashMap<String, bool>;

/// Stored experiments rely on it, so it never changes.
pub fn is_in_control(campaign_id: TemplateId, basis_points: i64, customer_id: &str) -> bool {
    let (high, low) = campaign_id.0.as_u64_pair();
    ((xxh3_64_with_seed(customer_id.as_bytes(), high ^ low) % 10_000) as i64) < basis_points
}

impl Template {
    pub fn keeps_from(&self, customer_id: &str) -> bool {
        self.terms.control_basis_points.is_some_and(|share| is_in_control(self.campaign_id, share.get(), customer_id))
    }

    /// From then on, no order can have its discount.
    pub fn over_at(&self) -> DateTime<Utc> {
        let end = self.ended_at.unwrap_or(self.terms.ends_at);
        match self.terms.valid_for_seconds {
            _ if self.terms.automatic => end,
            Some(seconds) => (end + TimeDelta::seconds(seconds)).min(Time::LATEST),
            None => self.terms.ends_at,
        }
    }
}
