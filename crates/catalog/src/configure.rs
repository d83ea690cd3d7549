//! Turns settings into what the cache is built from.

use std::time::Duration;

use anyhow::{Context, bail};
use cache_core::{FilterPlan, Policy, Redis, RedisConfig, Topology, Waiting};
use secrecy::ExposeSecret;
use service_kit::Settings;
use service_kit::settings::{CacheSettings, CacheWaiting, RedisSettings, RedisTopology};

pub(crate) fn redis(settings: &RedisSettings) -> anyhow::Result<Option<Redis>> {
    let Some(url) = &settings.url else { return Ok(None) };
    let topology = match (settings.topology, settings.sentinel_master.clone()) {
        (RedisTopology::Sentinel, Some(master_name)) => Topology::Sentinel { master_name },
        (RedisTopology::Sentinel, None) | (_, Some(_)) => {
            bail!("redis.sentinel_master must be set when redis.topology is sentinel, and only then")
        }
        (RedisTopology::Standalone, None) => Topology::Standalone,
        (RedisTopology::Cluster, None) => Topology::Cluster,
        (RedisTopology::Proxy, None) => Topology::Proxy,
    };
    let timeout = Duration::from_millis(settings.timeout_ms.get().into());
    let mut config = RedisConfig::new(url.expose_secret()).topology(topology).timeout(timeout);
    if let Some(password) = &settings.sentinel_password {
        config = config.sentinel_credentials(settings.sentinel_username.as_deref(), password.expose_secret());
    }
    if let Some(path) = &settings.tls_ca_file {
        config = config.tls_ca_pem(std::fs::read(path).context("cannot read redis.tls_ca_file")?);
    }
    Redis::new(config).map(Some).context("redis.url")
}

pub(crate) fn policy(settings: &Settings) -> Policy {
    let cache = &settings.cache;
    let wait = Duration::from_millis(cache.wait_ms.get().into());
    Policy::default()
        .memory_bytes(u64::from(cache.memory_mib.get()) << 20)
        .fresh_for(Duration::from_secs(cache.fresh_seconds.get().into()))
        .stale_for(Duration::from_secs(cache.stale_seconds.into()))
        // With the sweeper's half second, this keeps `remaining` within two seconds of the truth.
        .grace(Duration::from_secs(1))
        // A clock that once ran ahead leaves ids of any date behind.
        .dated_ahead(Duration::MAX)
        .leases(cache.leases.get())
        .waiting(match cache.waiting {
            CacheWaiting::Deadline => Waiting::Deadline(wait),
            CacheWaiting::FailFast => Waiting::FailFast,
            CacheWaiting::Stale => Waiting::Stale(wait),
        })
        // Half the connections at most, so that a cache outage leaves room for claims.
        .source_concurrency((settings.database.max_connections.get() as usize / 2).max(2))
}

pub(crate) fn filter_plan(settings: &CacheSettings) -> anyhow::Result<FilterPlan> {
    FilterPlan::new(settings.filter_keys.get(), settings.filter_false_positive_rate)
        .context("cache.filter_keys and cache.filter_false_positive_rate")
}
