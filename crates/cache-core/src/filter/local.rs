//! Shards in this process: the filter itself without Redis, and a copy of it with Redis.

use std::time::Duration;

use parking_lot::RwLock;

use super::shard::{Header, Shard};
use super::{Fingerprint, Verdict};
use crate::clock::{AtomicTick, Tick};
use crate::key::Address;

/// An old copy is never wrong, only undecided about more recent keys, which Redis then rules on.
const COPY_EVERY: Duration = Duration::from_secs(30);
const RETRY_COPY_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct LocalFilter {
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    shard: RwLock<Option<Shard>>,
    next_copy_at: AtomicTick,
}

impl LocalFilter {
    pub fn new(shards: u32) -> Self {
        Self { slots: (0..shards).map(|_| Slot::default()).collect() }
    }

    pub fn judge(&self, address: &Address) -> Verdict {
        match (address.born_ms, &*self.slot(address.shard).shard.read()) {
            (Some(born_ms), Some(shard)) => shard.judge(address.fingerprint, born_ms),
            _ => Verdict::Undecided,
        }
    }

    pub fn seed(&self, address: &Address) {
        if let (Some(_), Some(shard)) = (address.born_ms, &mut *self.slot(address.shard).shard.write()) {
            shard.insert(address.fingerprint);
        }
    }

    /// Tells one caller at a time that a shard is due to be copied from Redis.
    pub fn claim_copy(&self, index: u32) -> bool {
        self.slot(index).next_copy_at.claim(Tick::now(), RETRY_COPY_AFTER)
    }

    /// `None` stands for a shard too large to copy.
    pub fn finish_copy(&self, index: u32, shard: Option<Shard>) {
        *self.slot(index).shard.write() = shard;
        self.slot(index).next_copy_at.set(Tick::now() + COPY_EVERY);
    }

    pub(super) fn install(&self, index: u32, shard: Shard) {
        *self.slot(index).shard.write() = Some(shard);
    }

    pub(super) fn inspect(&self, index: u32, count_ones: bool) -> Option<(Header, u64)> {
        let shard = self.slot(index).shard.read();
        shard.as_ref().map(|shard| (shard.header(), if count_ones { shard.ones_in_sample() } else { 0 }))
    }

    pub(super) fn advance(&self, index: u32, from_ms: u64, to_ms: u64, keys: &[Fingerprint]) {
        if let Some(shard) = &mut *self.slot(index).shard.write()
            && shard.header().watermark_ms >= from_ms
        {
            keys.iter().for_each(|key| shard.insert(*key));
            shard.raise_watermark(to_ms);
        }
    }

    fn slot(&self, index: u32) -> &Slot {
        &self.slots[index as usize]
    }
}
