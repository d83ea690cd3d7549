//! The one place that reads the time of day. Everything else is given a [`Clock`], or a time.

use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use uuid::Uuid;

/// Longer than any lease. A right clock never dates a row's creation this far ahead.
pub const FAR_AHEAD: TimeDelta = TimeDelta::minutes(10);

const MILLISECONDS_OF_AN_ID: u32 = 80;

/// The system's time, which a test may move on.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_file: Option<Arc<Path>>,
}

impl Clock {
    /// A clock that is ahead by the milliseconds that a file holds. The file is read at each look, so every process that
    /// shares it has moved by the time that it is written.
    pub fn moved_by(file: &Path) -> Self {
        Self { offset_file: Some(file.into()) }
    }

    /// To the microsecond that the databases keep, so that a reply equals what is read back later.
    pub fn now(&self) -> DateTime<Utc> {
        let now = Utc::now().trunc_subsecs(6);
        if self.offset_file.is_some() { now + self.offset() } else { now }
    }

    /// A UUIDv7 that is dated now.
    pub fn new_id(&self) -> Uuid {
        let offset = i128::from(self.offset().num_milliseconds()) << MILLISECONDS_OF_AN_ID;
        Uuid::from_u128(Uuid::now_v7().as_u128().wrapping_add_signed(offset))
    }

    /// What must be added to a time that the database's own clock gives.
    pub fn offset(&self) -> TimeDelta {
        let read = |file| std::fs::read_to_string(file).ok()?.trim().parse().ok().and_then(TimeDelta::try_milliseconds);
        self.offset_file.as_deref().and_then(read).unwrap_or_default()
    }
}
