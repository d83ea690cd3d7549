use std::fmt;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::clock::Tick;
use crate::counters::Counters;
use crate::filter::LocalFilter;
use crate::key::Address;
use crate::load_limiter::{Audience, LoadLimiter};
use crate::memory::MemoryLevel;
use crate::read::BATCH_KEYS;
use crate::shared::{Change, SharedLevel};
use crate::{CacheBuilder, Error, FilterPass, FilterPlan, FilterStatus, KeyScan, Policy, Source};

/// A value that was found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Hit<V> {
    /// The value, shared with the cache.
    pub value: Arc<V>,
    /// Set if this is the last good value, standing in because the source failed, timed out or was overloaded, or
    /// because the policy is [`Waiting::Stale`](crate::Waiting::Stale).
    pub stale: bool,
}

impl<V> Clone for Hit<V> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), stale: self.stale }
    }
}

/// A read-through cache in this process's memory and, optionally, in Redis. Cloning it is cheap.
pub struct Cache<S: Source> {
    core: Arc<Core<S>>,
    audience: Audience,
}

/// The parts of a cache. `read`, `fetch`, `change` and `filter::upkeep` each add one job to it.
pub(crate) struct Core<S: Source> {
    pub name: String,
    pub source: S,
    pub policy: Policy,
    pub plan: Option<FilterPlan>,
    pub shards: u32,
    pub memory: Arc<MemoryLevel<S::Key, S::Value>>,
    pub local_filter: LocalFilter,
    pub shared: Option<Arc<SharedLevel>>,
    /// By [`Audience`].
    pub load_limiters: [LoadLimiter; 2],
    pub counters: Counters,
    pub runtime: Handle,
    pub _tasks: Vec<AbortOnDropHandle<()>>,
}

impl<S: Source> Core<S> {
    pub fn address(&self, key: &S::Key) -> Result<Address, Error> {
        Address::of(key, self.shards, self.plan.is_some())
    }
}

impl<S: Source> Cache<S> {
    /// Begins a cache. The name, of ASCII letters, digits and `_-.`, is part of its Redis keys and labels its metrics.
    pub fn builder(name: &str, source: S) -> CacheBuilder<S> {
        CacheBuilder::new(name, source)
    }

    pub(crate) fn from_core(core: Core<S>) -> Self {
        Self { core: Arc::new(core), audience: Audience::Trusted }
    }

    /// The same cache, for readers who may be hostile, such as those with no credentials.
    ///
    /// Their loads queue apart, with half as many running as [`Policy::source_concurrency`] allows the others. So however many
    /// keys they ask for, no other reader is refused with [`Error::Overloaded`].
    pub fn for_the_public(&self) -> Self {
        Self { core: self.core.clone(), audience: Audience::Public }
    }

    /// Returns the key's value, or `None` if it does not exist.
    ///
    /// Concurrent readers, in this process and others, share one load, which goes on if they give up. A failure of Redis
    /// is never an error here; a failure of the source is one only when there is no stale value to serve.
    pub async fn get(&self, key: &S::Key) -> Result<Option<Hit<S::Value>>, Error> {
        match self.core.read_memory(key, self.audience) {
            Some(found) => Ok(found),
            // Boxed, so that a hit does not pay for the size of this future.
            None => Box::pin(self.core.read_through(key, self.audience)).await,
        }
    }

    /// Like [`get`](Self::get) for each key, in the order given, failing if any fails.
    ///
    /// Each 256 keys take one pipelined lookup to each Redis node, and one [`Source::load_many`].
    pub async fn get_many(&self, keys: &[S::Key]) -> Result<Vec<Option<Hit<S::Value>>>, Error> {
        let mut found = Vec::with_capacity(keys.len());
        found.extend(keys.iter().map_while(|key| self.core.read_memory(key, self.audience)));
        for batch in keys[found.len()..].chunks(BATCH_KEYS) {
            found.extend(Box::pin(self.core.read_batch(batch, self.audience)).await?);
        }
        Ok(found)
    }

    /// Declares the old value dead. Call it after the change is committed to the source.
    ///
    /// No load that began earlier is stored, and no later read in this process sees the old value, even as a stale one.
    /// Other processes follow within 2 s. An error means that Redis, and so they, may not have been told: call it again.
    pub async fn invalidate(&self, key: &S::Key) -> Result<(), Error> {
        self.core.change(key, Change::Invalidate).await
    }

    /// Like [`invalidate`](Self::invalidate), except that the old value may be served while one refresh runs, for no
    /// longer than [`Policy::grace`], and may stand in for a failing source.
    pub async fn expire(&self, key: &S::Key) -> Result<(), Error> {
        self.core.change(key, Change::Expire).await
    }

    /// Announces a key that was just created: sets its filter bits, and [invalidates](Self::invalidate) any record of
    /// its absence. A key with a birth is found without this, but until the keeper's next pass it gets no lease.
    pub async fn seed(&self, key: &S::Key) -> Result<(), Error> {
        self.core.change(key, Change::Seed).await
    }

    /// [Seeds](Self::seed) the key and stores this value for it.
    ///
    /// The last put wins, whichever value is newer. Where writers of one key can race, invalidate instead.
    pub async fn put(&self, key: S::Key, value: S::Value) -> Result<(), Error> {
        self.core.put(key, value).await
    }

    /// Brings the keys into both levels, loading those that Redis lacks, and returns how many exist.
    ///
    /// It works through 256 keys at a time on a connection of its own, and fails if Redis or the source is unavailable.
    pub async fn warm(&self, keys: &[S::Key]) -> Result<usize, Error> {
        let mut found = 0;
        for batch in keys.chunks(BATCH_KEYS) {
            let (core, batch) = (self.core.clone(), batch.to_vec());
            found += self.on_own_runtime(async move { core.warm_batch(&batch).await }).await?;
        }
        Ok(found)
    }

    /// Describes the filter as it is in Redis, or without Redis in this process.
    pub async fn filter_status(&self) -> Result<FilterStatus, Error> {
        let (core, shards) = (self.core.clone(), self.core.filter_plan()?.shards());
        self.on_own_runtime(async move { FilterStatus::read(&core.filter_store().await?, shards).await }).await
    }

    /// Says which copy of the source this cache reads, such as a database's identity. Call it before the first read.
    ///
    /// If Redis was filled from another, or cannot tell, nothing that it has so far is served again, its filter is built
    /// anew, and every process follows within 2 s. The result says whether that was so. After an error, call it again.
    pub async fn set_origin(&self, origin: &str) -> Result<bool, Error> {
        match &self.core.shared {
            Some(shared) => shared.set_origin(origin).await,
            None => Ok(false),
        }
    }

    /// Checks that Redis runs the script of a lookup, which an ACL can refuse while Redis is healthy. It writes nothing.
    pub async fn check_redis(&self) -> Result<(), Error> {
        match &self.core.shared {
            Some(shared) => shared.try_lookup().await,
            None => Ok(()),
        }
    }

    /// Whether this process is proven to be hearing of others' changes. While it is not, entries are fresh for 1 s.
    pub fn is_linked(&self) -> bool {
        let now = Tick::now();
        now < self.core.memory.proof().trusted_until(now)
    }

    /// The bytes that the in-process level holds, as counted against [`Policy::memory_bytes`].
    pub fn memory_bytes(&self) -> u64 {
        self.core.memory.bytes()
    }

    /// Work that may open a connection runs here, so that the connection does not die with the caller's runtime.
    async fn on_own_runtime<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        AbortOnDropHandle::new(self.core.runtime.spawn(work)).await.map_err(|_| Error::Stopped)?
    }
}

impl<S: KeyScan> Cache<S> {
    /// Makes one pass over the filter: adds the keys born since the last, and builds every shard that is missing or
    /// smaller than this cache's plan.
    ///
    /// Call it about once a second, from any number of processes; without Redis, from each.
    pub async fn keep_filter(&self) -> Result<FilterPass, Error> {
        let (core, plan) = (self.core.clone(), self.core.filter_plan()?);
        self.on_own_runtime(async move { core.keeper(plan).await?.keep().await }).await
    }

    /// Builds every shard anew at this size, which also forgets deleted keys. Each old shard serves until it is replaced.
    ///
    /// Keepers leave a larger filter as it is, and grow a smaller one back to the plan that they were built with.
    pub async fn rebuild_filter(&self, plan: FilterPlan) -> Result<FilterPass, Error> {
        let core = self.core.clone();
        self.on_own_runtime(async move { core.keeper(plan).await?.rebuild().await }).await
    }
}

impl<S: Source> Clone for Cache<S> {
    fn clone(&self) -> Self {
        Self { core: self.core.clone(), audience: self.audience }
    }
}

impl<S: Source> fmt::Debug for Cache<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cache").field("name", &self.core.name).finish_non_exhaustive()
    }
}
