use std::time::{Duration, SystemTime};

use cache_core::FilterPlan;
use futures_util::FutureExt;
use testkit::eventually;

use crate::{
    fleet::*,
    table::{Row, Table},
};

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keys_written_together_do_not_expire_together() {
    let fleet = Fleet::start().await;
    let cache = fleet.process_with(patient().fresh_for(Duration::from_secs(1000)).stale_for(Duration::ZERO)).await;
    cache.warm(&numbered_keys(&fleet.table, 100)).await.unwrap();

    let mut ttls = Vec::new();
    for key in fleet.server.keys("*").await {
        ttls.push(fleet.server.command::<u64>(&["TTL", &key]).await);
    }

    ttls.sort();
    assert!(ttls[99] <= 1000 && ttls[99] - ttls[0] > 120 && ttls[0] > 700, "{ttls:?}");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_expired_key_is_served_at_once_while_one_process_refreshes_it() {
    let fleet = Fleet::start().await;
    let brief = fleet.process_with(patient().fresh_for(Duration::from_millis(100))).await;
    fleet.table.set(&key(), "old");
    read(&brief, &key()).await;
    fleet.table.set(&key(), "new");
    let refresh = fleet.table.pause_loads(usize::MAX);
    tokio::time::sleep(Duration::from_millis(100)).await;
    let newcomer = fleet.process().await;

    for cache in [&brief, &newcomer].into_iter().cycle().take(100) {
        assert_eq!(read(cache, &key()).await, "old");
    }
    refresh.reached().await;
    assert_eq!(fleet.table.loads(), 2);

    refresh.resume();
    read_until(&brief, &key(), "new").await;
    read_until(&newcomer, &key(), "new").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn expiring_a_key_refreshes_it_in_every_process_with_one_load() {
    let fleet = Fleet::start().await;
    let (here, there) = (fleet.process().await, fleet.process().await);
    fleet.table.set(&key(), "old");
    assert_eq!([read(&here, &key()).await, read(&there, &key()).await], ["old", "old"]);

    fleet.table.set(&key(), "new");
    here.expire(&key()).await.unwrap();

    assert_eq!(read(&here, &key()).await, "old");
    read_until(&there, &key(), "new").await;
    read_until(&here, &key(), "new").await;
    assert_eq!(fleet.table.loads(), 2);
}

#[tokio::test]
async fn with_no_redis_a_hot_key_is_loaded_again_before_its_second_is_up() {
    // A starved machine can oversleep the quarter second in which this shows, hence the repeats.
    eventually("a read that starts a load without waiting for it", async || {
        let table = Table::new();
        let cache = builder(&table, patient()).build().unwrap();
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
    let cache = builder(&table, patient().grace(grace)).build().unwrap();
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
    let fleet = Fleet::start().await;
    let cache = fleet.process().await;
    let mut keys = numbered_keys(&fleet.table, 300);
    keys.push("missing".to_owned());
    count_found(&cache, &keys).await;
    fleet.server.flush_all().await;

    assert_eq!(cache.warm(&keys).await.unwrap(), 300);

    assert_eq!(count_found(&fleet.process().await, &keys).await, 300);
    assert_eq!(fleet.table.state().queries, 4);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_pinned_key_has_no_ttl_and_is_still_refreshed_with_no_reader_waiting() {
    let fleet = Fleet::start().await;
    let brief = Duration::from_millis(20);
    let cache = fleet.process_with(patient().fresh_for(brief).grace(brief).stale_for(brief)).await;
    let pinned = |text| Row { pinned_until: Some(SystemTime::now() + AGES), ..Row::new(text) };
    fleet.table.set_row(&key(), pinned("old"));
    read(&cache, &key()).await;
    fleet.table.set_row(&key(), pinned("new"));

    tokio::time::sleep(3 * brief).await;

    assert_eq!(read(&fleet.process().await, &key()).await, "old");
    read_until(&cache, &key(), "new").await;
    assert_eq!(fleet.server.command::<i64>(&["TTL", &fleet.only_key("entry").await]).await, -1);
    cache.invalidate(&key()).await.unwrap();
    assert_eq!(fleet.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_pinned_key_that_nobody_reads_gets_a_ttl_when_its_pin_ends() {
    let fleet = Fleet::start().await;
    let one_shard = FilterPlan::with_shards(1, 0.1, 1).unwrap();
    let cache = linked(builder(&fleet.table, patient()).redis(fleet.redis()).filter(one_shard)).await;
    let row = Row { pinned_until: Some(SystemTime::now() + Duration::from_secs(1)), ..Row::new("value") };

    cache.put(key(), row).await.unwrap();

    let entry = fleet.only_key("entry").await;
    eventually("a TTL", async || fleet.server.command::<i64>(&["TTL", &entry]).await > 0).await;
    assert_eq!(fleet.server.keys("*").await, [entry]);
}
