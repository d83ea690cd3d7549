//! Remembers the changes that Redis was not told of, in constant memory.
//!
//! Redis may still hold the old value of such a key, and this process must not read it back. Keys share slots, so a
//! failed change also costs each of the slot's other keys one load.

use crate::clock::{AtomicTick, Tick};
use crate::key::Address;

const SLOTS: u64 = 4096;

pub(super) struct UnsentChanges(Vec<AtomicTick>);

impl UnsentChanges {
    pub fn new() -> Self {
        Self((0..SLOTS).map(|_| AtomicTick::default()).collect())
    }

    pub fn record(&self, address: &Address, changed_at: Tick) {
        self.slot(address).raise_to(changed_at);
    }

    /// A record whose load began before this time is not to be believed.
    pub fn latest(&self, address: &Address) -> Tick {
        self.slot(address).get()
    }

    fn slot(&self, address: &Address) -> &AtomicTick {
        &self.0[(address.fingerprint.start % SLOTS) as usize]
    }
}
