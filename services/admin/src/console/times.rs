//! Times as a person's own clock shows them.

use chrono::{DateTime, MappedLocalTime, NaiveDate, NaiveDateTime, Utc};
use domain::input::Time;
use domain::time_zone::TimeZone;

/// What a `datetime-local` field sends and takes.
const FIELD_FORMAT: &str = "%Y-%m-%dT%H:%M";

pub fn show(time: DateTime<Utc>, zone: TimeZone) -> String {
    format!("{}\u{a0}{}", zone.local(time).format("%-d\u{a0}%b\u{a0}%Y, %H:%M"), zone.abbreviation(time))
}

pub fn show_date(date: &NaiveDate) -> String {
    date.format("%-d %b %Y").to_string()
}

pub fn for_field(time: DateTime<Utc>, zone: TimeZone) -> String {
    zone.local(time).format(FIELD_FORMAT).to_string()
}

pub fn zone_names() -> impl Iterator<Item = &'static str> {
    TimeZone::names()
}

pub fn read_zone(text: &str) -> Result<TimeZone, &'static str> {
    text.parse().map_err(|_| "Choose a time zone from the list.")
}

pub fn read(text: &str, zone: TimeZone) -> Result<Time, String> {
    let local = NaiveDateTime::parse_from_str(text, FIELD_FORMAT).map_err(|_| "Give both a date and a time.")?;
    match zone.times_showing(local) {
        MappedLocalTime::Single(time) => Ok(time.try_into()?),
        MappedLocalTime::Ambiguous(..) => {
            Err(format!("Clocks in {zone} show this time twice that day; choose another."))
        }
        MappedLocalTime::None => Err(format!("Clocks in {zone} skip this time that day; choose another.")),
    }
}

pub fn read_date(text: &str) -> Result<NaiveDate, &'static str> {
    text.parse().map_err(|_| "Give a date.")
}

/// In some zones midnight is skipped or repeated, and the day still starts once.
pub fn start_of(date: NaiveDate, zone: TimeZone) -> Result<Time, &'static str> {
    zone.first_time_showing(date.into()).try_into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_time_takes_the_offset_of_its_own_day() {
        let in_utc = |text| read(text, read_zone("Europe/Berlin").unwrap()).map(|time| time.get().to_rfc3339());
        assert_eq!(in_utc("2031-03-01T00:00").unwrap(), "2031-02-28T23:00:00+00:00");
        assert_eq!(in_utc("2031-04-01T00:00").unwrap(), "2031-03-31T22:00:00+00:00");
        assert!(in_utc("2031-03-30T02:30").unwrap_err().contains("skip"));
        assert!(in_utc("2031-10-26T02:30").unwrap_err().contains("twice"));
    }

    #[test]
    fn vancouver_stays_on_summer_time() {
        let time = read("2027-01-15T09:00", read_zone("America/Vancouver").unwrap()).unwrap();
        assert_eq!(time.get().to_rfc3339(), "2027-01-15T16:00:00+00:00");
    }

    #[test]
    fn a_day_with_no_midnight_starts_when_its_clocks_do() {
        let start = start_of(read_date("2024-09-08").unwrap(), read_zone("America/Santiago").unwrap()).unwrap();
        assert_eq!(start.get().to_rfc3339(), "2024-09-08T04:00:00+00:00");
    }
}
