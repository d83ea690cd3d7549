//! Monotonic time as a number, so that deadlines fit in atomics and the hit path takes no lock.

use std::ops::{Add, Sub};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Microseconds since this process first asked. Arithmetic saturates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(i64);

impl Tick {
    pub const LONG_AGO: Self = Self(i64::MIN);
    pub const FOREVER: Self = Self(i64::MAX);

    pub fn now() -> Self {
        Self(micros(ORIGIN.elapsed()))
    }

    /// Moves by a difference between two readings of another clock, which may be negative.
    pub fn offset_ms(self, offset_ms: i64) -> Self {
        Self(self.0.saturating_add(offset_ms.saturating_mul(1000)))
    }
}

impl Add<Duration> for Tick {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(micros(span)))
    }
}

impl Sub for Tick {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

pub(crate) struct AtomicTick(AtomicI64);

impl AtomicTick {
    pub fn new(tick: Tick) -> Self {
        Self(AtomicI64::new(tick.0))
    }

    pub fn get(&self) -> Tick {
        Tick(self.0.load(Ordering::Acquire))
    }

    pub fn set(&self, tick: Tick) {
        self.0.store(tick.0, Ordering::Release);
    }

    pub fn lower_to(&self, tick: Tick) {
        self.0.fetch_min(tick.0, Ordering::AcqRel);
    }

    pub fn raise_to(&self, tick: Tick) {
        self.0.fetch_max(tick.0, Ordering::AcqRel);
    }

    /// Once the held time has come, tells exactly one caller so, and holds the others off for `pause`.
    pub fn claim(&self, now: Tick, pause: Duration) -> bool {
        let due = self.get();
        due <= now && self.0.compare_exchange(due.0, (now + pause).0, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }
}

impl Default for AtomicTick {
    fn default() -> Self {
        Self::new(Tick::LONG_AGO)
    }
}

pub(crate) fn unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, millis)
}

pub(crate) fn millis(span: Duration) -> u64 {
    u64::try_from(span.as_millis()).unwrap_or(u64::MAX)
}

fn micros(span: Duration) -> i64 {
    i64::try_from(span.as_micros()).unwrap_or(i64::MAX)
}
