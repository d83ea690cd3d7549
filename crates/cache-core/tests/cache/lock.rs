use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cache_core::{Error, Lock};
use futures_util::future::join_all;
use testkit::eventually;
use testkit::redis::RedisServer;

use crate::deployment::*;

async fn lock_on_a_server() -> (Lock, RedisServer) {
    let server = RedisServer::start().await;
    (Lock::new(&connect(long_timeout_config(&server.url())), "lock").ttl(LONGER_THAN_ANY_TEST), server)
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn waiters_hold_the_lock_one_at_a_time() {
    let (lock, _server) = lock_on_a_server().await;
    let is_taken = AtomicBool::new(false);

    join_all((0..10).map(async |_| {
        let guard = lock.acquire(LONGER_THAN_ANY_TEST).await.unwrap();
        assert!(!is_taken.swap(true, Ordering::SeqCst));
        assert!(matches!(lock.acquire(Duration::from_millis(10)).await, Err(Error::Timeout)));
        is_taken.store(false, Ordering::SeqCst);
        drop(guard);
    }))
    .await;
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn an_owner_enters_again_and_the_lock_is_free_when_all_have_left() {
    let (lock, _server) = lock_on_a_server().await;
    let (mine, theirs) = (lock.clone().owner("me"), lock.owner("them"));
    let (outer, inner) = (mine.try_acquire().await.unwrap().unwrap(), mine.try_acquire().await.unwrap().unwrap());

    assert!(inner.release().await.unwrap());
    assert!(theirs.try_acquire().await.unwrap().is_none());
    assert!(outer.release().await.unwrap());
    assert!(theirs.try_acquire().await.unwrap().is_some());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_held_lock_outlasts_its_ttl() {
    let (lock, _server) = lock_on_a_server().await;
    let ttl = Duration::from_millis(1500);
    let guard = lock.clone().ttl(ttl).try_acquire().await.unwrap().unwrap();

    assert!(matches!(lock.acquire(2 * ttl).await, Err(Error::Timeout)));
    assert!(guard.release().await.unwrap());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_holder_past_its_longest_hold_loses_the_lock_and_cannot_release_the_next() {
    let (lock, _server) = lock_on_a_server().await;
    let brief = Duration::from_millis(100);
    let stuck = lock.clone().ttl(brief).longest_hold(brief).try_acquire().await.unwrap().unwrap();

    let next = lock.acquire(Duration::from_secs(30)).await.unwrap();

    assert!(!stuck.is_held());
    assert!(!stuck.release().await.unwrap());
    assert!(next.is_held() && lock.try_acquire().await.unwrap().is_none());
}

#[tokio::test]
#[ignore = "needs Redis: run scripts/test"]
async fn a_renewal_that_arrives_after_the_unlock_does_not_bring_the_lock_back() {
    let (lock, server) = lock_on_a_server().await;
    let guard = lock.ttl(Duration::from_millis(300)).try_acquire().await.unwrap().unwrap();

    // What an unlock does in Redis, with the renewals still coming.
    server.command::<()>(&["DEL", "lock"]).await;

    eventually("the holder to notice", async || !guard.is_held()).await;
    assert_eq!(server.keys("*").await, [""; 0]);
}
