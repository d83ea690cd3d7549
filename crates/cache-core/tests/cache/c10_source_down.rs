use std::time::Duration;

use cache_core::{Error, Policy};

use crate::deployment::*;
use crate::table::Table;

const BRIEF: Duration = Duration::from_millis(50);

fn expiring() -> Policy {
    long_deadlines().fresh_for(BRIEF).grace(Duration::ZERO)
}

async fn hold_an_expired_value(table: &Table<String>, cache: &Process) {
    table.set(&key(), "old");
    assert_eq!(read(cache, &key()).await, "old");
    table.set(&key(), "new");
    tokio::time::sleep(BRIEF).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn the_last_good_value_stands_in_until_the_source_recovers_even_in_a_new_process() {
    let deployment = Deployment::start().await;
    let (here, there) = (deployment.process_with(expiring()).await, deployment.process_with(expiring()).await);
    hold_an_expired_value(&deployment.table, &here).await;

    deployment.table.state().is_failing = true;
    assert_eq!([read(&here, &key()).await, read(&there, &key()).await], ["stale old", "stale old"]);

    deployment.table.state().is_failing = false;
    read_until(&here, &key(), "new").await;
    read_until(&there, &key(), "new").await;
}

#[tokio::test]
async fn readers_of_a_failing_key_do_not_each_try_the_source() {
    let table = Table::new();
    let cache = builder(&table, expiring()).build().unwrap();
    hold_an_expired_value(&table, &cache).await;
    table.state().is_failing = true;

    for _ in 0..1000 {
        assert_eq!(read(&cache, &key()).await, "stale old");
        tokio::task::yield_now().await;
    }

    assert!(table.loads() < 50, "{} loads", table.loads());
}

#[tokio::test]
async fn a_value_in_its_grace_is_marked_stale_once_its_refresh_fails() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines().fresh_for(BRIEF)).build().unwrap();
    hold_an_expired_value(&table, &cache).await;

    table.state().is_failing = true;

    read_until(&cache, &key(), "stale old").await;
}

#[tokio::test]
async fn a_source_that_hangs_is_stood_in_for() {
    let table = Table::new();
    let cache = builder(&table, expiring().load_timeout(BRIEF)).build().unwrap();
    hold_an_expired_value(&table, &cache).await;

    let _never_resumed = table.pause_loads(usize::MAX);

    assert_eq!(read(&cache, &key()).await, "stale old");
}

#[tokio::test]
async fn a_stale_value_is_served_only_for_the_set_time() {
    for stale_for in [Duration::ZERO, BRIEF] {
        let table = Table::new();
        let cache = builder(&table, long_deadlines().fresh_for(BRIEF).stale_for(stale_for)).build().unwrap();
        hold_an_expired_value(&table, &cache).await;
        table.state().is_failing = true;

        tokio::time::sleep(stale_for).await;

        assert!(matches!(try_read(&cache, &key()).await, Err(Error::Source(_))));
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_invalidated_value_stays_dead_when_the_source_fails() {
    let deployment = Deployment::start().await;
    let (here, there) = (deployment.process_with(expiring()).await, deployment.process_with(expiring()).await);
    hold_an_expired_value(&deployment.table, &here).await;
    deployment.table.state().is_failing = true;
    assert_eq!([read(&here, &key()).await, read(&there, &key()).await], ["stale old", "stale old"]);

    here.invalidate(&key()).await.unwrap();

    assert!(matches!(try_read(&here, &key()).await, Err(Error::Source(_))));
    testkit::eventually("the other process to fail too", async || try_read(&there, &key()).await.is_err()).await;
}

#[tokio::test]
async fn an_invalidation_during_a_failing_load_takes_the_stand_in_away() {
    let table = Table::new();
    let cache = builder(&table, expiring()).build().unwrap();
    hold_an_expired_value(&table, &cache).await;
    table.state().is_failing = true;
    let load = table.pause_next_load();
    let reader = start_reading(&cache, &key()).await;
    load.reached().await;

    cache.invalidate(&key()).await.unwrap();
    load.resume();

    assert!(matches!(reader.result().await, Err(Error::Source(_))));
}

#[tokio::test]
async fn a_value_that_the_source_has_since_denied_does_not_stand_in() {
    let table = Table::new();
    let cache = builder(&table, expiring().absent_for(Duration::ZERO)).build().unwrap();
    hold_an_expired_value(&table, &cache).await;
    table.remove(&key());
    assert_eq!(read(&cache, &key()).await, "absent");

    table.state().is_failing = true;

    assert!(matches!(try_read(&cache, &key()).await, Err(Error::Source(_))));
}
