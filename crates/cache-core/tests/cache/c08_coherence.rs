use std::time::Duration;

use cache_core::Topology;
use testkit::{FaultProxy, eventually};

use crate::{
    fleet::*,
    table::{Row, Table},
    tally::Tally,
};

/// The promise itself: a read that begins this long after a change sees it.
const BOUND: Duration = Duration::from_secs(2);

async fn behind_proxy(fleet: &Fleet) -> (Process, FaultProxy) {
    let proxy = FaultProxy::start(fleet.server.port()).await;
    let redis = connect(patient_config(&format!("redis://127.0.0.1:{}", proxy.port())));
    (linked(builder(&fleet.table, patient()).redis(redis)).await, proxy)
}

async fn hold_then_change(fleet: &Fleet, reader: &Process, fault: impl FnOnce()) {
    let writer = fleet.process().await;
    fleet.table.set(&key(), "old");
    assert_eq!(read(reader, &key()).await, "old");
    fault();
    fleet.table.set(&key(), "new");
    writer.invalidate(&key()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_invalidation_and_a_put_reach_every_process() {
    let fleet = Fleet::start().await;
    let reader = fleet.process().await;
    hold_then_change(&fleet, &reader, || {}).await;

    tokio::time::sleep(BOUND).await;
    assert_eq!(read(&reader, &key()).await, "new");

    fleet.process().await.put(key(), Row::new("put")).await.unwrap();
    read_until(&reader, &key(), "put").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn with_the_link_proven_memory_answers_alone() {
    let fleet = Fleet::start().await;
    let (cache, tally) = Tally::watch(builder(&fleet.table, patient()).redis(fleet.redis()));
    fleet.table.set(&key(), "value");

    // A starved machine can miss a heartbeat, and the cache is then right to check again.
    eventually("a read from memory well after the last check", async || {
        read(&cache, &key()).await;
        tokio::time::sleep(Duration::from_millis(1200)).await;
        let fetched = tally.get("cache_reads_total rows fetched");
        read(&cache, &key()).await;
        tally.get("cache_reads_total rows fetched") == fetched
    })
    .await;

    assert_eq!(fleet.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_subscriber_whose_link_goes_silent_still_sees_the_change() {
    let fleet = Fleet::start().await;
    let (reader, proxy) = behind_proxy(&fleet).await;
    hold_then_change(&fleet, &reader, || proxy.hold_subscribers()).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
    assert!(!reader.is_linked());
    proxy.heal();
    eventually("the link to return", async || reader.is_linked()).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_change_made_during_a_gap_is_seen_after_the_link_returns() {
    let fleet = Fleet::start().await;
    let (reader, proxy) = behind_proxy(&fleet).await;
    hold_then_change(&fleet, &reader, || proxy.sever()).await;
    eventually("the link to drop", async || !reader.is_linked()).await;
    proxy.heal();
    eventually("the link to return", async || reader.is_linked()).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn with_no_pub_sub_a_change_is_seen_through_redis() {
    let fleet = Fleet::start().await;
    let redis = connect(patient_config(&fleet.server.url()).topology(Topology::Proxy));
    let reader = builder(&fleet.table, patient()).redis(redis).build().unwrap();
    hold_then_change(&fleet, &reader, || {}).await;

    tokio::time::sleep(BOUND).await;

    assert_eq!(read(&reader, &key()).await, "new");
}

#[tokio::test]
async fn with_no_redis_a_change_by_another_process_is_seen_and_so_is_a_create() {
    let table = Table::new();
    let cache = builder(&table, patient()).build().unwrap();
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
    let cache = builder(&table, patient()).build().unwrap();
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
    let fleet = Fleet::start().await;
    let ((writer, proxy), reader) = (behind_proxy(&fleet).await, fleet.process().await);
    fleet.table.set(&key(), "old");
    assert_eq!([read(&writer, &key()).await, read(&reader, &key()).await], ["old", "old"]);

    proxy.sever();
    fleet.table.set(&key(), "new");
    assert!(writer.invalidate(&key()).await.is_err());
    assert_eq!(read(&writer, &key()).await, "new");

    proxy.heal();
    eventually("the retry to succeed", async || writer.invalidate(&key()).await.is_ok()).await;
    read_until(&reader, &key(), "new").await;
}
