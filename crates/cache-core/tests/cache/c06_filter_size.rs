use cache_core::{Error, FilterPlan};
use uuid::Uuid;

use crate::deployment::*;
use crate::table::{Table, unknown_ids};

#[test]
fn the_plan_holds_far_past_one_redis_string() {
    let plan = FilterPlan::new(30_000_000_000, 0.001).unwrap();

    assert!(plan.bits() > 100 << 32);
    assert!(plan.bits_per_shard() < 1 << 32);
    assert_eq!(plan.bytes() >> 30, 50);
    assert!(FilterPlan::new(100_000_000_000, 0.001).is_err());
    assert!(FilterPlan::with_shards(100_000_000_000, 0.001, 1024).is_ok());
}

#[test]
fn a_plan_that_makes_no_sense_is_refused() {
    for (keys, rate, shards) in
        [(0, 0.1, 1), (1, 0.0, 1), (1, 1.0, 1), (1, f64::NAN, 1), (1, 0.1, 0), (1, 0.1, u32::MAX), (u64::MAX, 0.1, 1)]
    {
        assert!(matches!(FilterPlan::with_shards(keys, rate, shards), Err(Error::Config(_))), "{keys} {rate} {shards}");
    }
}

/// Processes of different releases share the shards, so these bits can never move.
#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn the_layout_and_the_hash_are_fixed() {
    let deployment = Deployment::<Uuid>::start().await;
    let cache = deployment.filtered(FilterPlan::new(1, 0.1).unwrap()).await;
    deployment.table.set(&"01900000-0000-7000-8000-000000000000".parse().unwrap(), "value");
    let watermark_ms = cache.keep_filter().await.unwrap().watermark_ms;

    let shard: Vec<u8> = deployment.server.command(&["GET", "cache:{rows:58/256}:filter"]).await;

    assert_eq!(shard[..32], *format!("BF1{watermark_ms:015}00000000102403").as_bytes());
    let ones: Vec<_> = (0..1024).filter(|bit| shard[32 + bit / 8] & (0x80 >> (bit % 8)) != 0).collect();
    assert_eq!(ones, [326, 775, 902]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_shard_sent_in_several_chunks_has_the_bits_that_redis_would_set_itself() {
    let deployment = Deployment::start().await;
    let plan = FilterPlan::with_shards(2_000_000, 0.001, 1).unwrap();
    let cache = deployment.filtered(plan).await;
    cache.keep_filter().await.unwrap();
    let ids = deployment.table.create_many(500, 10);
    cache.keep_filter().await.unwrap();
    let shard = deployment.only_key("filter").await;
    let set_by_redis: Vec<u8> = deployment.server.command(&["GETRANGE", &shard, "32", "-1"]).await;

    cache.rebuild_filter(plan).await.unwrap();

    assert!(deployment.server.command::<Vec<u8>>(&["GETRANGE", &shard, "32", "-1"]).await == set_by_redis);
    assert_eq!(deployment.server.command::<i64>(&["TTL", &deployment.only_key("filter").await]).await, -1);
    assert_eq!(count_found(&cache, &ids).await, 500);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_overfull_filter_is_resized_while_it_serves() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(FilterPlan::with_shards(1000, 0.001, 8).unwrap()).await;
    let ids = deployment.table.create_many(4000, 10);
    cache.keep_filter().await.unwrap();
    assert!(cache.filter_status().await.unwrap().estimated_false_positive_rate > 0.1);

    let scan = deployment.table.pause_scan_after(1);
    let meanwhile = async {
        scan.reached().await;
        assert_eq!(cache.filter_status().await.unwrap().shards_ready, 8);
        assert_eq!(count_found(&cache, &ids[..200]).await, 200);
        let new_id = deployment.table.create("value");
        cache.seed(&new_id).await.unwrap();
        scan.resume();
        new_id
    };
    let (rebuilt, new_id) = tokio::join!(cache.rebuild_filter(small_plan()), meanwhile);

    assert_eq!(rebuilt.unwrap().shards_rebuilt, 8);
    assert_eq!(read(&cache, &new_id).await, "value");
    assert_eq!(count_found(&cache, &ids[200..400]).await, 200);
    let status = cache.filter_status().await.unwrap();
    assert_eq!(status.bytes, small_plan().bytes());
    assert!((3800..4200).contains(&status.estimated_keys), "{status:?}");
    let before = deployment.table.loads();
    count_found(&cache, &unknown_ids(500)).await;
    assert!(deployment.table.loads() - before < 5);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keepers_grow_the_filter_to_the_largest_plan_and_never_shrink_it() {
    let deployment = Deployment::start().await;
    let (old, new) = (
        deployment.filtered(FilterPlan::with_shards(1000, 0.001, 8).unwrap()).await,
        deployment.filtered(small_plan()).await,
    );
    old.keep_filter().await.unwrap();

    assert_eq!(new.keep_filter().await.unwrap().shards_rebuilt, 8);
    deployment.server.command::<()>(&["DEL", &deployment.server.keys("*:filter").await[0]]).await;
    assert_eq!(old.keep_filter().await.unwrap().shards_rebuilt, 1);

    assert_eq!(old.filter_status().await.unwrap().bytes, small_plan().bytes());
}

#[tokio::test]
async fn an_idle_pass_is_one_empty_scan_and_the_shard_count_is_fixed() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).filter(small_plan()).build().unwrap();
    table.create_many(100, 10);
    cache.keep_filter().await.unwrap();
    let scans = table.state().scans;

    let pass = cache.keep_filter().await.unwrap();

    assert_eq!((pass.keys_scanned, pass.shards_rebuilt), (0, 0));
    assert!(table.state().scans <= scans + 1);
    assert!(matches!(cache.rebuild_filter(FilterPlan::new(1000, 0.01).unwrap()).await, Err(Error::Config(_))));
}
