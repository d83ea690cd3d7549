use std::time::{Duration, SystemTime};

use cache_core::Error;
use testkit::redis::{RedisOptions, RedisServer};
use uuid::Uuid;

use crate::deployment::*;
use crate::table::{Row, Table};

async fn limit_memory(server: &RedisServer, policy: &str, bytes: u64) {
    server.command::<()>(&["CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", &bytes.to_string()]).await;
}

async fn used_bytes(server: &RedisServer) -> u64 {
    let report: String = server.command(&["INFO", "memory"]).await;
    report.lines().find_map(|line| line.strip_prefix("used_memory:")).unwrap().parse().unwrap()
}

/// Does not wait for a proven subscription, since a full Redis 8 refuses new subscriptions.
fn new_process(deployment: &Deployment<Uuid>) -> Process<Uuid> {
    // A lease that a full server failed to release must not outlast the test.
    let policy = long_deadlines().lease_ttl(Duration::from_secs(3)).filter_copy_bytes(0);
    builder(&deployment.table, policy).redis(deployment.redis()).filter(small_plan()).build().unwrap()
}

async fn changes_work_when_full(server: RedisServer) {
    let deployment = Deployment { server, table: Table::new() };
    let cache = deployment.filtered(small_plan()).await;
    let ids = deployment.table.create_many(4, 1);
    cache.keep_filter().await.unwrap();
    cache.warm(&ids[..3]).await.unwrap();

    limit_memory(&deployment.server, "noeviction", 1).await;

    ids.iter().for_each(|id| deployment.table.set(id, "new"));
    cache.invalidate(&ids[0]).await.unwrap();
    cache.expire(&ids[1]).await.unwrap();
    cache.put(ids[2], Row::new("new")).await.unwrap();
    let (other, created) = (new_process(&deployment), deployment.table.create("new"));
    assert_eq!(cache.keep_filter().await.unwrap().keys_scanned, 1);
    for id in ids.iter().chain([&created]) {
        read_until(&other, id, "new").await;
    }
    assert!(deployment.only_key("entry").await.ends_with(&ids[1].to_string()));
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_full_redis_still_takes_changes_and_does_not_grow() {
    changes_work_when_full(RedisServer::start().await).await;
}

#[tokio::test]
#[ignore = "needs Valkey: run scripts/test"]
async fn a_full_valkey_still_takes_changes_and_does_not_grow() {
    changes_work_when_full(RedisOptions::default().valkey().start().await).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_full_redis_does_not_make_the_keeper_scan_in_vain() {
    let deployment = Deployment::<Uuid>::start().await;
    let cache = deployment.filtered(small_plan()).await;
    limit_memory(&deployment.server, "noeviction", 1).await;

    assert!(matches!(cache.keep_filter().await, Err(Error::Redis(_))));
    assert_eq!(deployment.table.state().scans, 0);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn every_eviction_policy_is_correct_and_the_volatile_ones_keep_the_filter_and_the_pins() {
    for policy in [
        "noeviction",
        "allkeys-lru",
        "allkeys-lfu",
        "allkeys-random",
        "volatile-lru",
        "volatile-lfu",
        "volatile-random",
        "volatile-ttl",
    ] {
        let deployment = Deployment::start().await;
        let cache = new_process(&deployment);
        let (ids, pinned) = (deployment.table.create_many(100, 10), deployment.table.create("pinned"));
        cache.keep_filter().await.unwrap();
        cache
            .put(pinned, Row { pinned_until: Some(SystemTime::now() + LONGER_THAN_ANY_TEST), ..Row::new("pinned") })
            .await
            .unwrap();
        limit_memory(&deployment.server, policy, used_bytes(&deployment.server).await + 500_000).await;

        for version in ["a", "b"].map(|letter| letter.repeat(20_000)) {
            for id in &ids {
                deployment.table.set(id, &version);
                cache.invalidate(id).await.unwrap();
                assert!(read(&cache, id).await == version, "{policy}");
            }
        }

        assert!(deployment.server.keys("*:entry:*").await.len() < 100, "{policy} never ran out of room");
        let found = new_process(&deployment).get_many(&ids).await.unwrap();
        assert!(found.iter().all(|hit| hit.as_ref().is_some_and(|hit| hit.value.text.starts_with('b'))), "{policy}");
        let status = cache.filter_status().await.unwrap();
        assert_eq!(status.evictable, Some(policy.starts_with("allkeys")));
        if !policy.starts_with("allkeys") {
            assert_eq!(status.shards_ready, 8);
            assert_eq!(deployment.server.keys(&format!("*:entry:{pinned}")).await.len(), 1);
        }
    }
}
