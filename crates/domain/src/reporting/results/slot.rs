//! The unit of time in which results are kept.

use chrono::{DateTime, NaiveDate, Utc};

use crate::input::Time;
use crate::time_zone::TimeZone;

const SECONDS: i64 = 15 * 60;

/// A quarter of an hour, numbered from 1970. Every zone's days start on one, so the same figures serve every viewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub i64);

impl Slot {
    pub const PER_DAY: i64 = 96;
    pub const FIRST: Self = Self(0);
    /// Later than any time that can be written.
    pub const NEVER: Self = Self(i32::MAX as i64);

    pub fn containing(time: DateTime<Utc>) -> Self {
        Self(time.timestamp().div_euclid(SECONDS))
    }

    pub fn first_of(date: NaiveDate, zone: TimeZone) -> Self {
        Self::containing(zone.first_time_showing(date.into()))
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn start(self) -> DateTime<Utc> {
        DateTime::from_timestamp_secs(self.0 * SECONDS).unwrap_or(Time::LATEST)
    }

    pub fn date_in(self, zone: TimeZone) -> NaiveDate {
        zone.local(self.start()).date_naive()
    }

    pub fn first_of_utc_day(self) -> Self {
        Self(self.0 - self.0.rem_euclid(Self::PER_DAY))
    }

    pub fn last_of_utc_day(self) -> Self {
        Self(self.first_of_utc_day().0 + Self::PER_DAY - 1)
    }
}
