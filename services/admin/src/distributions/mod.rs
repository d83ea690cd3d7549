//! Distributions: uploading a file of customers, and following what becomes of it.

mod control;
mod launch;
mod read;
mod report;
mod store_rows;
mod upload;

use auth::ShopAccess;
pub use control::{Command, RescheduleQuery, StartQuery, control};
use domain::distribution::DistributionRecord;
use domain::id::DistributionId;
pub use read::{DistributionQuery, list};
pub use report::{ReportedRow, first_reported, stream_report};
use service_kit::http::openapi::Routes;
use store::Database;
pub use upload::{UploadQuery, upload};

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_distribution)
        .service(read::list_distributions)
        .service(read::get_distribution)
        .service(report::get_report)
        .service(control::start_distribution)
        .service(control::reschedule_distribution)
        .service(control::cancel_distribution)
        .service(control::revoke_distribution);
}

pub async fn find_own(db: &Database, caller: &ShopAccess, id: DistributionId) -> store::Result<DistributionRecord> {
    store::distributions::find_own(db, caller.scope(), id).await
}

fn audit_action<'a>(name: &'a str, record: &'a DistributionRecord) -> Action<'a> {
    Action::on_distribution(name, record.id, record.template_id, record.shop_id.as_deref())
}
