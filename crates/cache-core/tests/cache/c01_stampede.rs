use std::time::Duration;

use cache_core::{Error, FilterPlan};
use testkit::eventually;
use uuid::Uuid;

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::Table;

const BLOCKED: &str = "cache_redis_lookups_total rows blocked";

#[tokio::test]
async fn readers_in_one_process_share_one_load() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).build().unwrap();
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
    let deployment = Deployment::<Uuid>::start().await;
    let id = deployment.table.create("value");
    let load = deployment.table.pause_loads(usize::MAX);
    let plan = FilterPlan::new(1000, 0.001).unwrap();
    let processes = [(); 3].map(|()| {
        RecordedCounters::watch(builder(&deployment.table, long_deadlines()).redis(deployment.redis()).filter(plan))
    });

    let mut readers = Vec::new();
    for (cache, _) in processes.iter().cycle().take(600) {
        readers.push(start_reading(cache, &id).await);
    }
    let blocked = || processes.iter().filter(|(_, counters)| counters.get(BLOCKED) > 0).count();
    eventually("each process to load or wait", async || deployment.table.loads() + blocked() == 3).await;
    load.resume();

    for reader in readers {
        assert_eq!(reader.text().await, "value");
    }
    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_outlives_the_caller_that_began_it() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();
    let first = start_reading(&cache, &key()).await;
    load.reached().await;
    let second = start_reading(&cache, &key()).await;

    first.0.abort();
    assert!(first.0.await.is_err());
    load.resume();

    assert_eq!(second.text().await, "value");
    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn the_cache_outlives_the_runtime_of_its_first_caller() {
    let deployment = Deployment::start().await;
    let cache = builder(&deployment.table, long_deadlines()).redis(deployment.redis()).build().unwrap();
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();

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
    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_slow_load_keeps_its_lease() {
    let deployment = Deployment::start().await;
    let lease_ttl = Duration::from_millis(1500);
    let (holder, waiter) =
        (deployment.process_with(long_deadlines().lease_ttl(lease_ttl)).await, deployment.process().await);
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();
    let first = start_reading(&holder, &key()).await;
    load.reached().await;
    let second = start_reading(&waiter, &key()).await;

    tokio::time::sleep(2 * lease_ttl).await;
    load.resume();

    assert_eq!([first.text().await, second.text().await], ["value", "value"]);
    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_killed_lease_holder_is_replaced() {
    let deployment = Deployment::start().await;
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();
    let holder_runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let holder = {
        let _entered = holder_runtime.enter();
        builder(&deployment.table, long_deadlines().lease_ttl(Duration::from_secs(2)))
            .redis(deployment.redis())
            .build()
            .unwrap()
    };
    let holders_reader = start_reading(&holder, &key()).await;
    load.reached().await;
    deployment.only_key("lease").await;

    holder_runtime.shutdown_background();

    assert!(matches!(holders_reader.result().await, Err(Error::Stopped)));
    assert_eq!(read(&deployment.process().await, &key()).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_that_never_ends_loses_its_lease() {
    let deployment = Deployment::start().await;
    let stuck = deployment.process_with(long_deadlines().load_timeout(Duration::from_millis(200))).await;
    deployment.table.set(&key(), "value");
    let _never_resumed = deployment.table.pause_next_load();

    assert!(matches!(try_read(&stuck, &key()).await, Err(Error::Timeout)));
    assert_eq!(read(&deployment.process().await, &key()).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_failed_load_fails_all_its_readers_and_leaves_nothing_behind() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    deployment.table.state().is_failing = true;
    let load = deployment.table.pause_next_load();
    let readers = [start_reading(&cache, &key()).await, start_reading(&cache, &key()).await];
    load.reached().await;
    assert!(deployment.server.command::<i64>(&["PTTL", &deployment.only_key("lease").await]).await > 0);
    load.resume();

    for reader in readers {
        assert_eq!(reader.result().await.unwrap_err().to_string(), "the source failed: the database is down");
    }
    assert_eq!(deployment.table.loads(), 1);
    assert_eq!(deployment.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_source_that_panics_does_not_block_its_key() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    deployment.table.set(&key(), "value");

    deployment.table.state().is_panicking = true;
    assert!(matches!(try_read(&cache, &key()).await, Err(Error::Source(_))));
    deployment.table.state().is_panicking = false;

    assert_eq!(read(&cache, &key()).await, "value");
}
