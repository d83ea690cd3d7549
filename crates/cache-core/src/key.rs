use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;
use std::time::Duration;

use uuid::Uuid;

use crate::filter::Fingerprint;
use crate::{Error, clock};

/// The longest text that a key may have.
pub const MAX_KEY_BYTES: usize = 1024;

/// What a cache is keyed by.
///
/// The `Display` text names the key in Redis and in messages between processes, so different keys must print
/// differently, and `FromStr` must read the text back.
pub trait Key: Clone + Eq + Hash + Display + FromStr + Send + Sync + 'static {
    /// When the key came into being, as far as the key itself tells.
    fn birth(&self) -> Birth {
        Birth::Unknown
    }
}

/// What a key says about its own creation. The Bloom filter only rules on keys that carry a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Birth {
    /// The key does not say, and uses no filter.
    Unknown,
    /// Unix milliseconds. A key dated further ahead than [`Policy::dated_ahead`](crate::Policy::dated_ahead) is absent at once.
    At(u64),
    /// No such key can exist, so it is absent at once.
    Never,
}

impl Key for String {}

impl Key for u64 {}

impl Key for i64 {}

/// A version 7 id is born at its timestamp; an id of any other version cannot exist.
impl Key for Uuid {
    fn birth(&self) -> Birth {
        match self.get_version_num() {
            7 => Birth::At(self.as_u64_pair().0 >> 16),
            _ => Birth::Never,
        }
    }
}

pub(crate) fn cannot_exist(key: &impl Key, dated_ahead: Duration) -> bool {
    match key.birth() {
        Birth::Unknown => false,
        Birth::At(born_ms) => Duration::from_millis(born_ms.saturating_sub(clock::unix_ms())) > dated_ahead,
        Birth::Never => true,
    }
}

/// Everything that Redis and the filter need to know about a key, worked out once.
pub(crate) struct Address {
    pub text: String,
    pub fingerprint: Fingerprint,
    pub shard: u32,
    /// Set only when a filter covers the key.
    pub born_ms: Option<u64>,
}

impl Address {
    pub fn of(key: &impl Key, shards: u32, filtered: bool) -> Result<Self, Error> {
        let text = key.to_string();
        if text.len() > MAX_KEY_BYTES {
            return Err(Error::KeyTooLong);
        }
        let fingerprint = Fingerprint::of(&text);
        let born_ms = match key.birth() {
            // A scan starts after time 0, so it would never find a key born then.
            Birth::At(born_ms) if filtered && born_ms > 0 => Some(born_ms),
            _ => None,
        };
        Ok(Self { text, fingerprint, shard: fingerprint.shard(shards), born_ms })
    }
}
