//! The days and hours at which a template's discount is given, by the wall clock of one time zone.

use std::fmt;
use std::ops::Range;

use chrono::{DateTime, Datelike, DurationRound, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Invalid;
use crate::input::List;
use crate::time_zone::TimeZone;

const MINUTES_PER_DAY: u32 = 24 * 60;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Schedule {
    pub time_zone: TimeZone,
    /// Every day, when left out. A window that goes past midnight belongs to the day on which it began.
    #[schema(value_type = Option<Vec<Day>>, min_items = 1, max_items = 7)]
    pub days: Option<List<Day, 7>>,
    /// All day, when this and `to` are left out.
    pub from: Option<TimeOfDay>,
    /// The first minute that is outside the window.
    pub to: Option<TimeOfDay>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Day {
    pub const ALL: [Self; 7] = [Self::Mon, Self::Tue, Self::Wed, Self::Thu, Self::Fri, Self::Sat, Self::Sun];
}

/// Hours and minutes, from `00:00` to `24:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "22:00")]
pub struct TimeOfDay(u32);

impl Schedule {
    pub fn includes(&self, time: DateTime<Utc>) -> bool {
        let local = self.time_zone.local(time);
        let (today, minute) = (local.date_naive(), local.hour() * 60 + local.minute());
        let (from, to) = self.from.zip(self.to).map_or((0, MINUTES_PER_DAY), |(from, to)| (from.0, to.0));
        if from < to {
            (from..to).contains(&minute) && self.opens_on(today)
        } else if minute < to {
            today.pred_opt().is_some_and(|yesterday| self.opens_on(yesterday))
        } else {
            minute >= from && self.opens_on(today)
        }
    }

    /// For a period of a few days. It is open at its start, or else it opens within it.
    pub fn is_open_during(&self, period: &Range<DateTime<Utc>>) -> bool {
        let opens_at = NaiveTime::MIN + TimeDelta::minutes(self.from.map_or(0, |from| from.0.into()));
        let dates = self.time_zone.local(period.start).date_naive().iter_days();
        let openings = dates.map(|date| self.time_zone.first_time_showing(date.and_time(opens_at)));
        let openings = openings.take_while(|time| *time < period.end).filter(|time| *time > period.start);
        [period.start].into_iter().chain(openings).any(|time| self.includes(time))
    }

    /// The first moment of the period at which it opens or closes.
    pub fn first_change(&self, period: &Range<DateTime<Utc>>) -> Option<DateTime<Utc>> {
        // Clocks go back or forward, and days begin, only on a quarter of an hour.
        let next = |time: &DateTime<Utc>| {
            let local = self.time_zone.local(*time);
            let minute = local.hour() * 60 + local.minute();
            let ends = self.from.into_iter().chain(self.to).filter(|end| end.0 > minute);
            let minutes = ends.map(|end| end.0 - minute).fold(15 - minute % 15, u32::min);
            Some(time.duration_trunc(TimeDelta::minutes(1)).ok()? + TimeDelta::minutes(minutes.into()))
        };
        // A week's window may be skipped whole, when the clocks go forward.
        let (is_open, end) = (self.includes(period.start), period.end.min(period.start + TimeDelta::days(15)));
        std::iter::successors(Some(period.start), next)
            .take_while(|time| *time < end)
            .find(|time| self.includes(*time) != is_open)
    }

    /// `date` is in the schedule's own zone.
    fn opens_on(&self, date: NaiveDate) -> bool {
        self.days.as_ref().is_none_or(|days| days.contains(&Day::ALL[date.weekday().num_days_from_monday() as usize]))
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let (field, reason) = match (self.from, self.to) {
            _ if self.days.as_ref().is_some_and(|days| days.is_empty()) => {
                ("days", "must hold a day; leave it out for every day")
            }
            (Some(_), None) => ("to", "must be given along with the start"),
            (None, Some(_)) => ("from", "must be given along with the end"),
            (Some(from), _) if from.0 == MINUTES_PER_DAY => ("from", "must be before 24:00"),
            (Some(from), Some(to)) if from == to => ("to", "must differ from the start; leave both out for all day"),
            _ => return Ok(()),
        };
        Err(Invalid::new(format!("schedule.{field}"), reason))
    }
}

impl TryFrom<String> for TimeOfDay {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match NaiveTime::parse_from_str(&text, "%H:%M") {
            Ok(time) => Ok(Self(time.hour() * 60 + time.minute())),
            Err(_) if text == "24:00" => Ok(Self(MINUTES_PER_DAY)),
            Err(_) => Err("must be a time of day, such as 09:30 or 22:00"),
        }
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

impl From<TimeOfDay> for String {
    fn from(time: TimeOfDay) -> Self {
        time.to_string()
    }
}
