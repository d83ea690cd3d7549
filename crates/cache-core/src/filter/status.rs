use futures_util::future::try_join_all;

use super::shard::SAMPLE_BYTES;
use super::store::Store;
use crate::Error;

/// The filter as it stands.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FilterStatus {
    /// The shards that the filter should have.
    pub shards: u32,
    /// The shards that it has. A missing one lets its share of unknown keys through.
    pub shards_ready: u32,
    /// The oldest watermark, in Unix milliseconds; `None` while any shard is missing.
    pub watermark_ms: Option<u64>,
    /// The bytes that the shards take.
    pub bytes: u64,
    /// The keys in the shards, estimated from how many bits are set.
    pub estimated_keys: u64,
    /// The share of unknown keys that would pass, estimated likewise. Resize when it outgrows the plan's.
    pub estimated_false_positive_rate: f64,
    /// Whether Redis's eviction policy may remove shards; `None` if Redis will not say.
    pub evictable: Option<bool>,
}

impl FilterStatus {
    pub(crate) async fn read(store: &Store<'_>, shards: u32) -> Result<Self, Error> {
        let inspected = try_join_all((0..shards).map(|index| store.inspect(index, true))).await?;
        let (mut shards_ready, mut bytes, mut keys, mut passing) = (0, 0, 0.0, 0.0);
        for (header, ones) in inspected.iter().flatten() {
            let sampled_bits = header.size.bits.min(8 * SAMPLE_BYTES as u64);
            // With every bit set the estimate would be infinite.
            let fill = (*ones).min(sampled_bits - 1) as f64 / sampled_bits as f64;
            let hashes = f64::from(header.size.hashes);
            shards_ready += 1;
            bytes += header.size.bytes();
            keys -= header.size.bits as f64 / hashes * (1.0 - fill).ln();
            passing += fill.powf(hashes);
        }
        Ok(Self {
            shards,
            shards_ready,
            watermark_ms: inspected.iter().map(|shard| shard.map(|(header, _)| header.watermark_ms)).min().flatten(),
            bytes,
            estimated_keys: keys.round() as u64,
            estimated_false_positive_rate: (passing + f64::from(shards - shards_ready)) / f64::from(shards),
            evictable: store.is_evictable().await,
        })
    }
}
