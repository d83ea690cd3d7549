//! Granting a file of customers: upload it as a dry run, look at the counts, then start it.

mod act;
mod detail;
mod list;
mod report;
mod upload;

use actix_web::web::ServiceConfig;
use domain::distribution::{Distribution, DistributionStatus};
use domain::template::{Template, TemplateStatus};

pub fn routes(config: &mut ServiceConfig) {
    config.service((list::show, upload::show, upload::receive, detail::show, act::act, report::download));
}

/// The status, or the stage of a dry run. One that granted nothing is only `finished`, which does not look like a success.
fn stage(distribution: &Distribution) -> &str {
    match distribution.status {
        DistributionStatus::Running if distribution.dry_run => "checking",
        DistributionStatus::Completed if distribution.dry_run => "checked",
        DistributionStatus::Completed if distribution.granted == 0 => "finished",
        _ => distribution.status.as_ref(),
    }
}

/// Whether the template has ended, or will have by the distribution's time.
fn ends_before_sending(template: &Template, distribution: &Distribution) -> bool {
    template.status_at(distribution.send_at.unwrap_or_default().max(store::now())) == TemplateStatus::Ended
}
