use std::time::{Duration, SystemTime};

use crate::Error;

/// Ten years: the bound on every duration, which keeps times exact in Lua's doubles.
pub(crate) const LONGEST: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// What a reader does while its key is being loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Waiting {
    /// Wait this long at most.
    Deadline(Duration),
    /// Fail with [`Error::Busy`] rather than wait for a load that another reader began.
    FailFast,
    /// Take the last good value, marked stale; with none to take, wait this long at most.
    Stale(Duration),
}

/// Lifetimes and limits of one cache. They are checked when the cache is built.
#[derive(Clone, Debug)]
#[must_use]
pub struct Policy {
    pub(crate) memory_bytes: u64,
    pub(crate) filter_copy_bytes: u64,
    pub(crate) fresh_for: Duration,
    pub(crate) jitter: f64,
    grace: Duration,
    pub(crate) stale_for: Duration,
    pub(crate) absent_for: Duration,
    pub(crate) dated_ahead: Duration,
    pub(crate) waiting: Waiting,
    pub(crate) leases: u32,
    pub(crate) lease_ttl: Duration,
    pub(crate) load_timeout: Duration,
    pub(crate) source_concurrency: usize,
    pub(crate) source_wait: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            memory_bytes: 128 << 20,
            filter_copy_bytes: 16 << 20,
            fresh_for: Duration::from_secs(5 * 60),
            jitter: 0.2,
            grace: Duration::from_secs(5),
            stale_for: Duration::from_secs(10 * 60),
            absent_for: Duration::from_secs(5),
            dated_ahead: Duration::from_secs(60 * 60),
            waiting: Waiting::Deadline(Duration::from_secs(5)),
            leases: 1,
            lease_ttl: Duration::from_secs(3),
            load_timeout: Duration::from_secs(10),
            source_concurrency: 16,
            source_wait: Duration::from_millis(500),
        }
    }
}

impl Policy {
    /// Bounds the in-process level, counting each entry's bookkeeping too. A value of over 15 MiB may not be kept in it.
    /// Default: 128 MiB.
    pub fn memory_bytes(self, memory_bytes: u64) -> Self {
        Self { memory_bytes, ..self }
    }

    /// A filter in Redis no larger than this is also copied into the process, where it stops unknown keys with no
    /// round trip, and while Redis is down. Zero turns the copy off. Default: 16 MiB.
    pub fn filter_copy_bytes(self, filter_copy_bytes: u64) -> Self {
        Self { filter_copy_bytes, ..self }
    }

    /// The longest that a value is served before it is loaded again. Default: 5 minutes.
    pub fn fresh_for(self, fresh_for: Duration) -> Self {
        Self { fresh_for, ..self }
    }

    /// Shortens each lifetime by a random share up to this, from 0 to 0.9, so that values written together do not
    /// expire together. Default: 0.2.
    pub fn jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    /// How long an expired value is still served at once while one refresh runs; never longer than
    /// [`stale_for`](Self::stale_for). Default: 5 seconds.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// How long an expired value may stand in, marked stale, for a source that fails. With zero, an expired value is
    /// never served. Default: 10 minutes.
    pub fn stale_for(self, stale_for: Duration) -> Self {
        Self { stale_for, ..self }
    }

    /// How long "no such key" is remembered. With zero, it is not. Default: 5 seconds.
    pub fn absent_for(self, absent_for: Duration) -> Self {
        Self { absent_for, ..self }
    }

    /// How far ahead of this machine's clock a key may be dated and still be looked for. Default: 1 hour.
    pub fn dated_ahead(self, dated_ahead: Duration) -> Self {
        Self { dated_ahead, ..self }
    }

    /// What a reader does while its key is being loaded. Default: wait up to 5 seconds.
    pub fn waiting(self, waiting: Waiting) -> Self {
        Self { waiting, ..self }
    }

    /// How many processes may load one key at once, from 1 to 64; more than one hedges a slow loader. Default: 1.
    pub fn leases(self, leases: u32) -> Self {
        Self { leases, ..self }
    }

    /// How long a dead loader keeps others waiting. A live one renews its lease. Default: 3 seconds.
    pub fn lease_ttl(self, lease_ttl: Duration) -> Self {
        Self { lease_ttl, ..self }
    }

    /// Abandons a call to the source after this long, which also caps the renewal of a lease. Default: 10 seconds.
    pub fn load_timeout(self, load_timeout: Duration) -> Self {
        Self { load_timeout, ..self }
    }

    /// How many loads this process runs at once. A quarter, rounded up, is reserved for keys known to exist, unless
    /// there is only one. Default: 16.
    pub fn source_concurrency(self, source_concurrency: usize) -> Self {
        Self { source_concurrency, ..self }
    }

    /// How long a load queues for the source before it fails with [`Error::Overloaded`]. Default: 500 ms.
    pub fn source_wait(self, source_wait: Duration) -> Self {
        Self { source_wait, ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let millisecond = Duration::from_millis(1);
        for (name, value, least) in [
            ("fresh_for", self.fresh_for, millisecond),
            ("grace", self.grace, Duration::ZERO),
            ("stale_for", self.stale_for, Duration::ZERO),
            ("absent_for", self.absent_for, Duration::ZERO),
            ("lease_ttl", self.lease_ttl, 30 * millisecond),
            ("load_timeout", self.load_timeout, millisecond),
            ("source_wait", self.source_wait, Duration::ZERO),
        ] {
            check_duration(name, value, least)?;
        }
        check_duration("the waiting deadline", self.reader_deadline(), millisecond)?;
        if !(0.0..=0.9).contains(&self.jitter) {
            return Err(Error::config("jitter must be from 0 to 0.9"));
        }
        if !(1..=64).contains(&self.leases) {
            return Err(Error::config("leases must be from 1 to 64"));
        }
        if !(1..=65_536).contains(&self.source_concurrency) {
            return Err(Error::config("source_concurrency must be from 1 to 65536"));
        }
        Ok(())
    }

    pub(crate) fn effective_grace(&self) -> Duration {
        self.grace.min(self.stale_for)
    }

    /// Long enough for another process to queue, load and die, and for its lease to lapse.
    pub(crate) fn longest_load(&self) -> Duration {
        self.source_wait.saturating_add(self.load_timeout).saturating_add(self.lease_ttl)
    }

    pub(crate) fn reader_deadline(&self) -> Duration {
        match self.waiting {
            Waiting::Deadline(deadline) | Waiting::Stale(deadline) => deadline,
            Waiting::FailFast => self.longest_load(),
        }
    }

    pub(crate) fn value_lifetime(&self, pinned_until: Option<SystemTime>) -> Lifetime {
        let fresh = self.jittered(self.fresh_for);
        let pinned = pinned_until.and_then(|until| until.duration_since(SystemTime::now()).ok()).unwrap_or_default();
        let pinned = pinned.min(LONGEST);
        let grace = self.effective_grace();
        let served = if grace.is_zero() { fresh } else { pinned.max(fresh + grace) };
        Lifetime { fresh, served, kept: fresh + self.stale_for, pinned }
    }

    pub(crate) fn absent_lifetime(&self) -> Lifetime {
        let fresh = self.jittered(self.absent_for);
        Lifetime { fresh, served: fresh, kept: fresh, pinned: Duration::ZERO }
    }

    fn jittered(&self, span: Duration) -> Duration {
        span.mul_f64(1.0 - self.jitter * rand::random::<f64>())
    }
}

/// The stages of one entry's life, each counted from its write.
#[derive(Clone, Copy)]
pub(crate) struct Lifetime {
    /// Served with no refresh.
    pub fresh: Duration,
    /// Served at once, while a refresh runs.
    pub served: Duration,
    /// Kept in Redis, in case the source fails.
    pub kept: Duration,
    /// Kept in Redis with no TTL.
    pub pinned: Duration,
}

pub(crate) fn check_duration(name: &str, value: Duration, least: Duration) -> Result<(), Error> {
    if (least..=LONGEST).contains(&value) {
        Ok(())
    } else {
        Err(Error::config(format!("{name} must be from {least:?} to ten years")))
    }
}
