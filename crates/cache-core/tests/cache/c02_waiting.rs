use std::time::Duration;

use cache_core::{Error, Waiting};

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::Table;

#[tokio::test]
async fn a_reader_gives_up_at_its_deadline_and_the_load_goes_on() {
    let table = Table::new();
    let cache =
        builder(&table, long_deadlines().waiting(Waiting::Deadline(Duration::from_millis(50)))).build().unwrap();
    table.set(&key(), "value");
    let load = table.pause_next_load();

    let outcome = tokio::time::timeout(Duration::from_secs(20), try_read(&cache, &key())).await;
    assert!(matches!(outcome, Ok(Err(Error::Timeout))));
    load.reached().await;
    assert_eq!(table.state().running, 1);

    load.resume();
    read_until(&cache, &key(), "value").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn failing_fast_refuses_all_but_the_reader_whose_load_it_is() {
    let deployment = Deployment::start().await;
    let policy = long_deadlines().waiting(Waiting::FailFast);
    let (here, there) = (deployment.process_with(policy.clone()).await, deployment.process_with(policy).await);
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();
    let first = start_reading(&here, &key()).await;
    load.reached().await;

    for cache in [&here, &there] {
        let outcome = tokio::time::timeout(Duration::from_secs(20), try_read(cache, &key())).await;
        assert!(matches!(outcome, Ok(Err(Error::Busy))));
    }

    load.resume();
    assert_eq!(first.text().await, "value");
    assert_eq!(count_found(&here, &["twice".to_owned(), "twice".to_owned()]).await, 0);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn the_stale_policy_takes_the_old_value_instead_of_waiting() {
    let deployment = Deployment::start().await;
    let policy = long_deadlines().grace(Duration::ZERO).waiting(Waiting::Stale(LONGER_THAN_ANY_TEST));
    let here = deployment.process_with(policy.clone()).await;
    deployment.table.set(&key(), "old");
    assert_eq!(read(&here, &key()).await, "old");
    deployment.table.set(&key(), "new");
    here.expire(&key()).await.unwrap();
    let there = deployment.process_with(policy).await;
    let load = deployment.table.pause_next_load();

    for cache in [&here, &there] {
        let text = tokio::time::timeout(Duration::from_secs(20), read(cache, &key())).await;
        assert_eq!(text.unwrap(), "stale old");
    }

    load.resume();
    read_until(&there, &key(), "new").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_second_lease_hedges_a_slow_loader_and_a_third_process_waits() {
    let deployment = Deployment::start().await;
    let policy = long_deadlines().leases(2);
    let (slow, quick) = (deployment.process_with(policy.clone()).await, deployment.process_with(policy.clone()).await);
    let (third, counters) = RecordedCounters::watch(builder(&deployment.table, policy).redis(deployment.redis()));
    deployment.table.set(&key(), "value");
    let slow_load = deployment.table.pause_next_load();
    let _stuck = start_reading(&slow, &key()).await;
    slow_load.reached().await;
    let quick_load = deployment.table.pause_next_load();
    let hedge = start_reading(&quick, &key()).await;
    quick_load.reached().await;
    let waiter = start_reading(&third, &key()).await;
    counters.reaches("cache_redis_lookups_total rows blocked", 1).await;

    quick_load.resume();

    assert_eq!([hedge.text().await, waiter.text().await], ["value", "value"]);
    assert_eq!(deployment.table.loads(), 2);
}
