use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cache_core::{Error, Lock, MultiLock, Quorum, Redis, Topology};
use futures_util::future::join_all;
use testkit::eventually;
use testkit::redis::{RedisSentinel, RedisServer};

use crate::deployment::*;

async fn servers(count: usize) -> (Vec<Redis>, Vec<RedisServer>) {
    let servers = join_all((0..count).map(|_| RedisServer::start())).await;
    (servers.iter().map(|server| connect(long_timeout_config(&server.url()))).collect(), servers)
}

fn lock(handles: &[Redis], quorum: Quorum) -> MultiLock {
    MultiLock::new(handles, "lock").quorum(quorum).ttl(LONGER_THAN_ANY_TEST)
}

async fn holding(servers: &[RedisServer]) -> Vec<bool> {
    join_all(servers.iter().map(async |server| !server.keys("lock").await.is_empty())).await
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn waiters_hold_it_one_at_a_time_and_leave_nothing_behind() {
    let (handles, servers) = servers(3).await;
    for quorum in [Quorum::All, Quorum::Majority] {
        let (lock, is_taken) = (lock(&handles, quorum), AtomicBool::new(false));

        join_all((0..8).map(async |_| {
            let guard = lock.acquire(LONGER_THAN_ANY_TEST).await.unwrap();
            assert!(!is_taken.swap(true, Ordering::SeqCst));
            assert!(lock.try_acquire().await.unwrap().is_none());
            is_taken.store(false, Ordering::SeqCst);
            assert!(guard.release().await.unwrap());
        }))
        .await;

        assert_eq!(holding(&servers).await, [false; 3]);
    }
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_partial_grant_is_given_back_unless_it_is_a_majority_by_choice() {
    let (handles, servers) = servers(3).await;
    let _other = Lock::new(&handles[1], "lock").ttl(LONGER_THAN_ANY_TEST).try_acquire().await.unwrap().unwrap();

    assert!(lock(&handles, Quorum::All).try_acquire().await.unwrap().is_none());
    assert_eq!(holding(&servers).await, [false, true, false]);
    assert!(lock(&handles, Quorum::Majority).try_acquire().await.unwrap().is_some());
    assert!(matches!(lock(&[], Quorum::All).try_acquire().await, Err(Error::Config(_))));
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn it_is_renewed_on_every_server_and_only_a_majority_outlives_a_killed_one() {
    let (handles, servers) = servers(3).await;
    let ttl = Duration::from_secs(3);
    let of_majority = lock(&handles, Quorum::Majority).ttl(ttl).try_acquire().await.unwrap().unwrap();
    let of_all = MultiLock::new(&handles, "other").ttl(ttl).try_acquire().await.unwrap().unwrap();
    assert!(matches!(lock(&handles, Quorum::Majority).acquire(ttl + ttl / 3).await, Err(Error::Timeout)));
    assert_eq!(holding(&servers).await, [true; 3]);

    servers[2].kill();

    eventually("the holder of all to notice", async || !of_all.is_held()).await;
    assert!(of_majority.is_held() && of_majority.release().await.unwrap());
    assert!(matches!(lock(&handles, Quorum::All).try_acquire().await, Err(Error::Redis(_))));
    assert_eq!(holding(&servers[..2]).await, [false; 2]);
    assert!(lock(&handles, Quorum::Majority).try_acquire().await.unwrap().is_some());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_failover_that_forgets_the_lock_gives_it_to_nobody_else() {
    let ((mut handles, _servers), sentinel) = tokio::join!(servers(2), RedisSentinel::start());
    let topology = Topology::Sentinel { master_name: RedisSentinel::MASTER_NAME.to_owned() };
    handles.push(connect(short_timeout_config(&sentinel.urls()).topology(topology)));
    let all = lock(&handles, Quorum::All);
    let guard = eventually("the lock", async || all.try_acquire().await.ok().flatten()).await;

    // Replication is asynchronous, so the new primary may never have heard of the lock. This one has not.
    sentinel.fail_over().await.command::<()>(&["DEL", "lock"]).await;

    let alone = Lock::new(&handles[2], "lock");
    let taken_alone = eventually("the new primary", async || alone.try_acquire().await.ok().flatten()).await;
    taken_alone.release().await.unwrap();
    for quorum in [Quorum::All, Quorum::Majority] {
        let other = lock(&handles, quorum);
        assert!(eventually("an answer", async || other.try_acquire().await.ok()).await.is_none());
    }
    assert!(!guard.release().await.unwrap_or(false), "not all of them held it to the end");
    eventually("the lock again", async || all.try_acquire().await.ok().flatten()).await.release().await.unwrap();
}
