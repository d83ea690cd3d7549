//! Batches, bounds, metrics and bad input.

use std::time::Duration;

use cache_core::{Cache, Error, FilterPlan, MAX_KEY_BYTES, Policy, Redis, RedisConfig, Topology, Waiting};
use testkit::{FaultProxy, eventually};

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::{Row, Table};

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_batch_keeps_its_order_and_loads_what_neither_level_has_in_one_query() {
    let deployment = Deployment::start().await;
    let (cache, other) = (deployment.process().await, deployment.process().await);
    let keys = ["memory", "cold", "missing", "redis", "cold", "colder"].map(str::to_owned);
    keys.iter().filter(|key| *key != "missing").for_each(|key| deployment.table.set(key, key));
    read(&cache, &keys[0]).await;
    read(&other, &keys[3]).await;

    let found = cache.get_many(&keys).await.unwrap();

    let texts: Vec<_> = found.iter().map(|hit| hit.as_ref().map_or("", |hit| &hit.value.text)).collect();
    assert_eq!(texts, ["memory", "cold", "", "redis", "cold", "colder"]);
    assert_eq!(deployment.table.loads(), 2 + 3);
    assert_eq!(deployment.table.state().queries, 2 + 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_batch_sends_all_its_lookups_before_any_reply() {
    let deployment = Deployment::start().await;
    let proxy = FaultProxy::start(deployment.server.port()).await;
    let redis = connect(long_timeout_config(&format!("redis://127.0.0.1:{}", proxy.port())));
    let cache = builder(&deployment.table, long_deadlines()).redis(redis).build().unwrap();
    read(&cache, &key()).await;
    let keys = numbered_keys(&deployment.table, 256);
    proxy.hold_replies_with("leased");

    let all_sent = async {
        eventually("every lookup to arrive", async || deployment.server.keys("*:lease:*").await.len() == 256).await;
        proxy.heal();
    };

    assert_eq!(tokio::join!(count_found(&cache, &keys), all_sent).0, 256);
}

#[tokio::test]
async fn memory_is_bounded_in_bytes() {
    let cache = builder(&Table::new(), long_deadlines().memory_bytes(1 << 20)).build().unwrap();

    for number in 0..1000_u64 {
        cache.put(number, Row::new(&"x".repeat(10_000))).await.unwrap();
    }

    assert!((1 << 19..=1 << 20).contains(&cache.memory_bytes()), "{}", cache.memory_bytes());
}

#[tokio::test]
async fn the_future_of_a_read_is_small() {
    let cache = builder(&Table::new(), long_deadlines()).build().unwrap();

    assert!(size_of_val(&cache.get(&key())) <= 128);
}

#[tokio::test]
async fn each_read_is_counted_once() {
    let table = Table::new();
    let (cache, counters) = RecordedCounters::watch(builder(&table, long_deadlines()));
    assert_eq!(counters.get("cache_source_loads_total rows"), 0);
    let (id, failing) = (table.create("value"), table.create("value"));

    read(&cache, &id).await;
    read(&cache, &id).await;
    read(&cache, &uuid::Uuid::nil()).await;
    table.state().is_failing = true;
    assert!(try_read(&cache, &failing).await.is_err());

    let reads = |outcome| counters.get(&format!("cache_reads_total rows {outcome}"));
    assert_eq!([reads("memory") + reads("fetched"), reads("ruled_out"), reads("failed")], [2, 1, 1]);
    assert_eq!(counters.get("cache_source_loads_total rows"), table.loads() as u64);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_entry_that_cannot_be_read_is_replaced() {
    let deployment = Deployment::start().await;
    deployment.table.set(&key(), "value");
    read(&deployment.process().await, &key()).await;
    let entry = deployment.only_key("entry").await;

    let damages: [&[&str]; 2] = [&["SETBIT", &entry, "368", "1"], &["SET", &entry, "not a record"]];
    for (damage, loads) in damages.into_iter().zip(2..) {
        deployment.server.command::<()>(damage).await;
        assert_eq!(read(&deployment.process().await, &key()).await, "value");
        assert_eq!(read(&deployment.process().await, &key()).await, "value");
        assert_eq!(deployment.table.loads(), loads);
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_value_that_cannot_be_encoded_is_still_served_and_still_displaces_the_old_one() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    cache.put(key(), Row::new("old")).await.unwrap();
    deployment.table.set(&key(), "unencodable");

    assert!(matches!(cache.put(key(), Row::new("unencodable")).await, Err(Error::Encode(_))));

    assert_eq!(read(&cache, &key()).await, "unencodable");
    assert_eq!(deployment.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn caches_with_other_names_or_prefixes_share_nothing() {
    let deployment = Deployment::start().await;
    deployment.process().await.put(key(), Row::new("value")).await.unwrap();

    for other in [
        Cache::builder("other", deployment.table.clone()),
        builder(&deployment.table, long_deadlines()).key_prefix("other"),
    ] {
        assert_eq!(read(&other.redis(deployment.redis()).build().unwrap(), &key()).await, "absent");
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn dropping_a_cache_closes_its_connections() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    cache.warm(&numbered_keys(&deployment.table, 20)).await.unwrap();

    drop(cache);

    eventually("only the asker to remain", async || {
        deployment.server.reports(&["INFO"], "connected_clients:1\r").await
    })
    .await;
}

#[tokio::test]
async fn an_overlong_key_is_refused() {
    let cache = builder(&Table::new(), long_deadlines()).build().unwrap();

    assert_eq!(read(&cache, &"k".repeat(MAX_KEY_BYTES)).await, "absent");
    assert!(matches!(try_read(&cache, &"k".repeat(MAX_KEY_BYTES + 1)).await, Err(Error::KeyTooLong)));
}

#[tokio::test]
async fn bad_settings_are_refused_by_name() {
    let table = Table::<String>::new();
    let with = |policy| builder(&table, policy);
    for (builder, name) in [
        (with(Policy::default().fresh_for(Duration::ZERO)), "fresh_for"),
        (with(Policy::default().stale_for(Duration::MAX)), "stale_for"),
        (with(Policy::default().waiting(Waiting::Stale(Duration::MAX))), "deadline"),
        (with(Policy::default().jitter(f64::NAN)), "jitter"),
        (with(Policy::default().leases(0)), "leases"),
        (with(Policy::default().source_concurrency(usize::MAX)), "source_concurrency"),
        (with(Policy::default()).key_prefix("{tag}"), "prefix"),
        (with(Policy::default()).filter(FilterPlan::new(30_000_000_000, 0.001).unwrap()), "needs Redis"),
        (Cache::builder("", table.clone()), "name"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(matches!(&error, Error::Config(reason) if reason.contains(name)), "{error}");
    }
}

#[tokio::test]
async fn a_bad_redis_configuration_is_refused_without_showing_its_password() {
    let url = format!("redis://user:hunter2@127.0.0.1:{}", testkit::free_port());
    for config in [
        RedisConfig::new(""),
        RedisConfig::new("http://user:hunter2@127.0.0.1"),
        RedisConfig::new(&format!("{url}/hunter2")),
        RedisConfig::new(&url).timeout(Duration::ZERO),
        RedisConfig::new(&url).tls_ca_pem("not a certificate"),
        RedisConfig::new(&url).topology(Topology::Sentinel { master_name: String::new() }),
        RedisConfig::new(&format!("{url},{}", url.replace("hunter2", "hunter22"))).topology(Topology::Cluster),
    ] {
        let error = Redis::new(config.clone()).unwrap_err();
        assert!(matches!(error, Error::Config(_)) && !format!("{config:?} {error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn building_outside_a_runtime_is_an_error() {
    assert!(matches!(builder(&Table::<String>::new(), long_deadlines()).build(), Err(Error::Config(_))));
}
