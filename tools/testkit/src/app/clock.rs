//! Moves the time of day of an installation, so that a test need not wait for it.
//!
//! Timers that only measure a length do not move: cache lifetimes, timeouts and rate limits.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};

use super::{App, Backing};

/// The setting that a test needs to move the clock. Benchmarks go without, since each look at the clock then reads a
/// file. The path is relative to the installation's folder, in which its processes run.
pub const MOVABLE_CLOCK: (&str, &str) = ("TEST_CLOCK_FILE", "clock-lead-ms");

impl Backing {
    /// The time that its processes take it to be.
    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock_lead()
    }

    /// Every process sees it at once. Background work that has become due still has to be waited for.
    pub fn advance_clock(&self, by: TimeDelta) {
        assert!(!self.get(MOVABLE_CLOCK.0).is_empty(), "the installation must be started with MOVABLE_CLOCK");
        let lead = self.clock_lead() + by;
        // By renaming, so that no process reads half a number.
        let next = self.clock_file().with_extension("next");
        std::fs::write(&next, lead.num_milliseconds().to_string()).expect("the file is written");
        std::fs::rename(next, self.clock_file()).expect("the file is replaced");
    }

    /// There is no file until the clock is first moved.
    fn clock_lead(&self) -> TimeDelta {
        let text = std::fs::read_to_string(self.clock_file());
        TimeDelta::milliseconds(text.map_or(0, |text| text.parse().expect("a whole number")))
    }

    fn clock_file(&self) -> PathBuf {
        self.dir.path().join(MOVABLE_CLOCK.1)
    }
}

impl App {
    /// See [`Backing::now`].
    pub fn now(&self) -> DateTime<Utc> {
        self.backing.now()
    }

    /// See [`Backing::advance_clock`].
    pub fn advance_clock(&self, by: TimeDelta) {
        self.backing.advance_clock(by);
    }

    /// Does nothing if the time has passed already.
    pub fn advance_clock_past(&self, time: DateTime<Utc>) {
        // The file has whole milliseconds, and rounding must not leave the clock short.
        self.advance_clock((time - self.now() + TimeDelta::milliseconds(2)).max(TimeDelta::zero()));
    }
}
