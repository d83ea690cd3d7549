//! Caches that stand for the processes of one deployment. Each has its own memory and connections.

use std::time::Duration;

use cache_core::{Cache, CacheBuilder, Error, FilterPlan, Key, Policy, Redis, RedisConfig, Source, Waiting};
use testkit::eventually;
use testkit::redis::RedisServer;
use tokio::task::JoinHandle;
use uuid::Uuid;

use crate::table::{Row, Table};

pub type Process<K = String> = Cache<Table<K>>;

/// Longer than any test: a deadline that must not be what ends a wait.
pub const LONGER_THAN_ANY_TEST: Duration = Duration::from_secs(600);

/// A starved machine must not look like a fault, so every deadline is far off unless a test brings it near.
pub fn long_deadlines() -> Policy {
    Policy::default()
        .waiting(Waiting::Deadline(Duration::from_secs(30)))
        .lease_ttl(LONGER_THAN_ANY_TEST)
        .load_timeout(LONGER_THAN_ANY_TEST)
        .source_wait(LONGER_THAN_ANY_TEST)
        .absent_for(LONGER_THAN_ANY_TEST)
        .grace(LONGER_THAN_ANY_TEST)
}

pub fn long_timeout_config(urls: &str) -> RedisConfig {
    RedisConfig::new(urls).timeout(Duration::from_secs(10)).connect_timeout(Duration::from_secs(10))
}

/// For tests in which Redis hangs, and a deadline is what must end the wait.
pub fn short_timeout_config(urls: &str) -> RedisConfig {
    RedisConfig::new(urls).timeout(Duration::from_secs(1)).connect_timeout(Duration::from_secs(1))
}

pub fn connect(config: RedisConfig) -> Redis {
    Redis::new(config).unwrap()
}

pub fn builder<K: Key + Ord>(table: &Table<K>, policy: Policy) -> CacheBuilder<Table<K>> {
    Cache::builder("rows", table.clone()).policy(policy)
}

/// Waits until the subscription is proven, so that the process has stopped distrusting its memory.
pub async fn linked<S: Source>(builder: CacheBuilder<S>) -> Cache<S> {
    let cache = builder.build().unwrap();
    eventually("the subscription", async || cache.is_linked()).await;
    cache
}

pub struct Deployment<K = String> {
    pub server: RedisServer,
    pub table: Table<K>,
}

impl<K: Key + Ord> Deployment<K> {
    pub async fn start() -> Self {
        Self { server: RedisServer::start().await, table: Table::new() }
    }

    pub fn redis(&self) -> Redis {
        connect(long_timeout_config(&self.server.url()))
    }

    pub async fn process(&self) -> Process<K> {
        self.process_with(long_deadlines()).await
    }

    pub async fn process_with(&self, policy: Policy) -> Process<K> {
        linked(builder(&self.table, policy).redis(self.redis())).await
    }

    /// The one Redis key of this kind: `entry`, `lease`, `filter` or `pins`.
    pub async fn only_key(&self, kind: &str) -> String {
        let mut keys = self.server.keys(&format!("*}}:{kind}*")).await;
        assert_eq!(keys.len(), 1, "{keys:?}");
        keys.remove(0)
    }
}

impl Deployment<Uuid> {
    /// Keeps no copy of the filter, so that every verdict is Redis's.
    pub async fn filtered(&self, plan: FilterPlan) -> Process<Uuid> {
        linked(builder(&self.table, long_deadlines().filter_copy_bytes(0)).redis(self.redis()).filter(plan)).await
    }
}

pub fn small_plan() -> FilterPlan {
    FilterPlan::with_shards(20_000, 0.001, 8).unwrap()
}

pub fn key() -> String {
    "key".to_owned()
}

/// The text of a value, marked if it is stale, or `absent`.
pub async fn try_read<S: Source<Value = Row>>(cache: &Cache<S>, key: &S::Key) -> Result<String, Error> {
    Ok(match cache.get(key).await? {
        Some(hit) if hit.stale => format!("stale {}", hit.value.text),
        Some(hit) => hit.value.text.clone(),
        None => "absent".to_owned(),
    })
}

pub async fn read<S: Source<Value = Row>>(cache: &Cache<S>, key: &S::Key) -> String {
    try_read(cache, key).await.unwrap()
}

pub async fn read_until<S: Source<Value = Row>>(cache: &Cache<S>, key: &S::Key, expected: &str) {
    eventually(expected, async || try_read(cache, key).await.is_ok_and(|text| text == expected)).await;
}

/// Returns once the reader has arrived, since tests run on one thread.
pub async fn start_reading<S: Source<Value = Row>>(cache: &Cache<S>, key: &S::Key) -> Reader {
    let (cache, key) = (cache.clone(), key.clone());
    let (arrived, arrival) = tokio::sync::oneshot::channel();
    let task = tokio::spawn(async move {
        let _ = arrived.send(());
        try_read(&cache, &key).await
    });
    arrival.await.unwrap();
    Reader(task)
}

pub struct Reader(pub JoinHandle<Result<String, Error>>);

impl Reader {
    pub async fn result(self) -> Result<String, Error> {
        self.0.await.unwrap()
    }

    pub async fn text(self) -> String {
        self.result().await.unwrap()
    }
}

pub async fn count_found<S: Source>(cache: &Cache<S>, keys: &[S::Key]) -> usize {
    cache.get_many(keys).await.unwrap().iter().flatten().count()
}

/// Returns once the cache can reach Redis, as after a restart.
pub async fn reconnected(cache: &Process) {
    eventually("Redis to be used", async || cache.invalidate(&"probe".to_owned()).await.is_ok()).await;
}

pub fn numbered_keys(table: &Table<String>, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("key-{number}")).inspect(|key| table.set(key, "value")).collect()
}
