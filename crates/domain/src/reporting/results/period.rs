//! The stretch of time that results are asked for.

use std::ops::Range;

use chrono::{Datelike, NaiveDate};
use serde::Deserialize;

use super::Slot;
use crate::Invalid;
use crate::input::Time;
use crate::time_zone::TimeZone;

/// One end of a period: a whole day, or a moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Bound {
    Day(NaiveDate),
    Moment(Slot),
}

impl TryFrom<String> for Bound {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if let Ok(date) = text.parse::<NaiveDate>() {
            return (1970..=9999).contains(&date.year()).then_some(Self::Day(date)).ok_or("must be from 1970 to 9999");
        }
        let unreadable = "must be a date such as 2031-03-01, or an RFC 3339 time (in a URL, + is %2B)";
        let time = Time::try_from(text).map_err(|_| unreadable)?.get();
        let slot = Some(Slot::containing(time)).filter(|slot| slot.start() == time);
        slot.map(Self::Moment).ok_or("must be a date, or a time on a quarter of an hour")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    pub slots: Range<Slot>,
    pub zone: TimeZone,
}

impl Period {
    pub const ALL_TIME: Self = Self { slots: Slot::FIRST..Slot::NEVER, zone: TimeZone::UTC };

    /// A day that ends the period is part of it, and a moment is not.
    pub fn new(from: Option<Bound>, to: Option<Bound>, zone: TimeZone) -> Result<Self, Invalid> {
        let start = from.map_or(Slot::FIRST, |from| match from {
            Bound::Day(date) => Slot::first_of(date, zone),
            Bound::Moment(slot) => slot,
        });
        let end = to.map_or(Slot::NEVER, |to| match to {
            Bound::Day(date) => end_of(date, zone),
            Bound::Moment(slot) => slot,
        });
        if start < end {
            Ok(Self { slots: start..end, zone })
        } else {
            Err(Invalid::new("to", "must come after the start of the period"))
        }
    }

    /// The part of a day that lies in the period. It may be empty.
    pub fn part_of(&self, date: NaiveDate) -> Range<Slot> {
        Slot::first_of(date, self.zone).max(self.slots.start)..end_of(date, self.zone).min(self.slots.end)
    }
}

fn end_of(date: NaiveDate, zone: TimeZone) -> Slot {
    date.succ_opt().map_or(Slot::NEVER, |next| Slot::first_of(next, zone))
}
