//! A distribution as it is stored, and the rules by which it changes.

use chrono::{DateTime, TimeDelta, Utc};

use super::DistributionStatus::{self, Cancelled, Completed, Failed, Revoked, Revoking, Running, Scheduled};
use super::{Details, Distribution, ExpectedCounts, Row};
use crate::files::DRY_RUN_KEPT_FOR;
use crate::id::{CouponId, DistributionId, TemplateId};
use crate::offers::template::{Template, TemplateStatus};
use crate::{Invalid, Refusal, RuleError};

/// How long a distribution may make no progress before its job takes its message for lost.
pub const RESEND_AFTER: TimeDelta = TimeDelta::seconds(5);
/// An upload that stores nothing for this long has lost its process, and its job deletes its rows.
const ABANDONED_AFTER: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DistributionRecord {
    pub id: DistributionId,
    pub template_id: TemplateId,
    pub shop_id: Option<String>,
    /// `None` until its whole file is stored. Until then nobody sees it, and nothing is granted.
    pub status: Option<DistributionStatus>,
    pub name: Option<String>,
    /// Of the file, and of the rows that were read from it.
    pub file_hash: Vec<u8>,
    /// Of the set of its ids. `None` if it has none, or version 0.1.0 read the file.
    pub list_hash: Option<Vec<u8>>,
    pub details: Details,
    pub dry_run: bool,
    /// Whether it was a dry run before it was started for real.
    pub was_dry_run: bool,
    pub rows: i64,
    pub granted: i64,
    pub skipped: i64,
    pub rejected: i64,
    pub unserved: i64,
    pub next_chunk: i32,
    /// With every coupon that was held at the time, whatever has become of it.
    pub revoked: i64,
    pub kept: i64,
    /// The last of the template's coupons that the revocation has looked at.
    pub revoked_up_to: Option<CouponId>,
    pub failure: Option<String>,
    /// When its job should look at it; `None` once there is nothing left to do.
    pub due_at: Option<DateTime<Utc>>,
    pub trace_parent: Option<String>,
    pub send_at: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

/// What must be committed together with a change to a distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the change is still to be saved"]
pub enum FollowUp {
    Nothing,
    /// The message that takes it one step further.
    QueueStep,
    /// The event that tells of its final status.
    AnnounceEnd,
}

impl DistributionRecord {
    /// An upload that has no rows yet, and no name or options.
    pub fn uploading(id: DistributionId, template: &Template, now: DateTime<Utc>) -> Self {
        Self {
            id,
            template_id: template.id,
            shop_id: template.terms.shop_id.clone(),
            status: None,
            name: None,
            file_hash: Vec::new(),
            list_hash: None,
            details: Details::default(),
            dry_run: false,
            was_dry_run: false,
            rows: 0,
            granted: 0,
            skipped: 0,
            rejected: 0,
            unserved: 0,
            next_chunk: 0,
            revoked: 0,
            kept: 0,
            revoked_up_to: None,
            failure: None,
            due_at: Some(now + ABANDONED_AFTER),
            trace_parent: None,
            send_at: None,
            started_at: None,
            finished_at: None,
            version: 0,
            created_at: now,
        }
    }

    /// False once its job may have begun to delete the upload's rows.
    pub fn is_still_uploading(&self, now: DateTime<Utc>) -> bool {
        self.status.is_none() && self.due_at > Some(now)
    }

    /// Whether it is a dry run that still has its rows.
    pub fn is_startable(&self, now: DateTime<Utc>) -> bool {
        let is_kept = self.status == Some(Completed) && self.due_at > Some(now);
        self.dry_run && (self.status == Some(Running) || is_kept)
    }

    /// Whether a request to start it at this time only repeats one that has had its effect.
    pub fn is_started_already(&self, send_at: Option<DateTime<Utc>>) -> bool {
        let is_same_time = send_at.is_none() || send_at == self.send_at;
        self.was_dry_run && is_same_time && matches!(self.status, Some(Scheduled | Running | Completed))
    }

    pub fn rows_served(&self) -> i64 {
        self.granted + self.skipped + self.rejected
    }

    pub fn add_uploaded_rows(&mut self, count: usize, now: DateTime<Utc>) -> FollowUp {
        self.rows += count as i64;
        self.due_at = Some(now + ABANDONED_AFTER);
        FollowUp::Nothing
    }

    /// Turns a dry run into a real one that is yet to be [launched](Self::launch).
    pub fn end_dry_run(&mut self, send_at: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Result<(), Refusal> {
        if !self.is_startable(now) {
            return Err(Refusal::NotStartable);
        }
        let counts = ExpectedCounts { granted: self.granted, skipped: self.skipped, rejected: self.rejected };
        self.details.expected = (self.status == Some(Completed)).then_some(counts);
        (self.dry_run, self.was_dry_run) = (false, true);
        (self.granted, self.skipped, self.rejected, self.unserved, self.next_chunk) = (0, 0, 0, 0, 0);
        (self.started_at, self.finished_at) = (None, None);
        self.send_at = send_at.or(self.send_at);
        Ok(())
    }

    /// With no time, it runs now.
    pub fn reschedule(
        &mut self,
        template: &Template,
        send_at: Option<DateTime<Utc>>,
        now: DateTime<Utc>,
    ) -> Result<FollowUp, RuleError> {
        if self.status != Some(Scheduled) {
            return Err(Refusal::NotScheduled.into());
        }
        self.send_at = send_at;
        self.check_time(template, now)?;
        Ok(self.run_or_schedule(now))
    }

    pub(super) fn check_time(&self, template: &Template, now: DateTime<Utc>) -> Result<(), RuleError> {
        if template.draft.is_some() {
            return Err(Refusal::NotPublished.into());
        } else if template.status_at(now) == TemplateStatus::Ended {
            return Err(Refusal::TemplateEnded.into());
        }
        if self.send_at >= Some(template.terms.ends_at) {
            return Err(Invalid::new("send_at", "is not before the template's end").into());
        }
        Ok(())
    }

    pub(super) fn run_or_schedule(&mut self, now: DateTime<Utc>) -> FollowUp {
        if self.dry_run || self.send_at <= Some(now) {
            return self.run(now);
        }
        (self.status, self.due_at) = (Some(Scheduled), self.send_at);
        FollowUp::Nothing
    }

    pub fn run(&mut self, now: DateTime<Utc>) -> FollowUp {
        (self.status, self.started_at) = (Some(Running), Some(now));
        self.await_step(now)
    }

    /// Counts the next chunk's rows, of which those that were not granted have their reason.
    pub fn count_served(&mut self, chunk: &[Row], now: DateTime<Utc>) -> FollowUp {
        chunk.iter().for_each(|row| self.count(row));
        self.next_chunk += 1;
        if self.rows_served() >= self.rows { self.finish(Completed, now) } else { self.await_step(now) }
    }

    fn count(&mut self, row: &Row) {
        match row.reason {
            None => self.granted += 1,
            Some(reason) if reason.is_skip() => self.skipped += 1,
            Some(reason) => {
                self.rejected += 1;
                self.unserved += i64::from(reason.is_unserved());
            }
        }
    }

    pub fn can_serve_the_rest(&self) -> bool {
        !self.dry_run && self.status == Some(Completed) && self.unserved > 0
    }

    /// Counts the unserved rows of a part of its report, which have been tried again. With no part, there was none left.
    pub fn count_served_again(&mut self, part: Option<(i32, &[Row])>, now: DateTime<Utc>) -> FollowUp {
        self.details.finishing_from = part.map(|(number, _)| number + 1);
        let Some((_, rows)) = part else { return self.finish(Completed, now) };
        (self.rejected, self.unserved) = (self.rejected - rows.len() as i64, self.unserved - rows.len() as i64);
        rows.iter().for_each(|row| self.count(row));
        self.await_step(now)
    }

    /// `None` if there is nothing to cancel. `duplicates_left` counts the repeats among the rows not yet served.
    pub fn cancel(&mut self, duplicates_left: i64, now: DateTime<Utc>) -> Option<FollowUp> {
        matches!(self.status, Some(Scheduled | Running)).then(|| {
            self.count_unserved(duplicates_left);
            self.finish(Cancelled, now)
        })
    }

    /// `None` if its revocation has begun already.
    pub fn revoke(&mut self, duplicates_left: i64, now: DateTime<Utc>) -> Option<FollowUp> {
        self.count_unserved(duplicates_left);
        match self.status {
            Some(Revoking | Revoked) => None,
            // One that granted nothing may still have kept another's coupons for the customers that it passed over.
            _ if self.dry_run || self.next_chunk == 0 => Some(self.finish(Revoked, now)),
            _ => {
                self.stop_as(Revoking, now);
                Some(self.await_step(now))
            }
        }
    }

    /// Counts a step of the revocation, which looked at the template's coupons as far as `up_to`.
    pub fn count_revoked(
        &mut self,
        count: usize,
        up_to: Option<CouponId>,
        is_last: bool,
        now: DateTime<Utc>,
    ) -> FollowUp {
        self.revoked += count as i64;
        self.revoked_up_to = up_to;
        if is_last { self.finish(Revoked, now) } else { self.await_step(now) }
    }

    pub fn fail(&mut self, failure: String, duplicates_left: i64, now: DateTime<Utc>) -> FollowUp {
        self.count_unserved(duplicates_left);
        self.failure = Some(failure);
        self.finish(Failed, now)
    }

    pub fn await_step(&mut self, now: DateTime<Utc>) -> FollowUp {
        self.due_at = Some(now + RESEND_AFTER);
        FollowUp::QueueStep
    }

    fn finish(&mut self, status: DistributionStatus, now: DateTime<Utc>) -> FollowUp {
        self.stop_as(status, now);
        // A dry run that completed earlier keeps the time at which its rows and its report are deleted.
        let deleted_at = self.due_at.filter(|due_at| status != Completed && *due_at > now + RESEND_AFTER);
        self.due_at = self.dry_run.then(|| deleted_at.unwrap_or(now + DRY_RUN_KEPT_FOR));
        FollowUp::AnnounceEnd
    }

    /// Counts the rows that will never be served. Their chunks stay on as their report.
    fn count_unserved(&mut self, duplicates: i64) {
        self.skipped += duplicates.min(self.rows - self.rows_served());
        self.rejected += self.rows - self.rows_served();
    }

    fn stop_as(&mut self, status: DistributionStatus, now: DateTime<Utc>) {
        self.finished_at.get_or_insert(now);
        self.status = Some(status);
    }

    /// What callers see, as far as the record itself tells. `None` until its whole file is stored.
    pub fn at(&self, now: DateTime<Utc>) -> Option<Distribution> {
        let is_measured = matches!(self.status, Some(Running | Completed));
        let elapsed = self.started_at.filter(|_| is_measured).map(|start| self.finished_at.unwrap_or(now) - start);
        Some(Distribution {
            id: self.id,
            template_id: self.template_id,
            name: self.name.clone(),
            status: self.status?,
            dry_run: self.dry_run,
            with_code: self.details.with_code,
            rows: self.rows,
            granted: self.granted,
            skipped: self.skipped,
            rejected: self.rejected,
            unserved: self.unserved,
            revoked: self.revoked,
            still_held: 0,
            kept: self.kept,
            expected: self.details.expected,
            reading: self.details.reading.clone(),
            warnings: self.details.warnings.clone(),
            rows_per_second: elapsed.map(|elapsed| self.rows_served() * 1000 / elapsed.num_milliseconds().max(1)),
            failure: self.failure.clone(),
            send_at: self.send_at,
            started_at: self.started_at,
            finished_at: self.finished_at,
            version: self.version,
            created_at: self.created_at,
        })
    }
}
