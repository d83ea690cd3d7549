//! A list as the cache holds it.

use std::ops::Deref;

use cache_core::BoxError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Its items are `Copy`, and so own no memory that its weight would miss.
pub struct CachedList<Item: Copy>(pub Vec<Item>);

impl<Item: Copy> Default for CachedList<Item> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Item: Copy> Deref for CachedList<Item> {
    type Target = [Item];

    fn deref(&self) -> &[Item] {
        &self.0
    }
}

impl<Item: Copy + Serialize + DeserializeOwned + Send + Sync + 'static> cache_core::Value for CachedList<Item> {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        Ok(serde_json::to_vec(&self.0)?)
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(Self(serde_json::from_slice(bytes)?))
    }

    fn weight(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}
