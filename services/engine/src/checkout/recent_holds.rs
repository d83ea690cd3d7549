//! Which rows the holds that this process has just made touch, so that their confirmations need not look that up. The
//! transaction still reads those rows, and an order whose hold has changed meanwhile starts again without this.

use chrono::{DateTime, Utc};
use domain::id::RedemptionId;
use domain::orders::redemption::{Redemption, RedemptionStatus};
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use store::orders::checkout::OrderKeys;

/// Each hold counts as one, and so does each of its coupons.
const CAPACITY: u64 = 20_000;

#[derive(Clone)]
pub struct RecentHold {
    pub keys_to_confirm: OrderKeys,
    pub weight: usize,
    coupons: u32,
    expires_at: DateTime<Utc>,
}

pub struct RecentHolds(Cache<RedemptionId, RecentHold>);

impl Default for RecentHolds {
    fn default() -> Self {
        let holds = Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(CAPACITY);
        Self(holds.weigher(|_, hold: &RecentHold| hold.coupons.saturating_add(1)).build())
    }
}

impl RecentHolds {
    pub fn remember(&self, redemption: &Redemption, weight: usize) {
        if redemption.status == RedemptionStatus::Held {
            let (keys_to_confirm, expires_at) = (OrderKeys::to_confirm_in_time(redemption), redemption.expires_at);
            let coupons = redemption.price.applied.len().try_into().unwrap_or(u32::MAX);
            self.0.insert(redemption.id, RecentHold { keys_to_confirm, weight, coupons, expires_at });
        }
    }

    /// Gives each hold once, and only until it lapses.
    pub fn take(&self, id: RedemptionId, now: DateTime<Utc>) -> Option<RecentHold> {
        self.0.remove(&id).filter(|hold| hold.expires_at > now)
    }
}
