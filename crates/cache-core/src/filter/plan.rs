use std::f64::consts::LN_2;

use super::shard::{HEADER_BYTES, Size};
use crate::Error;

pub(crate) const DEFAULT_SHARDS: u32 = 256;
const MOST_SHARDS: u32 = 16_384;

/// Below this, two keys too often share all their positions.
const LEAST_SHARD_BITS: u64 = 1024;

/// A Redis string holds 2^32 bits, header included.
const MOST_SHARD_BITS: u64 = (1 << 32) - 8 * HEADER_BYTES as u64;

/// With no Redis the whole filter is in the process, where a failed allocation would end the program.
const MOST_BYTES_IN_MEMORY: u64 = 4 << 30;

/// The size of a Bloom filter.
///
/// ```
/// let plan = cache_core::FilterPlan::new(100_000_000, 0.001)?;
/// assert_eq!((plan.shards(), plan.hashes(), plan.bytes() >> 20), (256, 10, 171));
/// # Ok::<(), cache_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FilterPlan {
    keys: u64,
    false_positive_rate: f64,
    shards: u32,
    pub(super) size: Size,
}

impl FilterPlan {
    /// Sizes 256 shards so that, once they hold `keys`, about that share of unknown keys still passes.
    pub fn new(keys: u64, false_positive_rate: f64) -> Result<Self, Error> {
        Self::with_shards(keys, false_positive_rate, DEFAULT_SHARDS)
    }

    /// Like [`new`](Self::new), with 1 to 16,384 shards.
    ///
    /// The count also places the cache's entries, so every process of a cache must use the same, and it cannot be
    /// changed by a resize.
    pub fn with_shards(keys: u64, false_positive_rate: f64, shards: u32) -> Result<Self, Error> {
        if keys == 0 {
            return Err(Error::config("a filter must be planned for at least one key"));
        }
        if !(1e-9..=0.5).contains(&false_positive_rate) {
            return Err(Error::config("the false positive rate must be from 0.000000001 to 0.5"));
        }
        if !(1..=MOST_SHARDS).contains(&shards) {
            return Err(Error::config(format!("a filter has from 1 to {MOST_SHARDS} shards")));
        }
        // Keys fall unevenly, and a full shard costs more than an empty one saves: allow one standard deviation.
        let mean_keys = keys as f64 / f64::from(shards);
        let bits = (mean_keys + mean_keys.sqrt()) * -false_positive_rate.ln() / (LN_2 * LN_2);
        if bits > MOST_SHARD_BITS as f64 {
            return Err(Error::config(format!("{keys} keys at that rate need more than {shards} shards")));
        }
        let size = Size {
            bits: (bits.ceil() as u64).next_multiple_of(8).max(LEAST_SHARD_BITS),
            hashes: (-false_positive_rate.log2()).round() as u32,
        };
        Ok(Self { keys, false_positive_rate, shards, size })
    }

    /// The number of keys planned for.
    pub fn keys(&self) -> u64 {
        self.keys
    }

    /// The rate planned for.
    pub fn false_positive_rate(&self) -> f64 {
        self.false_positive_rate
    }

    /// The number of shards, each a Redis string.
    pub fn shards(&self) -> u32 {
        self.shards
    }

    /// The bits in one shard.
    pub fn bits_per_shard(&self) -> u64 {
        self.size.bits
    }

    /// The bits in all shards together.
    pub fn bits(&self) -> u64 {
        self.size.bits * u64::from(self.shards)
    }

    /// The bits that each key sets.
    pub fn hashes(&self) -> u32 {
        self.size.hashes
    }

    /// The bytes of all shards together, headers included.
    pub fn bytes(&self) -> u64 {
        self.size.bytes() * u64::from(self.shards)
    }

    pub(crate) fn check_fits_in_memory(&self) -> Result<(), Error> {
        if self.bytes() > MOST_BYTES_IN_MEMORY {
            return Err(Error::config("a filter larger than 4 GiB needs Redis"));
        }
        Ok(())
    }
}
