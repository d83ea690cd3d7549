//! What the cells beside an imported code say of it. A value that could mean two things rejects its row.

use chrono::{DateTime, Days, NaiveDate, NaiveDateTime, NaiveTime, Utc};

use crate::files::code_import::{CodeRow, CodeRowReason};
use crate::input::{PositiveCount, Time};
use crate::time_zone::TimeZone;

pub const UNLIMITED: &str = "unlimited";

/// Each is `None` if it is empty, or the file has no such column.
#[derive(Default)]
pub struct CodeCells {
    pub customer_id: Option<String>,
    pub max_uses: Option<String>,
    pub uses: Option<String>,
    pub status: Option<String>,
    pub expires_at: Option<String>,
    pub used_by: Option<String>,
    /// In an export of version 0.2.0, only this says that a code with no `max_uses` is unlimited.
    pub kind: Option<String>,
}

#[derive(PartialEq)]
enum Status {
    Enabled,
    Used,
    Expired,
    Disabled,
}

impl CodeCells {
    /// `zone` is that of the times that name none.
    pub fn describe(self, row: CodeRow, zone: TimeZone, now: DateTime<Utc>) -> Result<CodeRow, CodeRowReason> {
        let mut cap = match self.max_uses {
            Some(text) => read_cap(&text).ok_or(CodeRowReason::InvalidMaxUses)?,
            None => (self.kind.as_deref() != Some("shared")).then_some(1),
        };
        let status =
            self.status.map_or(Some(Status::Enabled), |text| read_status(&text)).ok_or(CodeRowReason::InvalidStatus)?;
        let (uses, is_used_up) = match self.uses.as_deref().map(|text| (read_count(text), read_truth(text))) {
            Some((Some(uses), _)) => (uses, false),
            Some((None, Some(is_used))) => (0, is_used),
            Some((None, None)) => return Err(CodeRowReason::InvalidUses),
            None => (0, false),
        };
        let uses = if is_used_up || status == Status::Used {
            *cap.get_or_insert(uses.max(1))
        } else {
            uses.max(self.used_by.is_some().into()).min(cap.unwrap_or(i64::MAX))
        };
        let mut expires_at = match self.expires_at.filter(|text| !is_never(text)) {
            Some(text) => Some(read_end(&text, zone).ok_or(CodeRowReason::InvalidExpiresAt)?),
            None => None,
        };
        if status == Status::Expired {
            expires_at = Some(expires_at.map_or(now, |end| end.min(now)));
        }
        Ok(CodeRow {
            customer_id: self.customer_id,
            max_uses: cap.filter(|cap| *cap > 1),
            is_unlimited: cap.is_none(),
            uses,
            used_by: self.used_by.filter(|_| cap == Some(1)),
            is_disabled: status == Status::Disabled,
            expires_at,
            ..row
        })
    }
}

fn read_count(text: &str) -> Option<i64> {
    let whole = text.split_once('.').filter(|(_, zeros)| matches!(*zeros, "0" | "00")).map_or(text, |(whole, _)| whole);
    whole.parse().ok().filter(|count| *count == 0 || PositiveCount::RANGE.contains(count))
}

/// Other systems write 0 both for no limit and for no use left.
fn read_cap(text: &str) -> Option<Option<i64>> {
    match &*text.to_lowercase() {
        UNLIMITED | "no limit" | "∞" => Some(None),
        text => read_count(text).filter(|cap| *cap > 0).map(Some),
    }
}

fn read_truth(text: &str) -> Option<bool> {
    match &*text.to_lowercase() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn read_status(text: &str) -> Option<Status> {
    Some(match &*text.to_lowercase() {
        "enabled" | "active" | "available" | "unused" | "valid" | "publish" | "published" => Status::Enabled,
        "used" | "used up" | "redeemed" | "spent" => Status::Used,
        "expired" => Status::Expired,
        "disabled" | "inactive" | "deactivated" | "cancelled" | "canceled" | "revoked" | "deleted" | "draft" => {
            Status::Disabled
        }
        text if read_truth(text)? => Status::Enabled,
        _ => Status::Disabled,
    })
}

fn is_never(text: &str) -> bool {
    text.eq_ignore_ascii_case("never")
}

/// A day counts until its end. `01/02/2031` is in January or in February, and so is not read.
fn read_end(text: &str, zone: TimeZone) -> Option<DateTime<Utc>> {
    const WITH_OFFSET: [&str; 2] = ["%+", "%Y-%m-%d %H:%M:%S%.f %#z"];
    const DAYS: [&str; 3] = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y"];
    let with_offset =
        || WITH_OFFSET.iter().find_map(|form| DateTime::parse_from_str(text, form).ok()).map(|it| it.to_utc());
    let local = |form: &&str| {
        let (day, time) = NaiveDate::parse_and_remainder(text, form).ok()?;
        let Some(time) = time.strip_prefix([' ', 'T']) else {
            return day.checked_add_days(Days::new(1)).filter(|_| time.is_empty()).map(NaiveDateTime::from);
        };
        Some(day.and_time(time.parse::<NaiveTime>().ok()?))
    };
    let unix =
        || text.parse().ok().filter(|_| text.len() == 10).and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    let end =
        with_offset().or_else(|| DAYS.iter().find_map(local).map(|it| zone.first_time_showing(it))).or_else(unix)?;
    // A year of two digits is none of these forms.
    (end >= DateTime::UNIX_EPOCH).then_some(end.min(Time::LATEST))
}
