//! A Redis lock whose waiters do not poll: each release is published, and wakes one of them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{RedisResult, Script};
use tokio::sync::Notify;
use uuid::Uuid;

const RELEASES_CHANNEL: &str = "releases";
const LOCK_SECONDS: u64 = 30;

type Waiters = Mutex<HashMap<String, Weak<Notify>>>;

pub struct Locks {
    waiters: Arc<Waiters>,
    release: Script,
}

pub struct Lock {
    key: String,
    token: String,
}

impl Locks {
    pub async fn listen(client: &redis::Client) -> RedisResult<Self> {
        let mut subscriber = client.get_async_pubsub().await?;
        subscriber.subscribe(RELEASES_CHANNEL).await?;
        let locks = Self { waiters: Arc::default(), release: Script::new(include_str!("release.lua")) };
        let waiters = locks.waiters.clone();
        tokio::spawn(subscriber.into_on_message().for_each(move |release| {
            wake_one(&waiters, &String::from_utf8_lossy(release.get_payload_bytes()));
            std::future::ready(())
        }));
        Ok(locks)
    }

    pub async fn acquire(&self, redis: &mut MultiplexedConnection, id: Uuid) -> RedisResult<Lock> {
        let lock = Lock { key: format!("lock:{id}"), token: Uuid::new_v4().to_string() };
        let released = self.releases_of(&lock.key);
        let mut take = redis::cmd("SET");
        take.arg(&lock.key).arg(&lock.token).arg("NX").arg("EX").arg(LOCK_SECONDS);
        while !take.query_async::<bool>(redis).await? {
            // A holder that died publishes nothing, and its lock has lapsed by then.
            let _ = tokio::time::timeout(Duration::from_secs(LOCK_SECONDS), released.notified()).await;
        }
        Ok(lock)
    }

    pub async fn release(&self, redis: &mut MultiplexedConnection, lock: Lock) -> RedisResult<()> {
        self.release.key(lock.key).arg(lock.token).arg(RELEASES_CHANNEL).invoke_async(redis).await
    }

    fn releases_of(&self, key: &str) -> Arc<Notify> {
        let mut waiters = self.waiters.lock();
        let released = waiters.get(key).and_then(Weak::upgrade).unwrap_or_default();
        waiters.insert(key.to_owned(), Arc::downgrade(&released));
        released
    }
}

fn wake_one(waiters: &Waiters, key: &str) {
    let mut waiters = waiters.lock();
    match waiters.get(key).and_then(Weak::upgrade) {
        Some(released) => released.notify_one(),
        None => drop(waiters.remove(key)),
    }
}
