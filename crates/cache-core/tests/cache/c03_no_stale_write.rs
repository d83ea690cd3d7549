use cache_core::Topology;
use testkit::{FaultProxy, eventually};

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::{Row, Table};

/// A process that hears of no change, so that only the lease can fence its writes.
fn process_without_pub_sub(deployment: &Deployment) -> (Process, RecordedCounters) {
    let redis = connect(long_timeout_config(&deployment.server.url()).topology(Topology::Proxy));
    RecordedCounters::watch(builder(&deployment.table, long_deadlines()).redis(redis))
}

#[tokio::test]
async fn a_load_overtaken_by_an_invalidation_is_neither_joined_nor_kept_in_memory() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).build().unwrap();
    table.set(&key(), "old");
    let load = table.pause_next_load();
    let early = start_reading(&cache, &key()).await;
    load.reached().await;

    table.set(&key(), "new");
    cache.invalidate(&key()).await.unwrap();
    assert_eq!(read(&cache, &key()).await, "new");
    load.resume();

    assert_eq!(early.text().await, "old");
    assert_eq!(read(&cache, &key()).await, "new");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_overtaken_by_another_process_is_not_stored_or_given_to_a_later_reader() {
    let deployment = Deployment::start().await;
    let ((loader, counters), writer) = (process_without_pub_sub(&deployment), deployment.process().await);
    deployment.table.set(&key(), "old");
    let load = deployment.table.pause_next_load();
    let early = start_reading(&loader, &key()).await;
    load.reached().await;

    deployment.table.set(&key(), "new");
    writer.invalidate(&key()).await.unwrap();
    let late = start_reading(&loader, &key()).await;
    load.resume();

    assert_eq!([early.text().await, late.text().await], ["old", "new"]);
    assert_eq!([read(&loader, &key()).await, read(&writer, &key()).await], ["new", "new"]);
    assert_eq!(counters.get("cache_refused_writes_total rows"), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_background_refresh_overtaken_by_an_invalidation_is_not_stored() {
    let deployment = Deployment::start().await;
    let ((loader, counters), writer) = (process_without_pub_sub(&deployment), deployment.process().await);
    deployment.table.set(&key(), "first");
    read(&loader, &key()).await;
    deployment.table.set(&key(), "second");
    loader.expire(&key()).await.unwrap();
    let refresh = deployment.table.pause_next_load();
    assert_eq!(read(&loader, &key()).await, "first");
    refresh.reached().await;

    deployment.table.set(&key(), "third");
    writer.invalidate(&key()).await.unwrap();
    refresh.resume();

    counters.reaches("cache_refused_writes_total rows", 1).await;
    assert_eq!(read(&writer, &key()).await, "third");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_not_found_overtaken_by_a_create_is_not_stored() {
    let deployment = Deployment::start().await;
    let ((loader, _), writer) = (process_without_pub_sub(&deployment), deployment.process().await);
    let load = deployment.table.pause_next_load();
    let early = start_reading(&loader, &key()).await;
    load.reached().await;

    deployment.table.set(&key(), "created");
    writer.seed(&key()).await.unwrap();
    load.resume();

    assert_eq!(early.text().await, "absent");
    assert_eq!([read(&loader, &key()).await, read(&writer, &key()).await], ["created", "created"]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_load_overtaken_by_a_put_or_an_expiry_is_not_stored() {
    let deployment = Deployment::start().await;
    let ((loader, _), writer) = (process_without_pub_sub(&deployment), deployment.process().await);
    for key in ["put", "expire"].map(str::to_owned) {
        deployment.table.set(&key, "old");
        let load = deployment.table.pause_next_load();
        let early = start_reading(&loader, &key).await;
        load.reached().await;

        deployment.table.set(&key, "new");
        if key == "put" { writer.put(key.clone(), Row::new("new")).await } else { writer.expire(&key).await }.unwrap();
        load.resume();
        early.text().await;

        assert_eq!(read(&writer, &key).await, "new");
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_copy_from_redis_overtaken_by_an_invalidation_is_not_kept() {
    let deployment = Deployment::start().await;
    let proxy = FaultProxy::start(deployment.server.port()).await;
    let redis = connect(long_timeout_config(&format!("redis://127.0.0.1:{}", proxy.port())));
    let (cache, writer) =
        (linked(builder(&deployment.table, long_deadlines()).redis(redis)).await, deployment.process().await);
    let marker_key = "witness".to_owned();
    deployment.table.set(&marker_key, &"w".repeat(10_000));
    read(&cache, &marker_key).await;
    deployment.table.set(&key(), "the old value");
    read(&writer, &key()).await;
    proxy.hold_replies_with("the old value");
    let early = start_reading(&cache, &key()).await;
    eventually("the reply to be held", async || proxy.held_replies() == 1).await;

    deployment.table.set(&key(), "new");
    writer.invalidate(&key()).await.unwrap();
    // Notices come in order, so once the marker key has left memory, the one above has been heard.
    writer.invalidate(&marker_key).await.unwrap();
    eventually("both notices to be heard", async || cache.memory_bytes() < 10_000).await;
    proxy.heal();

    assert_eq!(early.text().await, "the old value");
    assert_eq!(read(&cache, &key()).await, "new");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_write_whose_lease_was_flushed_is_refused() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    deployment.table.set(&key(), "value");
    let load = deployment.table.pause_next_load();
    let reader = start_reading(&cache, &key()).await;
    load.reached().await;

    deployment.server.flush_all().await;
    load.resume();

    assert_eq!(reader.text().await, "value");
    assert_eq!(deployment.server.keys("*").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_value_that_redis_was_not_told_to_drop_is_not_read_back() {
    let deployment = Deployment::start().await;
    let cache = deployment.process().await;
    deployment.table.set(&key(), "old");
    read(&cache, &key()).await;
    deployment.server.command::<()>(&["SAVE"]).await;
    deployment.server.kill();

    deployment.table.set(&key(), "new");
    assert!(cache.invalidate(&key()).await.is_err());
    deployment.server.restart().await;
    deployment.only_key("entry").await;
    reconnected(&cache).await;

    assert_eq!(read(&cache, &key()).await, "new");
    assert_eq!(read(&deployment.process().await, &key()).await, "new");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs Redis: run scripts/test"]
async fn a_writer_always_reads_its_own_write_however_readers_race_it() {
    let deployment = Deployment::start().await;
    let (writer, other) = (deployment.process().await, deployment.process().await);
    let mut readers = tokio::task::JoinSet::new();
    for cache in [&writer, &writer, &other, &other].map(Clone::clone) {
        readers.spawn(async move {
            while try_read(&cache, &key()).await.is_ok() {
                tokio::task::yield_now().await;
            }
        });
    }

    for version in (0..150).map(|version| version.to_string()) {
        deployment.table.set(&key(), &version);
        writer.invalidate(&key()).await.unwrap();
        assert_eq!(read(&writer, &key()).await, version);
    }

    read_until(&other, &key(), "149").await;
    assert!(readers.try_join_next().is_none(), "a reader failed");
}
