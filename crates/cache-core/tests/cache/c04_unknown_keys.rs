use std::time::Duration;

use cache_core::FilterPlan;
use testkit::eventually;
use uuid::Uuid;

use crate::counters::RecordedCounters;
use crate::deployment::*;
use crate::table::{Table, id_born_at, now_ms, unknown_ids};

#[tokio::test]
async fn a_full_filter_in_memory_passes_about_the_planned_share() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).filter(FilterPlan::new(50_000, 0.001).unwrap()).build().unwrap();
    table.create_many(50_000, 100);
    cache.keep_filter().await.unwrap();

    assert_eq!(count_found(&cache, &unknown_ids(200_000)).await, 0);

    // 200 are expected, give or take 14.
    assert!((100..300).contains(&table.loads()), "{} of 200,000 passed", table.loads());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn redis_stops_unknown_keys_and_stores_only_the_false_positives() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(small_plan()).await;
    deployment.table.create_many(16_000, 100);
    cache.keep_filter().await.unwrap();

    assert_eq!(count_found(&cache, &unknown_ids(10_000)).await, 0);

    assert!(deployment.table.loads() < 20, "{} of 10,000 passed", deployment.table.loads());
    assert_eq!(deployment.server.keys("*").await.len(), 8 + deployment.table.loads());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_copy_of_the_filter_stops_unknown_keys_with_redis_gone() {
    let deployment = Deployment::start().await;
    let (cache, counters) = RecordedCounters::watch(
        builder(&deployment.table, long_deadlines()).redis(deployment.redis()).filter(small_plan()),
    );
    let ids = deployment.table.create_many(100, 10);
    cache.keep_filter().await.unwrap();
    eventually("every shard to be copied", async || {
        let before = counters.get("cache_reads_total rows ruled_out");
        count_found(&cache, &unknown_ids(200)).await;
        counters.get("cache_reads_total rows ruled_out") == before + 200
    })
    .await;

    deployment.server.kill();

    assert_eq!(count_found(&cache, &unknown_ids(1000)).await, 0);
    assert_eq!(deployment.table.loads(), 0);
    assert_eq!(count_found(&cache, &ids).await, 100);
    assert_eq!(read(&cache, &deployment.table.create("younger than the copy")).await, "younger than the copy");
}

#[tokio::test]
async fn an_id_that_cannot_exist_is_absent_at_once() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).build().unwrap();

    for id in [Uuid::new_v4(), Uuid::nil(), Uuid::max(), id_born_at(now_ms() + 2 * 3_600_000)] {
        assert_eq!(read(&cache, &id).await, "absent");
    }
    assert_eq!(table.loads(), 0);

    let from_a_fast_clock = id_born_at(now_ms() + 1_800_000);
    table.set(&from_a_fast_clock, "value");
    assert_eq!(read(&cache, &from_a_fast_clock).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_false_positive_reaches_the_source_once_for_all_processes() {
    let deployment = Deployment::start().await;
    let (here, there) = (deployment.filtered(small_plan()).await, deployment.filtered(small_plan()).await);
    let deleted = deployment.table.create("value");
    here.keep_filter().await.unwrap();
    deployment.table.remove(&deleted);

    for cache in [&here, &there, &here] {
        assert_eq!(read(cache, &deleted).await, "absent");
    }

    assert_eq!(deployment.table.loads(), 1);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_absent_marker_lapses_or_is_cleared_by_seeding() {
    let deployment = Deployment::start().await;
    let (lasting, brief) = (
        deployment.process().await,
        deployment.process_with(long_deadlines().absent_for(Duration::from_millis(100))).await,
    );
    let (seeded, unannounced) = ("seeded".to_owned(), "unannounced".to_owned());
    assert_eq!([read(&lasting, &seeded).await, read(&brief, &unannounced).await], ["absent", "absent"]);

    deployment.table.set(&seeded, "value");
    deployment.table.set(&unannounced, "value");
    assert_eq!(read(&lasting, &seeded).await, "absent");
    lasting.seed(&seeded).await.unwrap();

    assert_eq!(read(&lasting, &seeded).await, "value");
    read_until(&brief, &unannounced, "value").await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_flood_of_ids_dated_just_now_leaves_nothing_behind_and_cannot_starve_a_seeded_key() {
    let deployment = Deployment::start().await;
    let policy = long_deadlines().source_concurrency(4);
    let cache = linked(builder(&deployment.table, policy).redis(deployment.redis()).filter(small_plan())).await;
    let watermark_ms = cache.keep_filter().await.unwrap().watermark_ms;
    let unknown_key_loads = deployment.table.pause_loads(3);
    let mut flood = Vec::new();
    for _ in 0..100 {
        flood.push(start_reading(&cache, &id_born_at(watermark_ms + 1)).await);
    }
    unknown_key_loads.reached_by(3).await;

    let id = deployment.table.create("value");
    cache.seed(&id).await.unwrap();
    assert_eq!(read(&cache, &id).await, "value");
    assert_eq!(deployment.table.loads(), 4);
    assert_eq!(deployment.server.keys("*:lease:*").await, [""; 0]);

    unknown_key_loads.resume();
    for reader in flood {
        assert_eq!(reader.text().await, "absent");
    }
    assert!(deployment.only_key("entry").await.ends_with(&id.to_string()));
}

#[tokio::test]
async fn the_public_cannot_fill_the_queue_in_which_other_readers_wait() {
    let table = Table::<String>::new();
    let cache = builder(&table, long_deadlines().source_concurrency(1)).build().unwrap();
    let (public, loads) = (cache.for_the_public(), table.pause_loads(1));
    let mut flood = Vec::new();
    for number in 0..64 {
        flood.push(start_reading(&public, &format!("made up {number}")).await);
    }
    loads.reached().await;
    let wanted = key();
    table.set(&wanted, "value");

    // This reader joins the flight that the public has just begun, and that will be refused.
    let (refused, served) = tokio::join!(try_read(&public, &wanted), try_read(&cache, &wanted));

    assert!(matches!(refused, Err(cache_core::Error::Overloaded)), "{refused:?}");
    assert_eq!(served.unwrap(), "value");
    loads.resume();
}
