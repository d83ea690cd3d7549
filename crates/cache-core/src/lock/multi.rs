//! One lock over several independent primaries.

use std::time::Duration;

use futures_util::future::join_all;

use super::{Lock, LockGuard, keep_trying};
use crate::{Error, Redis};

/// How many of a [`MultiLock`]'s servers must grant it. Everyone who takes a lock must make the same choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quorum {
    /// Every one. Nobody else gets the lock while any one server remembers it, and nobody gets it while one is down.
    #[default]
    All,
    /// More than half. The lock can be had while the rest are down, and is lost to another once so many forget it.
    Majority,
}

/// A [`Lock`] on each of several Redis primaries that share no data, so that one failover cannot give it to two holders.
///
/// It is held while its [`Quorum`] of them grant it. It is renewed and released on each that granted it, and a grant by
/// too few is given back.
///
/// It does not promise that only one holder is at work. A holder that pauses for longer than the TTL goes on unaware, a
/// server's clock that jumps ahead ends a hold early, and enough servers that lose their data forget it. There is no fencing
/// token, so let the system of record refuse what must never happen twice. Waiters are served in no particular order.
///
/// ```no_run
/// # async fn example(servers: [cache_core::Redis; 3]) -> Result<(), cache_core::Error> {
/// use cache_core::{MultiLock, Quorum};
///
/// let lock = MultiLock::new(&servers, "locks:nightly-report").quorum(Quorum::Majority);
/// if let Some(guard) = lock.try_acquire().await? {
///     // The work goes here.
///     guard.release().await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct MultiLock {
    locks: Vec<Lock>,
    quorum: Quorum,
}

impl MultiLock {
    /// Describes the lock kept at the Redis key `key` on each of the servers, which must all differ.
    pub fn new(servers: &[Redis], key: &str) -> Self {
        Self { locks: servers.iter().map(|redis| Lock::new(redis, key)).collect(), quorum: Quorum::default() }
    }

    /// Default: [`Quorum::All`].
    pub fn quorum(self, quorum: Quorum) -> Self {
        Self { quorum, ..self }
    }

    /// As [`Lock::owner`].
    pub fn owner(self, owner: &str) -> Self {
        self.each(|lock| lock.owner(owner))
    }

    /// As [`Lock::ttl`]. Keep it well above the servers' timeout, since taking the lock waits for the slowest.
    pub fn ttl(self, ttl: Duration) -> Self {
        self.each(|lock| lock.ttl(ttl))
    }

    /// As [`Lock::longest_hold`].
    pub fn longest_hold(self, longest_hold: Duration) -> Self {
        self.each(|lock| lock.longest_hold(longest_hold))
    }

    fn each(self, change: impl Fn(Lock) -> Lock) -> Self {
        Self { locks: self.locks.into_iter().map(change).collect(), ..self }
    }

    /// Takes the lock, or returns `None` if another owner is in the way. It fails if too few servers answer for a quorum.
    pub async fn try_acquire(&self) -> Result<Option<MultiLockGuard>, Error> {
        let needed = match self.quorum {
            _ if self.locks.is_empty() => return Err(Error::config("a lock needs at least one server")),
            Quorum::All => self.locks.len(),
            Quorum::Majority => self.locks.len() / 2 + 1,
        };
        let (answers, failure) = answers_of(join_all(self.locks.iter().map(Lock::try_acquire)).await);
        let failure = failure.filter(|_| answers.len() < needed);
        let guard = MultiLockGuard { guards: answers.into_iter().flatten().collect(), needed };
        if guard.is_held() {
            return Ok(Some(guard));
        }
        // What cannot be given back now lapses with its TTL.
        let _ = guard.release().await;
        failure.map_or(Ok(None), Err)
    }

    /// Takes the lock, or fails with [`Error::Timeout`] after `wait`. It fails at once if too few servers answer.
    pub async fn acquire(&self, wait: Duration) -> Result<MultiLockGuard, Error> {
        keep_trying(wait, || self.try_acquire()).await
    }
}

/// A held [`MultiLock`]. Dropping it releases the lock in the background.
#[derive(Debug)]
#[must_use = "dropping the guard releases the lock"]
pub struct MultiLockGuard {
    guards: Vec<LockGuard>,
    needed: usize,
}

impl MultiLockGuard {
    /// Whether a quorum of the servers renewed it less than a TTL ago.
    pub fn is_held(&self) -> bool {
        self.guards.iter().filter(|guard| guard.is_held()).count() >= self.needed
    }

    /// Releases the lock on every server, and tells whether a quorum still held it. It fails if too few answer to tell.
    pub async fn release(self) -> Result<bool, Error> {
        let asked = self.guards.len();
        let (answers, failure) = answers_of(join_all(self.guards.into_iter().map(LockGuard::release)).await);
        let (held, unknown) = (answers.iter().filter(|was_held| **was_held).count(), asked - answers.len());
        match failure {
            Some(failure) if (held + 1..=held + unknown).contains(&self.needed) => Err(failure),
            _ => Ok(held >= self.needed),
        }
    }
}

/// Also gives one of the failures.
fn answers_of<T>(outcomes: Vec<Result<T, Error>>) -> (Vec<T>, Option<Error>) {
    let failure = outcomes.iter().find_map(|outcome| outcome.as_ref().err().cloned());
    (outcomes.into_iter().flatten().collect(), failure)
}
