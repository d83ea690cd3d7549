use std::time::Duration;

use cache_core::{FilterPlan, Lock, RedisConfig, Topology};
use testkit::eventually;
use testkit::redis::{RedisCluster, RedisOptions, RedisSentinel, RedisServer, TestCertificates, Twemproxy};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::deployment::*;
use crate::table::{Row, Table, unknown_ids};

/// The rule that `docs/running/redis.md` gives for a user with the least rights.
const ACL_RULE: &str = "~cache:* &cache:* +@read +@write +@scripting +@pubsub +@connection +time +unwatch -@dangerous";

fn plan() -> FilterPlan {
    FilterPlan::with_shards(10_000, 0.001, 32).unwrap()
}

fn process(config: &RedisConfig, table: &Table<Uuid>) -> Process<Uuid> {
    // A call that timed out may still have taken a lease, which only its TTL ends.
    let policy = long_deadlines().lease_ttl(Duration::from_secs(3));
    builder(table, policy).redis(connect(config.clone())).filter(plan()).build().unwrap()
}

/// Runs every script, from two processes.
async fn assert_cache_works(config: &RedisConfig, has_pub_sub: bool) {
    let table = Table::new();
    let (here, there) = (process(config, &table), process(config, &table));
    let mut ids = table.create_many(50, 10);
    assert_eq!(here.keep_filter().await.unwrap().shards_rebuilt, 32);
    ids.extend(table.create_many(50, 10));
    assert_eq!(there.keep_filter().await.unwrap().keys_scanned, 50);
    assert_eq!(here.filter_status().await.unwrap().shards_ready, 32);
    eventually("the subscription", async || there.is_linked() == has_pub_sub).await;

    assert_eq!(here.warm(&ids).await.unwrap(), 100);
    assert_eq!(count_found(&there, &ids).await, 100);
    assert_eq!(count_found(&there, &unknown_ids(200)).await, 0);
    assert_eq!(table.loads(), 100);

    table.set(&ids[0], "invalidated");
    table.set(&ids[1], "expired");
    here.invalidate(&ids[0]).await.unwrap();
    here.expire(&ids[1]).await.unwrap();
    here.put(ids[2], Row::new("put")).await.unwrap();
    for (id, text) in ids.iter().zip(["invalidated", "expired", "put"]) {
        read_until(&there, id, text).await;
    }

    let lock = Lock::new(&connect(config.clone()), "cache:lock");
    let guard = lock.try_acquire().await.unwrap().unwrap();
    assert!(lock.try_acquire().await.unwrap().is_none());
    assert!(guard.release().await.unwrap());
}

/// Reads hot keys all through `fault`, then checks that both processes share one Redis again.
async fn assert_recovers_from(config: &RedisConfig, fault: impl Future<Output = ()>) {
    let table = Table::new();
    let (here, there) = (process(config, &table), process(config, &table));
    let hot = table.create_many(20, 10);
    eventually("the filter", async || here.keep_filter().await.is_ok() && there.warm(&hot).await.is_ok()).await;
    let mut load = JoinSet::new();
    for cache in [here.clone(), there.clone()] {
        let hot = hot.clone();
        load.spawn(async move {
            while count_found(&cache, &hot).await == hot.len() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        });
    }

    fault.await;

    let created = table.create_many(100, 10);
    assert_eq!(count_found(&there, &created).await, 100);
    eventually("a pass over every shard", async || here.keep_filter().await.is_ok()).await;
    // A replaced primary takes writes for a moment and then loses them, so these are repeated until they are seen.
    eventually("both processes to share every shard", async || {
        let text = Uuid::new_v4().to_string();
        for id in &created {
            if here.put(*id, Row::new(&text)).await.is_err() {
                return false;
            }
        }
        tokio::time::sleep(Duration::from_millis(1100)).await;
        there.get_many(&created).await.unwrap().iter().flatten().filter(|hit| hit.value.text == text).count() == 100
    })
    .await;
    assert!(load.try_join_next().is_none(), "a read of a hot key failed or was wrong");
}

fn through_sentinels(config: RedisConfig) -> RedisConfig {
    config.topology(Topology::Sentinel { master_name: RedisSentinel::MASTER_NAME.to_owned() })
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn standalone_redis_with_the_shipped_configuration_works_and_survives_a_restart() {
    let shipped = include_str!("../../../../deploy/redis.conf");
    let server = RedisOptions::default().config(shipped).config("io-threads 1").start().await;

    assert_cache_works(&long_timeout_config(&server.url()), true).await;
    assert_recovers_from(&short_timeout_config(&server.url()), server.restart()).await;
}

#[tokio::test]
#[ignore = "needs Valkey: run scripts/test"]
async fn valkey_works() {
    let server = RedisOptions::default().valkey().start().await;
    assert!(server.reports(&["INFO", "server"], "valkey_version").await);

    assert_cache_works(&long_timeout_config(&server.url()), true).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn flushed_scripts_are_loaded_again() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    cache.put(key(), Row::new("first")).await.unwrap();
    read(&cache, &key()).await;

    deployment.server.command::<()>(&["SCRIPT", "FLUSH"]).await;

    cache.put(key(), Row::new("second")).await.unwrap();
    assert_eq!(read(&cache, &key()).await, "second");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn tls_works_for_an_acl_user_with_the_least_rights_and_only_with_the_right_authority() {
    let certificates = TestCertificates::generate();
    let options = RedisOptions::default().tls(&certificates).config(&format!("user app on >s3,cret {ACL_RULE}"));
    let server = options.start().await;
    let config = |password| long_timeout_config(&format!("rediss://app:{password}@127.0.0.1:{}/2", server.tls_port()));

    assert_cache_works(&config("s3%2Ccret").tls_ca_pem(certificates.ca_pem()), true).await;

    let wrong_authority = config("s3%2Ccret").tls_ca_pem(TestCertificates::generate().ca_pem());
    for refused in [wrong_authority, config("wr0ng").tls_ca_pem(certificates.ca_pem())] {
        let redis = connect(refused);
        let error = Lock::new(&redis, "cache:lock").try_acquire().await.unwrap_err();
        let shown = format!("{error} {error:?} {redis:?}");
        assert!(!shown.contains("cret") && !shown.contains("wr0ng"), "{shown}");
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_primary_that_is_demoted_but_stays_up_is_left_for_the_next_url() {
    let (first, second) = (RedisServer::start().await, RedisServer::start().await);
    let config = short_timeout_config(&format!("{}, {}", first.url(), second.url()));

    assert_recovers_from(&config, first.command(&["REPLICAOF", "127.0.0.1", &second.port().to_string()])).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn sentinel_works_and_is_followed_when_it_replaces_a_primary_that_stays_up() {
    let sentinel = RedisSentinel::start().await;
    assert_cache_works(&through_sentinels(long_timeout_config(&sentinel.urls())), true).await;
    sentinel.primary().await.flush_all().await;
    let table = Table::new();
    let redis = connect(through_sentinels(short_timeout_config(&sentinel.urls())));
    let cache = linked(builder(&table, long_deadlines()).redis(redis)).await;
    // Keeps the sentinels from demoting it, as a partition would: it goes on calling itself the primary.
    sentinel.primary().await.command::<()>(&["ACL", "SETUSER", "default", "-slaveof", "-replicaof"]).await;

    let promoted = sentinel.fail_over().await;

    eventually("writes to reach the new primary", async || {
        cache.put(key(), Row::new("value")).await.is_ok() && !promoted.keys("*:entry:key").await.is_empty()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn sentinel_is_followed_when_the_primary_is_killed_under_load() {
    let sentinel = RedisSentinel::start().await;
    let dead_sentinel = format!("redis://127.0.0.1:{}", testkit::free_port());
    let config = through_sentinels(short_timeout_config(&format!("{dead_sentinel},{}", sentinel.urls())));

    assert_recovers_from(&config, async { sentinel.primary().await.kill() }).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_redis_cluster_works_and_is_followed_when_a_primary_is_killed_under_load() {
    let nodes = RedisCluster::start().await;
    let config = long_timeout_config(&nodes.urls()).topology(Topology::Cluster);
    assert_cache_works(&config, true).await;
    for primary in nodes.primaries() {
        assert!(!primary.keys("*:entry:*").await.is_empty());
        primary.flush_all().await;
    }

    let table = Table::new();
    let cache = builder(&table, long_deadlines()).redis(connect(config)).build().unwrap();
    for key in ["{a}", "}{", "{}", "a b\r\n{c}", ""].map(str::to_owned) {
        cache.put(key.clone(), Row::new(&key)).await.unwrap();
        assert_eq!(read(&cache, &key).await, key);
    }

    assert_recovers_from(&short_timeout_config(&nodes.urls()).topology(Topology::Cluster), async {
        nodes.primaries()[0].kill()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_redis_cluster_is_followed_when_a_primary_hangs() {
    let nodes = RedisCluster::start().await;

    assert_recovers_from(&short_timeout_config(&nodes.urls()).topology(Topology::Cluster), async {
        nodes.primaries()[0].freeze()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_redis_cluster_works_over_tls_for_an_acl_user() {
    let certificates = TestCertificates::generate();
    let settings = format!("tls-cluster yes\ntls-replication yes\nuser app on >secret {ACL_RULE} +cluster|slots");
    let nodes = RedisCluster::start_with(RedisOptions::default().tls(&certificates).config(&settings)).await;
    let config = long_timeout_config(&format!("rediss://app:secret@127.0.0.1:{}", nodes.primaries()[0].tls_port()));

    assert_cache_works(&config.topology(Topology::Cluster).tls_ca_pem(certificates.ca_pem()), true).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn sentinel_works_over_tls_with_credentials_of_its_own() {
    let certificates = TestCertificates::generate();
    let options = RedisOptions::default().tls(&certificates);
    let primary = options.clone().config(&format!("user app on >secret {ACL_RULE}")).start().await;
    let settings = format!(
        "tls-replication yes\nuser default on nopass +ping\nuser watcher on >other &* +@all\n\
         sentinel monitor {} 127.0.0.1 {} 1",
        RedisSentinel::MASTER_NAME,
        primary.tls_port()
    );
    let sentinel = options.sentinel().config(&settings).start().await;
    let config = long_timeout_config(&format!("rediss://app:secret@127.0.0.1:{}/1", sentinel.tls_port()));
    let config = through_sentinels(config).tls_ca_pem(certificates.ca_pem());

    assert!(Lock::new(&connect(config.clone()), "cache:lock").try_acquire().await.is_err());
    assert_cache_works(&config.sentinel_credentials(Some("watcher"), "other"), true).await;
}

#[tokio::test]
#[ignore = "needs Twemproxy: run scripts/test"]
async fn twemproxy_works_and_survives_restarts() {
    let proxy = Twemproxy::start().await;
    assert_cache_works(&long_timeout_config(&proxy.url()).topology(Topology::Proxy), false).await;
    for server in proxy.servers() {
        assert!(!server.keys("*:entry:*").await.is_empty());
        server.flush_all().await;
    }

    let restarts = async {
        proxy.servers()[0].restart().await;
        proxy.restart().await;
    };
    assert_recovers_from(&short_timeout_config(&proxy.url()).topology(Topology::Proxy), restarts).await;
}
