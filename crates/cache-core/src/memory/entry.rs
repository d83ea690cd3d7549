//! What the process remembers of one key, and whether that may be served.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::{AtomicTick, Tick};
use crate::coherence::SubscriptionProof;
use crate::{Hit, Value};

/// The map's nodes, the entry itself and the allocator's slack.
const BOOKKEEPING_BYTES: usize = 400;

/// With the subscription unproven, a hot key is checked again at this age, before any reader would have to wait for it.
const RECHECK_AT_AGE: Duration = Duration::from_millis(750);

/// Keeps the readers of an expired hot key off the lock that starts its refresh.
const REFRESH_PAUSE: Duration = Duration::from_millis(50);

/// After a failed load, readers take the stale value without waiting for this long; the retry comes halfway through.
const REMEMBER_FAILURE_FOR: Duration = Duration::from_secs(1);

pub(crate) struct Entry<V> {
    /// `None` records that the key is absent, or that its value was invalidated.
    value: Option<Arc<V>>,
    /// Set if the key has had a value, which lets its loads use the reserved permits.
    is_known: bool,
    /// When the content was last known to be true.
    checked_at: Tick,
    fresh_until: AtomicTick,
    served_until: AtomicTick,
    failing_until: AtomicTick,
    next_refresh_at: AtomicTick,
    weight: u32,
}

/// An answer that needs no waiting.
pub(crate) struct Served<V> {
    pub hit: Option<Hit<V>>,
    pub wants_refresh: bool,
}

impl<V: Value> Entry<V> {
    pub fn new(
        value: Option<Arc<V>>,
        key_bytes: usize,
        checked_at: Tick,
        fresh_until: Tick,
        served_until: Tick,
    ) -> Self {
        let value_bytes = value.as_ref().map_or(0, |value| value.weight());
        Self {
            is_known: value.is_some(),
            value,
            checked_at,
            fresh_until: AtomicTick::new(fresh_until),
            served_until: AtomicTick::new(served_until),
            failing_until: AtomicTick::default(),
            next_refresh_at: AtomicTick::default(),
            weight: u32::try_from(value_bytes.saturating_add(key_bytes + BOOKKEEPING_BYTES)).unwrap_or(u32::MAX),
        }
    }

    /// What is left of an invalidated value: only that the key is real.
    pub(super) fn tombstone(&self) -> Self {
        let value_bytes = self.value.as_ref().map_or(0, |value| value.weight());
        let key_bytes = (self.weight as usize).saturating_sub(value_bytes.saturating_add(BOOKKEEPING_BYTES));
        Self { is_known: true, ..Self::new(None, key_bytes, Tick::LONG_AGO, Tick::LONG_AGO, Tick::LONG_AGO) }
    }

    pub(super) fn is_known(&self) -> bool {
        self.is_known
    }

    pub(super) fn has_value(&self) -> bool {
        self.value.is_some()
    }

    pub(super) fn weight(&self) -> u32 {
        self.weight
    }

    pub(super) fn serve(&self, now: Tick, proof: &SubscriptionProof, stale_for: Duration) -> Option<Served<V>> {
        let is_current = now < proof.current_until(self.checked_at);
        if is_current && now < self.fresh_until.get() {
            let is_ageing = now >= self.checked_at + RECHECK_AT_AGE && now >= proof.trusted_until(self.checked_at);
            return Some(Served { hit: self.hit(false), wants_refresh: is_ageing && self.has_value() });
        }
        if now < self.failing_until.get() {
            return self.stale(now, proof, stale_for).map(|hit| Served { hit: Some(hit), wants_refresh: true });
        }
        (is_current && now < self.served_until.get()).then(|| Served { hit: self.hit(false), wants_refresh: true })
    }

    /// The value as a stand-in for one that cannot be had.
    pub(super) fn stale(&self, now: Tick, proof: &SubscriptionProof, stale_for: Duration) -> Option<Hit<V>> {
        let current_until = proof.current_until(self.checked_at);
        let stale_until = current_until.min(self.fresh_until.get()) + stale_for;
        self.hit(true).filter(|_| now < stale_until.max(current_until.min(self.served_until.get())))
    }

    /// Tells one caller to start a refresh, which will have ended by `now + longest_load`.
    pub fn claim_refresh(&self, now: Tick, longest_load: Duration) -> bool {
        let is_claimed = self.next_refresh_at.claim(now, REFRESH_PAUSE);
        if is_claimed && now < self.failing_until.get() {
            // A source that hangs would otherwise make readers wait for every retry.
            self.failing_until.set(now + longest_load);
        }
        is_claimed
    }

    pub(super) fn expire(&self, now: Tick, grace: Duration) {
        self.served_until.lower_to(now + grace);
        self.fresh_until.lower_to(now);
    }

    pub(super) fn note_failure(&self, now: Tick) {
        self.next_refresh_at.set(now + REMEMBER_FAILURE_FOR / 2);
        self.failing_until.set(now + REMEMBER_FAILURE_FOR);
    }

    /// Finding the same expired value in Redis again is no sign that the source has recovered.
    pub(super) fn inherit_failure(&self, previous: &Self) {
        self.next_refresh_at.set(previous.next_refresh_at.get());
        self.failing_until.set(previous.failing_until.get());
    }

    fn hit(&self, stale: bool) -> Option<Hit<V>> {
        self.value.clone().map(|value| Hit { value, stale })
    }
}
