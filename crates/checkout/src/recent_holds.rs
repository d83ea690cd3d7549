//! Which rows the holds that this process has just made touch, so that their confirmations need not look that up. The
//! transaction still reads those rows, and an order whose hold has changed meanwhile starts again without this.

use chrono::{DateTime, Utc};
use domain::id::RedemptionId;
use domain::orders::checkout::RedemptionRecord;
use domain::orders::redemption::RedemptionStatus;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use store::orders::checkout::OrderKeys;

use super::order::Share;

/// Each hold counts as one, and so does each of its coupons.
const CAPACITY: u64 = 20_000;

#[derive(Clone)]
pub struct RecentHold {
    id: RedemptionId,
    pub keys_to_confirm: OrderKeys,
    pub share: Share,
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

impl RecentHold {
    /// `None` unless it is held, with none but its own customer's coupons.
    pub fn of(record: &RedemptionRecord, share: &Share) -> Option<Self> {
        let has_own_coupons = record.uses.iter().all(|used| !used.is_presented);
        (record.redemption.status == RedemptionStatus::Held && has_own_coupons).then(|| Self {
            id: record.redemption.id,
            keys_to_confirm: OrderKeys::to_confirm_in_time(record),
            share: share.clone(),
            coupons: record.uses.iter().filter(|used| used.has_coupon).count().try_into().unwrap_or(u32::MAX),
            expires_at: record.redemption.expires_at,
        })
    }
}

impl RecentHolds {
    pub fn remember(&self, hold: RecentHold) {
        self.0.insert(hold.id, hold);
    }

    /// Gives each hold once, and only until it lapses.
    pub fn take(&self, id: RedemptionId, now: DateTime<Utc>) -> Option<RecentHold> {
        self.0.remove(&id).filter(|hold| hold.expires_at > now)
    }
}
