use std::time::Duration;

use crate::clock::{AtomicTick, Tick};

/// How long something read from Redis or the source counts as current when changes might go unheard.
pub(crate) const UNPROVEN_FRESHNESS: Duration = Duration::from_secs(1);

/// The span of time in which this process is known to have heard every change.
#[derive(Default)]
pub(crate) struct SubscriptionProof {
    since: AtomicTick,
    proven_until: AtomicTick,
}

impl SubscriptionProof {
    /// Until when something that was true at `checked_at` can be relied on on this proof alone.
    pub fn trusted_until(&self, checked_at: Tick) -> Tick {
        // Read in this order, a new proof is never paired with the start of an older subscription.
        let proven_until = self.proven_until.get();
        if checked_at >= self.since.get() { proven_until } else { Tick::LONG_AGO }
    }

    /// Until when something that was true at `checked_at` counts as current.
    pub fn current_until(&self, checked_at: Tick) -> Tick {
        self.trusted_until(checked_at).max(checked_at + UNPROVEN_FRESHNESS)
    }

    /// Whatever was checked before now has to be checked again.
    pub(super) fn restart(&self) {
        self.since.set(Tick::now());
    }

    pub(super) fn prove_until(&self, until: Tick) {
        self.proven_until.set(until);
    }

    pub(super) fn end(&self) {
        self.proven_until.lower_to(Tick::now());
    }
}
