//! Granting a file of customers: upload it as a dry run, look at the counts, then start it.

mod detail;
mod list;
mod upload;

use actix_web::web::{self, ServiceConfig};
use domain::distribution::{Distribution, DistributionStatus};

pub fn routes(config: &mut ServiceConfig) {
    config
        .service((list::show, upload::show, upload::receive, detail::show, detail::act))
        .route("/distributions/{id}/report", web::get().to(crate::distributions::stream_report));
}

/// The status, or the stage of a dry run.
fn stage(distribution: &Distribution) -> &str {
    match distribution.status {
        DistributionStatus::Running if distribution.dry_run => "checking",
        DistributionStatus::Completed if distribution.dry_run => "checked",
        _ => distribution.status.as_ref(),
    }
}
