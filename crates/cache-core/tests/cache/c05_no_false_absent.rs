use cache_core::{Error, FilterPlan};
use testkit::eventually;
use uuid::Uuid;

use crate::deployment::*;
use crate::table::{Table, born_ms, id_born_at, now_ms, unknown_ids};

/// Through a new process, so that no memory hides what Redis says.
async fn assert_all_found(deployment: &Deployment<Uuid>, ids: &[Uuid]) {
    assert_eq!(count_found(&deployment.filtered(small_plan()).await, ids).await, ids.len());
}

async fn assert_filter_stops_unknown_keys(deployment: &Deployment<Uuid>, cache: &Process<Uuid>) {
    let before = deployment.table.loads();
    assert_eq!(count_found(cache, &unknown_ids(500)).await, 0);
    assert!(deployment.table.loads() - before < 10);
}

#[tokio::test]
async fn a_key_that_another_process_created_is_found_with_no_redis() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).filter(small_plan()).build().unwrap();
    cache.keep_filter().await.unwrap();
    let (before_the_pass, after_the_pass) = (table.create("value"), table.create("value"));

    assert_eq!(read(&cache, &before_the_pass).await, "value");
    assert_eq!(cache.keep_filter().await.unwrap().keys_scanned, 2);
    assert_eq!(read(&cache, &after_the_pass).await, "value");
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keys_are_found_after_a_flush_and_one_pass_restores_the_filter() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(FilterPlan::new(10_000, 0.001).unwrap()).await;
    let ids = deployment.table.create_many(400, 10);
    cache.keep_filter().await.unwrap();

    deployment.server.flush_all().await;

    assert_eq!(count_found(&cache, &ids[..200]).await, 200);
    assert_eq!(cache.filter_status().await.unwrap().watermark_ms, None);
    assert_eq!(cache.keep_filter().await.unwrap().shards_rebuilt, 256);
    assert_eq!(count_found(&cache, &ids[200..]).await, 200);
    assert_filter_stops_unknown_keys(&deployment, &cache).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_filter_with_half_its_shards_gone_hides_nothing_and_seeding_does_not_revive_them() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(small_plan()).await;
    let ids = deployment.table.create_many(200, 10);
    cache.keep_filter().await.unwrap();
    for shard in &deployment.server.keys("*:filter").await[..4] {
        deployment.server.command::<()>(&["DEL", shard]).await;
    }

    for id in deployment.table.create_many(50, 10) {
        cache.seed(&id).await.unwrap();
    }

    assert_all_found(&deployment, &ids).await;
    assert_eq!(cache.filter_status().await.unwrap().shards_ready, 4);
    assert_eq!(cache.keep_filter().await.unwrap().shards_rebuilt, 4);
    assert_filter_stops_unknown_keys(&deployment, &cache).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keys_created_after_a_snapshot_or_during_an_outage_are_found() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(small_plan()).await;
    cache.keep_filter().await.unwrap();
    deployment.server.command::<()>(&["SAVE"]).await;
    let mut ids = deployment.table.create_many(100, 10);
    cache.keep_filter().await.unwrap();

    deployment.server.kill();
    ids.push(deployment.table.create("value"));
    assert!(matches!(cache.seed(&ids[100]).await, Err(Error::Redis(_))));
    deployment.server.restart().await;

    assert_all_found(&deployment, &ids).await;
    let pass = eventually("a pass", async || cache.keep_filter().await.ok()).await;
    assert_eq!((pass.shards_rebuilt, pass.keys_scanned), (0, 101));
    assert_all_found(&deployment, &ids).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_flush_or_a_rollback_in_the_middle_of_a_batch_hides_nothing() {
    for is_rollback in [false, true] {
        let deployment = Deployment::start().await;
        let cache = deployment.filtered(small_plan()).await;
        cache.keep_filter().await.unwrap();
        let mut old_shards = Vec::new();
        for shard in deployment.server.keys("*:filter").await {
            deployment.server.command::<()>(&["COPY", &shard, &format!("{shard}-old")]).await;
            old_shards.push(shard);
        }
        let mut ids = deployment.table.create_many(100, 10);
        cache.keep_filter().await.unwrap();
        ids.extend(deployment.table.create_many(100, 10));
        let scan = deployment.table.pause_scan_after(0);

        let fault = async {
            scan.reached().await;
            for shard in &old_shards {
                let old = format!("{shard}-old");
                let words: &[&str] = if is_rollback { &["RENAME", &old, shard] } else { &["FLUSHALL"] };
                deployment.server.command::<()>(words).await;
            }
            scan.resume();
        };
        tokio::join!(cache.keep_filter(), fault).0.unwrap();

        assert_all_found(&deployment, &ids).await;
        cache.keep_filter().await.unwrap();
        assert_filter_stops_unknown_keys(&deployment, &cache).await;
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_keeper_that_stops_between_pages_hides_none_of_the_millisecond_it_was_in() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(small_plan()).await;
    let before_ms = cache.keep_filter().await.unwrap().watermark_ms;
    // A page is 5,000 keys, so the first ends inside the millisecond of keys 4,800 to 5,099.
    let mut ids = deployment.table.create_many(5400, 300);
    ids.sort();
    let scan = deployment.table.pause_scan_after(1);

    tokio::select! {
        _ = cache.keep_filter() => panic!("the pass was to be held"),
        () = scan.reached() => {}
    }

    assert!(cache.filter_status().await.unwrap().watermark_ms > Some(before_ms));
    assert_all_found(&deployment, &ids[4700..5200]).await;
    cache.keep_filter().await.unwrap();
    assert_all_found(&deployment, &ids[4700..]).await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_create_frozen_before_its_commit_is_found_the_moment_it_commits() {
    let deployment = Deployment::start().await;
    let cache = deployment.filtered(small_plan()).await;
    let (plain, false_positive) = (id_born_at(now_ms()), id_born_at(now_ms()));
    deployment.table.state().uncommitted_ms = Some(born_ms(&plain));
    cache.keep_filter().await.unwrap();
    cache.seed(&false_positive).await.unwrap();

    for id in [plain, false_positive] {
        assert_eq!(read(&cache, &id).await, "absent");
        cache.keep_filter().await.unwrap();
        deployment.table.set(&id, "committed");
        assert_eq!(read(&cache, &id).await, "committed");
    }
}

#[tokio::test]
async fn a_reader_that_arrives_after_a_create_does_not_share_an_earlier_not_found() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).filter(small_plan()).build().unwrap();
    let id = id_born_at(cache.keep_filter().await.unwrap().watermark_ms + 1);
    let load = table.pause_next_load();
    let early = start_reading(&cache, &id).await;
    load.reached().await;

    table.set(&id, "created");
    let late = start_reading(&cache, &id).await;
    load.resume();

    assert_eq!([early.text().await, late.text().await], ["absent", "created"]);
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn keepers_running_at_once_hide_nothing() {
    let deployment = Deployment::start().await;
    let (one, two) = (deployment.filtered(small_plan()).await, deployment.filtered(small_plan()).await);
    let mut ids = Vec::new();

    for _ in 0..10 {
        ids.extend(deployment.table.create_many(20, 5));
        let scan = deployment.table.pause_scan_after(0);
        let overtake = async {
            scan.reached().await;
            ids.extend(deployment.table.create_many(20, 5));
            two.keep_filter().await.unwrap();
            scan.resume();
        };
        tokio::join!(one.keep_filter(), overtake).0.unwrap();
    }

    assert_all_found(&deployment, &ids).await;
    assert_filter_stops_unknown_keys(&deployment, &one).await;
}

#[tokio::test]
async fn a_scan_out_of_order_is_refused() {
    let table = Table::new();
    let cache = builder(&table, long_deadlines()).filter(small_plan()).build().unwrap();
    let ids = table.create_many(100, 10);
    table.state().scans_backwards = true;

    assert!(matches!(cache.keep_filter().await, Err(Error::Source(_))));
    assert_eq!(count_found(&cache, &ids).await, 100);
}
