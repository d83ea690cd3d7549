//! Daily check-ins, their streaks, and the coupons that reward them.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::successors;

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::TemplateId;
use crate::input::{List, bounded_integer, strictly};
use crate::offers::coupon::Coupon;
use crate::time_zone::TimeZone;
use crate::{Invalid, Refusal};

pub const MAX_REWARDS: usize = 50;

bounded_integer!(
    /// A number of days in a row.
    Streak, 1..=3660
);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct CheckInRewards {
    /// Where the platform's days begin and end.
    pub time_zone: TimeZone,
    #[schema(value_type = Vec<Reward>, max_items = 50)]
    pub rewards: List<Reward, MAX_REWARDS>,
}

/// [`CheckInRewards`] in a request, where an unknown field is a mistake.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct RequestedRewards(#[serde(deserialize_with = "strictly")] pub CheckInRewards);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Reward {
    pub streak: Streak,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
}

impl CheckInRewards {
    pub fn day_at(&self, time: DateTime<Utc>) -> NaiveDate {
        self.time_zone.local(time).date_naive()
    }

    pub fn of_streak(&self, streak: i64) -> Option<Reward> {
        self.rewards.iter().find(|reward| reward.streak.get() == streak).copied()
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let is_repeat =
            |index: &usize| self.rewards[..*index].iter().any(|it| it.streak == self.rewards[*index].streak);
        match (0..self.rewards.len()).find(is_repeat) {
            Some(index) => Err(Invalid::new(format!("rewards[{index}].streak"), "has a reward already")),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CheckIn {
    /// In the platform's time zone.
    pub day: NaiveDate,
    pub streak: i64,
    pub longest_streak: i64,
    /// The reward, as it was when it was issued. Null if this check-in brought none.
    pub coupon: Option<Coupon>,
    /// Present if the streak has reached a reward that its template refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false, example = "customer_limit_reached")]
    pub refused_because: Option<Refusal>,
}

/// A year and a month, as in `2031-03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, pattern = "^[0-9]{4}-[0-9]{2}$", example = "2031-03")]
pub struct Month(NaiveDate);

impl Month {
    pub fn of(day: NaiveDate) -> Self {
        Self(day.with_day(1).unwrap_or(day))
    }
}

impl TryFrom<String> for Month {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let month = format!("{text}-01").parse().ok().map(Self);
        month.filter(|month| month.to_string() == text).ok_or("must be a year and a month, such as 2031-03")
    }
}

impl fmt::Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}", self.0.year(), self.0.month())
    }
}

impl From<Month> for String {
    fn from(month: Month) -> Self {
        month.to_string()
    }
}

/// The days on which one customer has checked in. Each month is a bitmap, whose lowest bit is its first day.
#[derive(Clone, Debug, Default)]
pub struct Calendar(pub BTreeMap<Month, u32>);

impl Calendar {
    pub fn bitmap(&self, month: Month) -> u32 {
        self.0.get(&month).copied().unwrap_or(0)
    }

    pub fn contains(&self, day: NaiveDate) -> bool {
        self.bitmap(Month::of(day)) >> day.day0() & 1 == 1
    }

    pub fn add(&mut self, day: NaiveDate) {
        *self.0.entry(Month::of(day)).or_default() |= 1 << day.day0();
    }

    /// Oldest first.
    pub fn days(&self) -> impl DoubleEndedIterator<Item = NaiveDate> {
        self.0.keys().flat_map(|month| self.days_in(*month))
    }

    pub fn days_in(&self, month: Month) -> impl DoubleEndedIterator<Item = NaiveDate> {
        (0..31).filter_map(move |index| month.0.with_day0(index)).filter(|day| self.contains(*day))
    }

    /// A streak that reached yesterday is not broken until today is over.
    pub fn streak_on(&self, today: NaiveDate) -> i64 {
        let last = if self.contains(today) { Some(today) } else { today.pred_opt() };
        successors(last, NaiveDate::pred_opt).take_while(|day| self.contains(*day)).count() as i64
    }

    pub fn longest_streak(&self) -> i64 {
        let is_last_of_streak = |day: &NaiveDate| !day.succ_opt().is_some_and(|next| self.contains(next));
        self.days().filter(is_last_of_streak).map(|last| self.streak_on(last)).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(text: &str) -> NaiveDate {
        text.parse().unwrap()
    }

    #[test]
    fn a_streak_crosses_a_leap_day_and_a_new_year_and_ends_at_a_missed_day() {
        let mut calendar = Calendar::default();
        day("2027-12-30").iter_days().take_while(|it| *it <= day("2028-03-01")).for_each(|it| calendar.add(it));
        calendar.add(day("2028-03-03"));

        let streaks = ["2028-01-01", "2028-03-01", "2028-03-02", "2028-03-03", "2028-03-04", "2028-03-05"];
        assert_eq!(streaks.map(|it| calendar.streak_on(day(it))), [3, 63, 63, 1, 1, 0]);
        assert_eq!(calendar.longest_streak(), 63);
        assert_eq!(calendar.bitmap(Month::of(day("2028-03-31"))), 0b101);
        assert_eq!(calendar.days_in(Month::of(day("2028-02-01"))).count(), 29);
    }

    #[test]
    fn a_day_is_the_zones_even_when_it_has_23_or_25_hours() {
        let rewards = CheckInRewards { time_zone: "Europe/Berlin".parse().unwrap(), ..CheckInRewards::default() };
        let day_at = |time: &str| rewards.day_at(time.parse().unwrap());

        assert_eq!(["2026-03-28T23:00:00Z", "2026-03-29T21:59:59Z"].map(day_at), [day("2026-03-29"); 2]);
        assert_eq!(day_at("2026-03-29T22:00:00Z"), day("2026-03-30"));
        assert_eq!(["2026-10-24T22:00:00Z", "2026-10-25T22:59:59Z"].map(day_at), [day("2026-10-25"); 2]);
    }
}
