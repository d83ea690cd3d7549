//! How far a distribution has come, and whether it can still grant anything.

use chrono::{DateTime, Utc};
use domain::files::distribution::{Distribution, DistributionStatus};
use domain::offers::template::{Template, TemplateStatus};

/// The status, or the stage of a dry run. One that granted nothing is only `finished`, which does not look like a success.
pub fn stage(distribution: &Distribution) -> &str {
    match distribution.status {
        DistributionStatus::Running if distribution.dry_run => "checking",
        DistributionStatus::Completed if distribution.dry_run => "checked",
        DistributionStatus::Completed if distribution.granted == 0 => "finished",
        _ => distribution.status.as_ref(),
    }
}

/// Whether the template has ended, or will have by the distribution's time.
pub fn ends_before_sending(template: &Template, distribution: &Distribution, now: DateTime<Utc>) -> bool {
    template.status_at(distribution.send_at.unwrap_or_default().max(now)) == TemplateStatus::Ended
}
