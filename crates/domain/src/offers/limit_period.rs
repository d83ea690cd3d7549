//! The period by which the limits for each customer start afresh.

use chrono::{DateTime, Datelike, NaiveTime, TimeDelta, Utc, Weekday};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Invalid;
use crate::input::bounded_integer;
use crate::time_zone::TimeZone;

bounded_integer!(
    /// The length of a rolling period.
    PeriodDays,
    1..=3660
);

/// Either `days`, or `calendar` with `time_zone`.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LimitPeriod {
    /// What a customer has had counts for this many times 24 hours.
    pub days: Option<PeriodDays>,
    /// A week begins on Monday.
    pub calendar: Option<CalendarUnit>,
    pub time_zone: Option<TimeZone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CalendarUnit {
    Day,
    Week,
    Month,
    Year,
}

impl LimitPeriod {
    /// The first moment that still counts at this time.
    pub fn start_at(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        let Some(unit) = self.calendar else {
            return now - TimeDelta::days(self.days.map_or(0, PeriodDays::get)) + TimeDelta::microseconds(1);
        };
        let zone = self.time_zone.unwrap_or_default();
        let today = zone.local(now).date_naive();
        let first_day = match unit {
            CalendarUnit::Day => Some(today),
            CalendarUnit::Week => today.week(Weekday::Mon).checked_first_day(),
            CalendarUnit::Month => today.with_day(1),
            CalendarUnit::Year => today.with_ordinal(1),
        };
        zone.first_time_showing(first_day.unwrap_or(today).and_time(NaiveTime::MIN)).min(now)
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        match (self.days, self.calendar, self.time_zone) {
            (Some(_), None, None) | (None, Some(_), Some(_)) => Ok(()),
            (None, Some(_), None) => Err(Invalid::new("limit_period.time_zone", "must be given along with calendar")),
            (Some(_), None, Some(_)) => Err(Invalid::new("limit_period.time_zone", "is only for a calendar period")),
            _ => Err(Invalid::new("limit_period", "must have either days or calendar")),
        }
    }
}
