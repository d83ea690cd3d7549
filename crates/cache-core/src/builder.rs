use std::sync::Arc;

use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::cache::Core;
use crate::coherence::Listener;
use crate::counters::Counters;
use crate::filter::{DEFAULT_SHARDS, LocalFilter, warn_if_evictable};
use crate::load_limiter::LoadLimiter;
use crate::memory::MemoryLevel;
use crate::shared::{Names, SharedLevel};
use crate::{Cache, Error, FilterPlan, Policy, Redis, Source};

/// Describes a [`Cache`]. Processes share a cache by giving the same Redis, key prefix, name and number of shards.
#[must_use]
pub struct CacheBuilder<S> {
    name: String,
    source: S,
    policy: Policy,
    redis: Option<Redis>,
    key_prefix: String,
    plan: Option<FilterPlan>,
}

impl<S: Source> CacheBuilder<S> {
    pub(crate) fn new(name: &str, source: S) -> Self {
        let (name, key_prefix) = (name.to_owned(), "cache".to_owned());
        Self { name, source, policy: Policy::default(), redis: None, key_prefix, plan: None }
    }

    /// Default: [`Policy::default`].
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Adds the shared level. Without it nothing tells this process of others' changes, so entries are fresh for 1 s.
    pub fn redis(self, redis: impl Into<Option<Redis>>) -> Self {
        Self { redis: redis.into(), ..self }
    }

    /// Begins every Redis key and channel: ASCII letters, digits and `_-.:`. Default: `cache`.
    pub fn key_prefix(self, key_prefix: &str) -> Self {
        Self { key_prefix: key_prefix.to_owned(), ..self }
    }

    /// Guards the source with a Bloom filter, which stops nothing until [`Cache::keep_filter`] has built it.
    pub fn filter(self, plan: FilterPlan) -> Self {
        Self { plan: Some(plan), ..self }
    }

    /// Checks the settings and starts the cache, without waiting for Redis.
    ///
    /// Loads and background work run on the Tokio runtime that this is called in, whichever runtime reads. Metrics go to
    /// the recorder that is installed by then.
    pub fn build(self) -> Result<Cache<S>, Error> {
        let Self { name, source, policy, redis, key_prefix, plan } = self;
        policy.validate()?;
        if let (Some(plan), None) = (plan, &redis) {
            plan.check_fits_in_memory()?;
        }
        let shards = plan.map_or(DEFAULT_SHARDS, |plan| plan.shards());
        let names = Names::new(&key_prefix, &name, shards)?;
        let runtime = Handle::try_current().map_err(|_| Error::config("a cache is built inside a Tokio runtime"))?;
        let counters = Counters::new(&name);
        let memory = Arc::new(MemoryLevel::new(&policy));
        let shared = redis.map(|redis| Arc::new(SharedLevel::new(redis, names, policy.clone())));

        let mut tasks = Vec::new();
        if let Some(shared) = &shared {
            tasks.push(runtime.spawn(shared.clone().end_pins()));
            if shared.has_pub_sub() {
                let listener =
                    Listener { shared: shared.clone(), memory: memory.clone(), gaps: counters.link_gaps.clone() };
                tasks.push(runtime.spawn(listener.run()));
            }
            if plan.is_some() {
                tasks.push(runtime.spawn(warn_if_evictable(shared.clone())));
            }
        }
        Ok(Cache::from_core(Core {
            load_limiters: [policy.source_concurrency, policy.source_concurrency.div_ceil(2)]
                .map(|concurrency| LoadLimiter::new(concurrency, policy.source_wait)),
            local_filter: LocalFilter::new(shards),
            _tasks: tasks.into_iter().map(AbortOnDropHandle::new).collect(),
            name,
            source,
            policy,
            plan,
            shards,
            memory,
            shared,
            counters,
            runtime,
        }))
    }
}
