use std::collections::HashMap;
use std::time::SystemTime;

use crate::{BoxError, Key};

/// What a cache holds. It stays decoded in memory, so a hit costs no parsing.
pub trait Value: Sized + Send + Sync + 'static {
    /// The bytes to keep in Redis.
    fn encode(&self) -> Result<Vec<u8>, BoxError>;

    /// Reads back what [`encode`](Self::encode) wrote. Bytes that fail here are replaced by a new load.
    fn decode(bytes: &[u8]) -> Result<Self, BoxError>;

    /// The bytes that the value holds in memory, counted against [`Policy::memory_bytes`](crate::Policy::memory_bytes).
    fn weight(&self) -> usize;

    /// Until this time the value has no TTL in Redis, so `volatile-*` eviction passes it by, and it is served at once
    /// however long ago it was last read. It is still refreshed.
    fn pinned_until(&self) -> Option<SystemTime> {
        None
    }
}

impl Value for String {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        Ok(self.clone().into_bytes())
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(str::from_utf8(bytes)?.to_owned())
    }

    fn weight(&self) -> usize {
        self.capacity()
    }
}

impl Value for Vec<u8> {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        Ok(self.clone())
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(bytes.to_vec())
    }

    fn weight(&self) -> usize {
        self.capacity()
    }
}

/// The truth behind a cache. A load must see every change that was committed before it began.
pub trait Source: Send + Sync + 'static {
    /// What values are looked up by.
    type Key: Key;
    /// What is looked up.
    type Value: Value;

    /// Reads one key; `None` means that it does not exist.
    fn load(&self, key: &Self::Key) -> impl Future<Output = Result<Option<Self::Value>, BoxError>> + Send;

    /// Reads up to 256 distinct keys, leaving out those that do not exist. By default it loads each in turn.
    fn load_many(
        &self,
        keys: &[Self::Key],
    ) -> impl Future<Output = Result<HashMap<Self::Key, Self::Value>, BoxError>> + Send {
        async move {
            let mut found = HashMap::with_capacity(keys.len());
            for key in keys {
                if let Some(value) = self.load(key).await? {
                    found.insert(key.clone(), value);
                }
            }
            Ok(found)
        }
    }
}

/// A source that can list its keys by birth, which is what keeping a Bloom filter takes.
pub trait KeyScan: Source {
    /// Returns a time, in Unix milliseconds, such that every key born at or before it is committed, and none will be
    /// born there later.
    fn seal(&self) -> impl Future<Output = Result<u64, BoxError>> + Send;

    /// Lists up to `limit` keys with `born_after_ms < birth <= up_to_ms` in order of birth, resuming after the key
    /// `after`. An empty list ends the scan.
    fn scan(
        &self,
        born_after_ms: u64,
        up_to_ms: u64,
        after: Option<&Self::Key>,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Self::Key>, BoxError>> + Send;
}
