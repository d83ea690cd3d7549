use std::time::{Duration, SystemTime};

use cache_core::FilterPlan;
use futures_util::FutureExt;
use testkit::eventually;

use crate::deployment::*;
use crate::table::{Row, Table};

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keys_written_together_do_not_expire_together() {
    let deployment = Deployment::start().await;
    let cache =
        deployment.process_with(long_deadlines().fresh_for(Duration::from_secs(1000)).stale_for(Duration::ZERO)).await;
    cache.warm(&numbered_keys(&deployment.table, 100)).await.unwrap();

    let mut ttls = Vec::new();
    for key in deployment.server.keys("*").await {
        ttls.push(deployment.server.command::<u64>(&["TTL", &key]).await);
    }

    ttls.sort();
    assert!(ttls[99] <= 1000 && ttls[99] - ttls[0] > 120 && ttls[0] > 700, "{ttls:?}");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_expired_key_is_served_at_once_while_one_process_refreshes_it() {
    let deployment = Deployment::start().await;
    let brief = deployment.process_with(long_deadlines().fresh_for(Duration::from_millis(100))).await;
    deployment.table.set(&key(), "old");
    read(&brief, &key()).await;
    deployment.table.set(&key(), "new");
    let refresh = deployment.table.pause_loads(usize::MAX);
    tokio::time::sleep(Duration::from_millis(100)).await;
    let new_process = deployment.process().await;

    for cache in [&brief, &new_process].into_iter().cycle().take(100) {
        assert_eq!(read(cache, &key()).await, "old");
    }
    refresh.reached().await;
    assert_eq!(deployment.table.loads(), 2);

    refresh.resume();
    read_until(&brief, &key(), "new").await;
    read_until(&new_process, &key(), "new").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn expiring_a_key_refreshes_it_in_every_process_with_one_load() {
    let deployment = Deployment::start().await;
    let (here, there) = (deployment.process().await, deployment.process().await);
    deployment.table.set(&key(), "old");
    assert_eq!([read(&here, &key()).await, read(&there, &key()).await], ["old", "old"]);

    deployment.table.set(&key(), "new");
    here.expire(&key()).await.unwrap();

    assert_eq!(read(&here, &key()).await, "old");
    read_until(&there, &key(), "new").await;
    read_until(&here, &key(), "new").await;
    assert_eq!(deployment.table.loads(), 2);
}

#[tokio::test]
async fn with_no_redis_a_hot_key_is_loaded_again_before_its_second_is_up() {
    // A starved machine can oversleep the quarter second in which this shows, hence the repeats.
    eventually("a read that starts a load without waiting for it", async || {
        let table = Table::new();
        let cache = builder(&table, long_deadlines()).build().unwrap();
        cache.put(key(), Row::new("value")).await.unwrap();
        let load = table.pause_next_load();
        tokio::time::sleep(Duration::from_millis(750)).await;
        let is_immediate = cache.get(&key()).now_or_never().is_some();
        load.reached().await;
        is_immediate
    })
    .await;
}

#[tokio::test]
async fn past_its_grace_an_expired_key_is_loaded_first() {
    let table = Table::new();
    let grace = Duration::from_millis(50);
    let cache = builder(&table, long_deadlines().grace(grace)).build().unwrap();
    table.set(&key(), "old");
    read(&cache, &key()).await;
    table.set(&key(), "new");
    cache.expire(&key()).await.unwrap();

    tokio::time::sleep(grace).await;

    assert_eq!(read(&cache, &key()).await, "new");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn warming_fills_redis_in_batches_even_when_memory_has_the_keys() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    let mut keys = numbered_keys(&deployment.table, 300);
    keys.push("missing".to_owned());
    count_found(&cache, &keys).await;
    deployment.server.flush_all().await;

    assert_eq!(cache.warm(&keys).await.unwrap(), 300);

    assert_eq!(count_found(&deployment.process().await, &keys).await, 300);
    assert_eq!(deployment.table.state().queries, 4);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_pinned_key_has_no_ttl_and_is_still_refreshed_with_no_reader_waiting() {
    let deployment = Deployment::start().await;
    let brief = Duration::from_millis(20);
    let cache = deployment.process_with(long_deadlines().fresh_for(brief).grace(brief).stale_for(brief)).await;
    let pinned = |text| Row { pinned_until: Some(SystemTime::now() + LONGER_THAN_ANY_TEST), ..Row::new(text) };
    deployment.table.set_row(&key(), pinned("old"));
    read(&cache, &key()).await;
    deployment.table.set_row(&key(), pinned("new"));

    tokio::time::sleep(3 * brief).await;

    assert_eq!(read(&deployment.process().await, &key()).await, "old");
    read_until(&cache, &key(), "new").await;
    assert_eq!(deployment.server.command::<i64>(&["TTL", &deployment.only_key("entry").await]).await, -1);
    cache.invalidate(&key()).await.unwrap();
    assert_eq!(deployment.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_pinned_key_that_nobody_reads_gets_a_ttl_when_its_pin_ends() {
    let deployment = Deployment::start().await;
    let one_shard = FilterPlan::with_shards(1, 0.1, 1).unwrap();
    let cache = linked(builder(&deployment.table, long_deadlines()).redis(deployment.redis()).filter(one_shard)).await;
    let row = Row { pinned_until: Some(SystemTime::now() + Duration::from_secs(1)), ..Row::new("value") };

    cache.put(key(), row).await.unwrap();

    let entry = deployment.only_key("entry").await;
    eventually("a TTL", async || deployment.server.command::<i64>(&["TTL", &entry]).await > 0).await;
    assert_eq!(deployment.server.keys("*").await, [entry]);
}
