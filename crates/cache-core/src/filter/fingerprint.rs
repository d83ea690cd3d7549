//! The filter's hash. It is part of the format in Redis, and `shard.lua` repeats the arithmetic.

const LOW_48_BITS: u64 = (1 << 48) - 1;

/// XXH3-128 of a key's text, cut in three. 48 bits are exact in Lua's doubles, and ample for 2^32 positions.
#[derive(Clone, Copy)]
pub(crate) struct Fingerprint {
    pub start: u64,
    pub step: u64,
    route: u32,
}

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(text.as_bytes());
        Self { start: hash as u64 & LOW_48_BITS, step: (hash >> 48) as u64 & LOW_48_BITS, route: (hash >> 96) as u32 }
    }

    pub fn shard(self, shards: u32) -> u32 {
        self.route % shards
    }

    /// Enhanced double hashing: the step grows, so one that shares a factor with `bits` cannot fall into a short cycle.
    pub fn positions(self, bits: u64, hashes: u32) -> impl Iterator<Item = u64> {
        let (mut position, mut step) = (self.start % bits, self.step % bits);
        (1..=u64::from(hashes)).map(move |round| {
            let current = position;
            position = (position + step) % bits;
            step = (step + round) % bits;
            current
        })
    }
}
