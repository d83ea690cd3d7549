//! User profiles behind the cache, counting what reaches the "database".
//!
//! Run it with no argument, or with a Redis URL.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use cache_core::{Birth, BoxError, Cache, FilterPlan, Key, KeyScan, Redis, RedisConfig, Source};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use uuid::Uuid;

#[derive(Clone, Default)]
struct Profiles {
    names: Arc<Mutex<BTreeMap<Uuid, String>>>,
    reads: Arc<AtomicUsize>,
}

impl Profiles {
    /// The id is taken under the lock, so that `seal` cannot pass an id that is not yet in the table.
    fn create(&self, name: &str) -> Uuid {
        let mut names = self.names.lock();
        let id = Uuid::now_v7();
        names.insert(id, name.to_owned());
        id
    }

    fn take_reads(&self) -> usize {
        self.reads.swap(0, Ordering::Relaxed)
    }
}

impl Source for Profiles {
    type Key = Uuid;
    type Value = String;

    async fn load(&self, id: &Uuid) -> Result<Option<String>, BoxError> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(self.names.lock().get(id).cloned())
    }
}

impl KeyScan for Profiles {
    /// Trusts this machine's clock. A database would keep a floor in a row, which each create stays above.
    async fn seal(&self) -> Result<u64, BoxError> {
        let _no_create_is_running = self.names.lock();
        Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as u64 - 1)
    }

    async fn scan(&self, from_ms: u64, to_ms: u64, after: Option<&Uuid>, limit: usize) -> Result<Vec<Uuid>, BoxError> {
        let is_in_range =
            |id: &&Uuid| matches!(id.birth(), Birth::At(born_ms) if from_ms < born_ms && born_ms <= to_ms);
        Ok(self.names.lock().keys().filter(is_in_range).filter(|id| Some(*id) > after).take(limit).copied().collect())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let redis = std::env::args().nth(1).map(|url| Redis::new(RedisConfig::new(&url))).transpose()?;
    let profiles = Profiles::default();
    let cache =
        Cache::builder("profiles", profiles.clone()).redis(redis).filter(FilterPlan::new(10_000, 0.001)?).build()?;

    let ada = profiles.create("Ada");
    cache.seed(&ada).await?;
    // A service would call this once a second.
    cache.keep_filter().await?;

    try_join_all((0..1000).map(|_| cache.get(&ada))).await?;
    println!("1,000 readers of a cold key; reads of the source: {}", profiles.take_reads());

    let in_2020 = uuid::Timestamp::from_unix(uuid::NoContext, 1_600_000_000, 0);
    cache.get_many(&Vec::from_iter((0..10_000).map(|_| Uuid::new_v7(in_2020)))).await?;
    println!("10,000 unknown ids; reads of the source: {}", profiles.take_reads());

    profiles.names.lock().insert(ada, "Ada Lovelace".to_owned());
    cache.invalidate(&ada).await?;
    println!("after a change: {}", cache.get(&ada).await?.ok_or("the profile is missing")?.value);
    Ok(())
}
