use std::time::Duration;

use cache_core::Topology;
use testkit::{FaultProxy, eventually};

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::{Row, Table};

/// The promise itself: a read that begins this long after a change sees it.
const BOUND: Duration = Duration::from_secs(2);

async fn behind_proxy(deployment: &Deployment) -> (Process, FaultProxy) {
    let proxy = FaultProxy::start(deployment.server.port()).await;
    let redis = connect(long_timeout_config(&format!("redis://127.0.0.1:{}", proxy.port())));
    (linked(builder(&deployment.table, long_deadlines()).redis(redis)).await, proxy)
}

async fn hold_then_change(deployment: &Deployment, reader: &Process, fault: impl FnOnce()) {
    let writer = deployment.process().await;
    deployment.table.set(&key(), "old");
    assert_eq!(read(reader, &key()).await, "old");
    fault();
    deployment.table.set(&key(), "new");
    writer.invalidate(&key()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_invalidation_and_a_put_reach_every_process() {
    let deployment = Deployment::start().await;
    let reader = deployment.process().await;
    hold_then_change(&deployment, &reader, || {}).await;

    tokio::time::sleep(BOUND).await;
    assert_eq!(read(&reader, &key()).await, "new");

    deployment.process().await.put(key(), Row::new("put")).await.unwrap();
    read_until(&reader, &key(), "put").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn with_the_subscription_proven_memory_answers_alone() {
    let deployment = Deployment::start().await;
    let (cache, counters) =
        RecordedCounters::watch(builder(&deployment.table, long_deadlines()).redis(deployment.redis()));
    deployment.table.set(&key(), "value");

    // A starved machine can miss a heartbeat, and the cache is then right to check again.
    eventually("a read from memory well after the last check", async || {
        read(&cache, &key()).await;
        tokio::time::sleep(Duration::from_millis(1200)).await;
        let fetched = counters.get("cache_reads_total rows fetched");
        read(&cache, &key()).await;
        counters.get("cache_reads_total rows fetched") == fetched
    })
    .await;

    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_process_whose_subscription_goes_silent_still_sees_the_change() {
    let deployment = Deployment::start().await;
    let (reader, proxy) = behind_proxy(&deployment).await;
    hold_then_change(&deployment, &reader, || proxy.hold_subscribers()).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
    assert!(!reader.is_linked());
    proxy.heal();
    eventually("the subscription to return", async || reader.is_linked()).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_change_made_during_a_gap_is_seen_after_the_subscription_returns() {
    let deployment = Deployment::start().await;
    let (reader, proxy) = behind_proxy(&deployment).await;
    hold_then_change(&deployment, &reader, || proxy.sever()).await;
    eventually("the subscription to drop", async || !reader.is_linked()).await;
    proxy.heal();
    eventually("the subscription to return", async || reader.is_linked()).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn with_no_pub_sub_a_change_is_seen_through_redis() {
    let deployment = Deployment::start().await;
    let redis = connect(long_timeout_config(&deployment.server.url()).topology(Topology::Proxy));
    let reader = builder(&deployment.table, long_deadlines()).redis(redis).build().unwrap();
    hold_then_change(&deployment, &reader, || {}).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
}

#[tokio::test]
async fn with_no_redis_a_change_by_another_process_is_seen_and_so_is_a_create() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).build().unwrap();
    let created = "created".to_owned();
    table.set(&key(), "old");
    assert_eq!([read(&cache, &key()).await, read(&cache, &created).await], ["old", "absent"]);

    table.set(&key(), "new");
    table.set(&created, "value");
    tokio::time::sleep(Duration::from_secs(1)).await;

    assert_eq!([read(&cache, &key()).await, read(&cache, &created).await], ["new", "value"]);
}

#[tokio::test]
async fn a_reader_does_not_take_the_result_of_a_load_that_began_too_long_before_it() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).build().unwrap();
    table.set(&key(), "old");
    let load = table.pause_next_load();
    let early = start_reading(&cache, &key()).await;
    load.reached().await;
    table.set(&key(), "new");

    tokio::time::sleep(BOUND).await;
    let late = start_reading(&cache, &key()).await;
    load.resume();

    assert_eq!([early.text().await, late.text().await], ["old", "new"]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_writer_that_lost_redis_reaches_the_others_when_it_tries_again() {
    let deployment = Deployment::start().await;
    let ((writer, proxy), reader) = (behind_proxy(&deployment).await, deployment.process().await);
    deployment.table.set(&key(), "old");
    assert_eq!([read(&writer, &key()).await, read(&reader, &key()).await], ["old", "old"]);

    proxy.sever();
    deployment.table.set(&key(), "new");
    assert!(writer.invalidate(&key()).await.is_err());
    assert_eq!(read(&writer, &key()).await, "new");

    proxy.heal();
    eventually("the retry to succeed", async || writer.invalidate(&key()).await.is_ok()).await;
    read_until(&reader, &key(), "new").await;
}
