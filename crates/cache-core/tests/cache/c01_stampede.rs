use std::time::Duration;

use cache_core::{Error, FilterPlan};
use testkit::eventually;
use uuid::Uuid;

use crate::{fleet::*, table::Table, tally::Tally};

const BLOCKED: &str = "cache_redis_lookups_total rows blocked";

#[tokio::test]
async fn readers_in_one_process_share_one_load() {
    let table = Table::new();
    let cache = builder(&table, patient()).build().unwrap();
    table.set(&key(), "value");
    let load = table.pause_loads(usize::MAX);

    let mut readers = Vec::new();
    for _ in 0..200 {
        readers.push(start_reading(&cache, &key()).await);
    }
    load.reached().await;
    load.resume();

    for reader in readers {
        assert_eq!(reader.text().await, "value");
    }
    assert_eq!(table.state().most_running, 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_burst_over_processes_that_have_just_started_loads_once() {
    let fleet = Fleet::<Uuid>::start().await;
    let id = fleet.table.create("value");
    let load = fleet.table.pause_loads(usize::MAX);
    let plan = FilterPlan::new(1000, 0.001).unwrap();
    let processes = [(); 3].map(|()| Tally::watch(builder(&fleet.table, patient()).redis(fleet.redis()).filter(plan)));

    let mut readers = Vec::new();
    for (cache, _) in processes.iter().cycle().take(600) {
        readers.push(start_reading(cache, &id).await);
    }
    let blocked = || processes.iter().filter(|(_, tally)| tally.get(BLOCKED) > 0).count();
    eventually("each process to load or wait", async || fleet.table.loads() + blocked() == 3).await;
    load.resume();

    for reader in readers {
        assert_eq!(reader.text().await, "value");
    }
    assert_eq!(fleet.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_outlives_the_caller_that_began_it() {
    let fleet = Fleet::start().await;
    let cache = fleet.process().await;
    fleet.table.set(&key(), "value");
    let load = fleet.table.pause_next_load();
    let first = start_reading(&cache, &key()).await;
    load.reached().await;
    let second = start_reading(&cache, &key()).await;

    first.0.abort();
    assert!(first.0.await.is_err());
    load.resume();

    assert_eq!(second.text().await, "value");
    assert_eq!(fleet.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn the_cache_outlives_the_runtime_of_its_first_caller() {
    let fleet = Fleet::start().await;
    let cache = builder(&fleet.table, patient()).redis(fleet.redis()).build().unwrap();
    fleet.table.set(&key(), "value");
    let load = fleet.table.pause_next_load();

    let (worker_cache, worker_load) = (cache.clone(), load.clone());
    let worker = tokio::task::spawn_blocking(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            start_reading(&worker_cache, &key()).await;
            worker_load.reached().await;
        });
    });
    worker.await.unwrap();
    load.resume();

    assert_eq!(read(&cache, &key()).await, "value");
    assert_eq!(fleet.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_slow_load_keeps_its_lease() {
    let fleet = Fleet::start().await;
    let lease_ttl = Duration::from_millis(1500);
    let (holder, waiter) = (fleet.process_with(patient().lease_ttl(lease_ttl)).await, fleet.process().await);
    fleet.table.set(&key(), "value");
    let load = fleet.table.pause_next_load();
    let first = start_reading(&holder, &key()).await;
    load.reached().await;
    let second = start_reading(&waiter, &key()).await;

    tokio::time::sleep(2 * lease_ttl).await;
    load.resume();

    assert_eq!([first.text().await, second.text().await], ["value", "value"]);
    assert_eq!(fleet.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_killed_lease_holder_is_replaced() {
    let fleet = Fleet::start().await;
    fleet.table.set(&key(), "value");
    let load = fleet.table.pause_next_load();
    let doomed = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let holder = {
        let _entered = doomed.enter();
        builder(&fleet.table, patient().lease_ttl(Duration::from_secs(2))).redis(fleet.redis()).build().unwrap()
    };
    let orphan = start_reading(&holder, &key()).await;
    load.reached().await;
    fleet.only_key("lease").await;

    doomed.shutdown_background();

    assert!(matches!(orphan.result().await, Err(Error::Stopped)));
    assert_eq!(read(&fleet.process().await, &key()).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_that_never_ends_loses_its_lease() {
    let fleet = Fleet::start().await;
    let stuck = fleet.process_with(patient().load_timeout(Duration::from_millis(200))).await;
    fleet.table.set(&key(), "value");
    let _never_resumed = fleet.table.pause_next_load();

    assert!(matches!(try_read(&stuck, &key()).await, Err(Error::Timeout)));
    assert_eq!(read(&fleet.process().await, &key()).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_failed_load_fails_all_its_readers_and_leaves_nothing_behind() {
    let fleet = Fleet::start().await;
    let cache = fleet.process().await;
    fleet.table.state().is_failing = true;
    let load = fleet.table.pause_next_load();
    let readers = [start_reading(&cache, &key()).await, start_reading(&cache, &key()).await];
    load.reached().await;
    assert!(fleet.server.command::<i64>(&["PTTL", &fleet.only_key("lease").await]).await > 0);
    load.resume();

    for reader in readers {
        assert_eq!(reader.result().await.unwrap_err().to_string(), "the source failed: the database is down");
    }
    assert_eq!(fleet.table.loads(), 1);
    assert_eq!(fleet.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_source_that_panics_does_not_block_its_key() {
    let fleet = Fleet::start().await;
    let cache = fleet.process().await;
    fleet.table.set(&key(), "value");

    fleet.table.state().is_panicking = true;
    assert!(matches!(try_read(&cache, &key()).await, Err(Error::Source(_))));
    fleet.table.state().is_panicking = false;

    assert_eq!(read(&cache, &key()).await, "value");
}
