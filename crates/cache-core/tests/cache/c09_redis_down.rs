use std::time::Duration;

use cache_core::Error;
use testkit::eventually;

use crate::deployment::*;
use crate::table::{Table, id_born_at};

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_cache_started_while_redis_is_down_reads_the_source_and_later_finds_redis() {
    let deployment = Deployment::start().await;
    deployment.server.kill();
    let redis = deployment.redis();
    let cache = builder(&deployment.table, long_deadlines()).redis(redis.clone()).build().unwrap();
    let keys = numbered_keys(&deployment.table, 2);

    assert_eq!(read(&cache, &keys[0]).await, "value");
    assert!(!redis.is_healthy());
    assert!(matches!(cache.warm(&keys).await, Err(Error::Redis(_))));

    deployment.server.restart().await;
    eventually("Redis to be found", async || redis.is_healthy() && cache.is_linked()).await;
    assert_eq!(read(&cache, &keys[1]).await, "value");
    assert!(deployment.only_key("entry").await.ends_with(&keys[1]));
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn reads_go_on_while_redis_hangs_and_stop_waiting_for_it() {
    let deployment = Deployment::start().await;
    let redis = connect(short_timeout_config(&deployment.server.url()));
    let cache = linked(builder(&deployment.table, long_deadlines()).redis(redis.clone())).await;
    let keys = numbered_keys(&deployment.table, 100);

    deployment.server.freeze();

    assert_eq!(read(&cache, &keys[0]).await, "value");
    eventually("the breaker to open", async || !redis.is_healthy()).await;
    // Were each to wait out its deadline, these would take 99 s.
    let reads = async {
        for key in &keys[1..] {
            assert_eq!(read(&cache, key).await, "value");
        }
    };
    tokio::time::timeout(Duration::from_secs(30), reads).await.unwrap();

    deployment.server.thaw();
    eventually("the breaker to close", async || redis.is_healthy() && cache.is_linked()).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn with_redis_gone_the_source_sees_no_more_than_its_concurrency() {
    let deployment = Deployment::start().await;
    let cache = deployment.process_with(long_deadlines().source_concurrency(4)).await;
    let keys = numbered_keys(&deployment.table, 100);
    count_found(&cache, &keys).await;
    deployment.server.kill();
    let loads = deployment.table.pause_loads(usize::MAX);

    let mut readers = Vec::new();
    for key in &keys {
        assert!(cache.invalidate(key).await.is_err());
        readers.push(start_reading(&cache, key).await);
    }
    loads.reached_by(4).await;
    loads.resume();

    for reader in readers {
        assert_eq!(reader.text().await, "value");
    }
    assert_eq!(deployment.table.state().most_running, 4);
}

#[tokio::test]
async fn beyond_the_load_limit_a_read_is_refused_after_a_short_wait() {
    let table = Table::new();
    let cache =
        builder(&table, long_deadlines().source_concurrency(1).source_wait(Duration::from_millis(20))).build().unwrap();
    let load = table.pause_next_load();
    let _holder = start_reading(&cache, &"slow".to_owned()).await;
    load.reached().await;

    assert!(matches!(try_read(&cache, &key()).await, Err(Error::Overloaded)));
}

#[tokio::test]
async fn a_full_queue_refuses_at_once() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines().source_concurrency(1)).build().unwrap();
    let _never_resumed = table.pause_next_load();
    for key in numbered_keys(&table, 64) {
        start_reading(&cache, &key).await;
    }

    assert!(matches!(try_read(&cache, &key()).await, Err(Error::Overloaded)));
}

#[tokio::test]
async fn unknown_keys_cannot_starve_a_key_that_is_in_the_filter_or_has_had_a_value() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines().source_concurrency(4)).filter(small_plan()).build().unwrap();
    let in_filter = table.create("in the filter");
    let watermark_ms = cache.keep_filter().await.unwrap().watermark_ms;
    let held = table.create("held");
    read(&cache, &held).await;
    cache.invalidate(&held).await.unwrap();
    let unknown_key_loads = table.pause_loads(3);
    for _ in 0..500 {
        start_reading(&cache, &id_born_at(watermark_ms + 1)).await;
    }
    unknown_key_loads.reached_by(3).await;

    assert_eq!([read(&cache, &in_filter).await, read(&cache, &held).await], ["in the filter", "held"]);
    assert_eq!(table.loads(), 6);
}
