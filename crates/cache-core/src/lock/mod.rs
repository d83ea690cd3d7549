//! The lock behind the cache's leases, for use on its own.

mod hold;
mod multi;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::hold::{Hold, retry_pause, unique_token};
pub use self::multi::{MultiLock, MultiLockGuard, Quorum};
use crate::client::{Script, script};
use crate::clock::{AtomicTick, Tick, millis};
use crate::policy::check_duration;
use crate::{Error, MAX_KEY_BYTES, Redis};

static ACQUIRE: Script = script!("../client/now.lua", "holders.lua", "acquire.lua");

/// A lock in Redis that renews itself while held, and that only its holder can release.
///
/// A failover, an eviction or a long pause can take a lock from its holder. Use it to avoid doing work twice, and let
/// the system of record refuse what must never happen twice.
///
/// ```no_run
/// # async fn example(redis: cache_core::Redis) -> Result<(), cache_core::Error> {
/// use std::time::Duration;
///
/// let guard = cache_core::Lock::new(&redis, "locks:nightly-report").acquire(Duration::from_secs(5)).await?;
/// // The work goes here.
/// guard.release().await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lock {
    redis: Redis,
    key: String,
    owner: Option<String>,
    ttl: Duration,
    longest_hold: Duration,
}

impl Lock {
    /// Describes the lock kept at the Redis key `key`.
    pub fn new(redis: &Redis, key: &str) -> Self {
        Self {
            redis: redis.clone(),
            key: key.to_owned(),
            owner: None,
            ttl: Duration::from_secs(10),
            longest_hold: Duration::from_secs(10 * 60),
        }
    }

    /// Lets everyone who gives this name enter together; the lock is free once all have left. By default each
    /// acquisition is an owner of its own.
    pub fn owner(self, owner: &str) -> Self {
        Self { owner: Some(owner.to_owned()), ..self }
    }

    /// How long the lock outlives a holder that dies. Default: 10 seconds.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    /// Stops renewing after this long, so that a stuck holder cannot keep the lock for ever. Default: 10 minutes.
    pub fn longest_hold(self, longest_hold: Duration) -> Self {
        Self { longest_hold, ..self }
    }

    /// Takes the lock, or returns `None` if another owner has it.
    pub async fn try_acquire(&self) -> Result<Option<LockGuard>, Error> {
        check_duration("a lock's ttl", self.ttl, Duration::from_millis(30))?;
        check_duration("a lock's longest_hold", self.longest_hold, Duration::ZERO)?;
        if self.key.len() > MAX_KEY_BYTES {
            return Err(Error::KeyTooLong);
        }
        let token = unique_token() + &self.owner.clone().unwrap_or_else(unique_token);
        let call = ACQUIRE.call(&[&self.key]).arg(&token).arg(millis(self.ttl));
        // The guard comes first, so that a grant whose reply is lost, or is not waited for, is given back as it drops.
        let mut guard = self.guard(Hold { key: self.key.clone(), token, ttl: self.ttl });
        let sent = Tick::now();
        if !self.redis.run::<bool>(call).await? {
            guard.hold = None;
            return Ok(None);
        }
        guard.keep(sent, self.longest_hold);
        Ok(Some(guard))
    }

    /// Takes the lock, or fails with [`Error::Timeout`] after `wait`. Waiters are served in no particular order.
    pub async fn acquire(&self, wait: Duration) -> Result<LockGuard, Error> {
        keep_trying(wait, || self.try_acquire()).await
    }

    fn guard(&self, hold: Hold) -> LockGuard {
        let held_until = Arc::new(AtomicTick::new(Tick::LONG_AGO));
        LockGuard { redis: self.redis.clone(), hold: Some(hold), held_until, renewal: None }
    }
}

async fn keep_trying<Guard, Try>(wait: Duration, try_acquire: impl Fn() -> Try) -> Result<Guard, Error>
where
    Try: Future<Output = Result<Option<Guard>, Error>>,
{
    let began = Tick::now();
    loop {
        if let Some(guard) = try_acquire().await? {
            return Ok(guard);
        }
        let waited = Tick::now() - began;
        if waited >= wait {
            return Err(Error::Timeout);
        }
        // At random, so that waiters who have split several servers between them do not do so again.
        tokio::time::sleep(retry_pause(waited).mul_f64(rand::random_range(0.5..1.5)).min(wait - waited)).await;
    }
}

/// A held [`Lock`]. Dropping it releases the lock in the background.
#[must_use = "dropping the guard releases the lock"]
pub struct LockGuard {
    redis: Redis,
    hold: Option<Hold>,
    held_until: Arc<AtomicTick>,
    renewal: Option<AbortOnDropHandle<()>>,
}

impl LockGuard {
    fn keep(&mut self, granted_at: Tick, longest_hold: Duration) {
        let Some(hold) = self.hold.clone() else { return };
        self.held_until.set(granted_at + hold.ttl);
        let (redis, held_until) = (self.redis.clone(), self.held_until.clone());
        let renewal = async move {
            let renewing = hold.keep_renewing(&redis, |until| held_until.set(until));
            if tokio::time::timeout(longest_hold, renewing).await.is_ok() {
                held_until.set(Tick::LONG_AGO);
            }
        };
        self.renewal = Some(AbortOnDropHandle::new(self.redis.runtime().spawn(renewal)));
    }

    /// Whether the last renewal succeeded less than a TTL ago.
    pub fn is_held(&self) -> bool {
        Tick::now() < self.held_until.get()
    }

    /// Releases the lock, and tells whether it was still held.
    pub async fn release(mut self) -> Result<bool, Error> {
        let Some(hold) = &self.hold else { return Ok(false) };
        let was_held = hold.release(&self.redis).await?;
        self.hold = None;
        Ok(was_held)
    }
}

impl Drop for LockGuard {
    fn drop(&mut self) {
        if let Some(hold) = self.hold.take() {
            let redis = self.redis.clone();
            // If this fails, the TTL frees the lock.
            self.redis.runtime().spawn(async move { hold.release(&redis).await });
        }
    }
}

impl fmt::Debug for LockGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LockGuard").field("is_held", &self.is_held()).finish_non_exhaustive()
    }
}
