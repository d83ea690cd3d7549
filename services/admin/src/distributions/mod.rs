//! Distributions: uploading a file of customers, and following what becomes of it.

mod codes;
mod control;
mod launch;
pub mod pages;
mod read;
mod report;
mod store_rows;
mod upload;

pub use codes::stream_codes;
pub use control::{Command, RescheduleQuery, StartQuery, control};
pub use read::{DistributionQuery, find_own, list, templates_of, view};
pub use report::{ReportedRow, first_reported, stream_report};
use service_kit::http::openapi::Routes;
pub use upload::{UploadQuery, upload};

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_distribution)
        .service(read::list_distributions)
        .service(read::get_distribution)
        .service(report::get_report)
        .service(codes::get_distribution_codes)
        .service(control::start_distribution)
        .service(control::reschedule_distribution)
        .service(control::finish_distribution)
        .service(control::cancel_distribution)
        .service(control::revoke_distribution);
}
