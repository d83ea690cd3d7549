//! Times as a person's own clock shows them.

use chrono::{DateTime, MappedLocalTime, NaiveDate, NaiveDateTime, TimeZone, Utc};
use chrono_tz::{GapInfo, TZ_VARIANTS, Tz};
use domain::input::Time;

/// What a `datetime-local` field sends and takes.
const FIELD_FORMAT: &str = "%Y-%m-%dT%H:%M";

pub fn show(time: DateTime<Utc>, zone: Tz) -> String {
    time.with_timezone(&zone).format("%-d\u{a0}%b\u{a0}%Y, %H:%M\u{a0}%Z").to_string()
}

pub fn for_field(time: DateTime<Utc>, zone: Tz) -> String {
    time.with_timezone(&zone).format(FIELD_FORMAT).to_string()
}

pub fn zone_names() -> impl Iterator<Item = &'static str> {
    TZ_VARIANTS.iter().map(|zone| zone.name())
}

pub fn read_zone(text: &str) -> Result<Tz, &'static str> {
    text.parse().map_err(|_| "Choose a time zone from the list.")
}

pub fn read(text: &str, zone: Tz) -> Result<Time, String> {
    let local = NaiveDateTime::parse_from_str(text, FIELD_FORMAT).map_err(|_| "Give both a date and a time.")?;
    match zone.from_local_datetime(&local) {
        MappedLocalTime::Single(time) => Ok(time.to_utc().try_into()?),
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
pub fn start_of(date: NaiveDate, zone: Tz) -> Result<Time, &'static str> {
    let midnight = NaiveDateTime::from(date);
    let start = zone.from_local_datetime(&midnight).earliest().or_else(|| GapInfo::new(&midnight, &zone)?.end);
    start.ok_or("Give another date.")?.to_utc().try_into()
}

#[cfg(test)]
mod tests {
    use chrono_tz::America::Santiago;
    use chrono_tz::Europe::Berlin;

    use super::*;

    #[test]
    fn a_local_time_takes_the_offset_of_its_own_day() {
        let in_utc = |text| read(text, Berlin).map(|time| time.get().to_rfc3339());
        assert_eq!(in_utc("2031-03-01T00:00").unwrap(), "2031-02-28T23:00:00+00:00");
        assert_eq!(in_utc("2031-04-01T00:00").unwrap(), "2031-03-31T22:00:00+00:00");
        assert!(in_utc("2031-03-30T02:30").unwrap_err().contains("skip"));
        assert!(in_utc("2031-10-26T02:30").unwrap_err().contains("twice"));
    }

    #[test]
    fn a_day_with_no_midnight_starts_when_its_clocks_do() {
        let start = start_of(read_date("2024-09-08").unwrap(), Santiago).unwrap();
        assert_eq!(start.get().to_rfc3339(), "2024-09-08T04:00:00+00:00");
    }
}
