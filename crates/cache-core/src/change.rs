//! Applies a writer's change to both levels.

use std::sync::Arc;

use crate::cache::Core;
use crate::clock::Tick;
use crate::memory::Entry;
use crate::shared::{Change, NewRecord};
use crate::{Error, Source, Value};

impl<S: Source> Core<S> {
    pub async fn change(self: &Arc<Self>, key: &S::Key, change: Change) -> Result<(), Error> {
        let address = self.address(key)?;
        let effect = change.effect();
        if change.sets_bits() {
            self.local_filter.seed(&address);
        }
        self.memory.apply(key, effect);
        let Some(shared) = self.shared.clone() else { return Ok(()) };

        let (memory, key) = (self.memory.clone(), key.clone());
        // A task of its own, so that a caller who gives up cannot leave the change half made.
        let sent = self.runtime.spawn(async move {
            let sent = shared.change(&address, &change).await;
            // A reader may have copied the old value back from Redis since the first time.
            memory.apply(&key, effect);
            sent
        });
        sent.await.map_err(|_| Error::Stopped)?
    }

    pub async fn put(self: &Arc<Self>, key: S::Key, value: S::Value) -> Result<(), Error> {
        let lifetime = self.policy.value_lifetime(value.pinned_until());
        if self.shared.is_none() {
            let (address, now) = (self.address(&key)?, Tick::now());
            let (fresh_until, served_until) = (now + lifetime.fresh, now + lifetime.served);
            self.local_filter.seed(&address);
            let entry = Entry::new(Some(Arc::new(value)), address.text.len(), now, fresh_until, served_until);
            self.memory.replace(key, entry);
            return Ok(());
        }
        // Memory is left for the next read to fill, so that Redis alone orders the puts of different processes.
        match value.encode() {
            Ok(bytes) => self.change(&key, Change::Put(NewRecord { value: Some(bytes), lifetime })).await,
            Err(cause) => self.change(&key, Change::Seed).await.and(Err(Error::Encode(cause.into()))),
        }
    }
}
