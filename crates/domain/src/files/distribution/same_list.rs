//! What it means for a distribution that its template has had the same customers before.

use std::cmp::Reverse;

use chrono::{DateTime, TimeDelta, Utc};

use super::DistributionStatus::{Cancelled, Failed, Revoking, Running};
use super::{DistributionRecord, DistributionWarning, FollowUp};
use crate::id::DistributionId;
use crate::offers::coupon::CouponSource;
use crate::offers::template::Template;
use crate::{Refusal, RuleError};

/// Long enough to catch a list that was saved and sent again, and short enough to let a weekly job through.
const REFUSED_FOR: TimeDelta = TimeDelta::hours(24);

/// The template's other real distributions of one set of ids whose coupons are out, or are going to be. The latest
/// to grant comes first.
#[derive(Default)]
pub struct SameList(Vec<DistributionRecord>);

impl SameList {
    pub fn new(mut records: Vec<DistributionRecord>) -> Self {
        records.sort_by_key(|record| Reverse(record.started_at.or(record.send_at)));
        Self(records)
    }

    /// Those that stopped halfway, or ran out, since the list was last sent in full. Sending it again finishes their work.
    pub fn unfinished(&self) -> impl Iterator<Item = &DistributionRecord> {
        self.0.iter().take_while(|earlier| has_stopped(earlier))
    }

    fn continuing(&self, id: DistributionId) -> impl Iterator<Item = DistributionId> {
        self.0.iter().filter(move |later| later.details.continues.contains(&id)).map(|later| later.id)
    }

    pub fn refuses(&self, new: &DistributionRecord, now: DateTime<Utc>) -> bool {
        let grants_at = new.send_at.unwrap_or(now).max(now);
        let is_too_close = |earlier: &DistributionRecord| {
            let is_under_way = matches!(earlier.status, Some(Running | Revoking));
            let granted_at = earlier.started_at.or(earlier.send_at).filter(|_| !is_under_way).unwrap_or(now);
            (now - earlier.created_at).abs() < REFUSED_FOR || (grants_at - granted_at).abs() < REFUSED_FOR
        };
        // The very same file is refused at any age, since a job may count on that to send each file once.
        let mut in_full = self.0.iter().filter(|earlier| !has_stopped(earlier));
        self.unfinished().next().is_none()
            && in_full.any(|earlier| earlier.file_hash == new.file_hash || is_too_close(earlier))
    }

    /// For a dry run, at any age.
    pub fn warning(&self) -> Option<DistributionWarning> {
        let latest = self.0.first()?;
        let day = latest.started_at.or(latest.send_at)?.date_naive();
        let (code, count, message) = if has_stopped(latest) {
            let message = format!(
                "The same customers were sent this coupon on {day} (UTC), but not all of them got it. Only the rest \
                 will get it, unless you repeat the list."
            );
            (DistributionWarning::PARTLY_SENT, self.unfinished().map(|earlier| earlier.granted).sum(), message)
        } else {
            let verb = if latest.started_at.is_some() { "were already sent" } else { "are already due to be sent" };
            let message = format!("The same customers {verb} this coupon on {day} (UTC).");
            (DistributionWarning::ALREADY_SENT, latest.granted, message)
        };
        Some(DistributionWarning { code: code.into(), count, message, distribution_id: Some(latest.id) })
    }
}

fn has_stopped(record: &DistributionRecord) -> bool {
    matches!(record.status, Some(Cancelled | Failed)) || record.can_serve_the_rest()
}

impl DistributionRecord {
    /// Runs or schedules a stored file. Checks the refusals in the order that the API documents.
    pub fn launch(
        &mut self,
        template: &Template,
        same_list: &SameList,
        now: DateTime<Utc>,
    ) -> Result<FollowUp, RuleError> {
        self.check_time(template, now)?;
        // A dry run grants nothing, so it does no harm to run it on a list that was sent before.
        if !self.dry_run && same_list.refuses(self, now) {
            return Err(Refusal::DuplicateDistribution.into());
        }
        // A limit of one skips those customers by itself.
        let allows_second_coupon = template.terms.per_customer_limit != Some(1);
        self.details.continues = same_list.unfinished().filter(|_| allows_second_coupon).map(|it| it.id).collect();
        Ok(self.run_or_schedule(now))
    }

    /// Runs again, for the rows that it could not serve. `None` if it is doing so already.
    pub fn serve_the_rest(
        &mut self,
        template: &Template,
        same_list: &SameList,
        now: DateTime<Utc>,
    ) -> Result<Option<FollowUp>, Refusal> {
        if self.status == Some(Running) && self.details.finishing_from.is_some() {
            return Ok(None);
        } else if !self.can_serve_the_rest() {
            return Err(Refusal::NothingToFinish);
        }
        Self::check_can_issue(template, now)?;
        let further = same_list.continuing(self.id).chain([self.id]).filter(|id| !self.details.continues.contains(id));
        self.details.continues.extend(Vec::from_iter(further));
        (self.status, self.finished_at, self.details.finishing_from) = (Some(Running), None, Some(0));
        Ok(Some(self.await_step(now)))
    }

    fn check_can_issue(template: &Template, now: DateTime<Utc>) -> Result<(), Refusal> {
        // A pause only delays it.
        Template { paused: false, ..template.clone() }.admit_to_wallet(CouponSource::Distribution, now)
    }
}
