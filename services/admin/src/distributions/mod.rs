//! Distributions: uploading a file of customers, and following what becomes of it.

mod control;
mod launch;
mod read;
mod report;
mod spool;
mod store_rows;
mod upload;

use auth::ShopAccess;
pub use control::{Command, StartQuery, control};
pub use read::{DistributionQuery, list};
pub use report::{export_report, first_reported};
use sea_orm::EntityTrait;
use service_kit::http::openapi::Routes;
use store::tables::distribution::{Entity, Model};
use store::{Database, Error};
pub use upload::{UploadQuery, UploadSlots, upload};
use uuid::Uuid;

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_distribution)
        .service(read::list_distributions)
        .service(read::get_distribution)
        .service(report::get_report)
        .service(control::start_distribution)
        .service(control::cancel_distribution)
        .service(control::revoke_distribution);
}

pub async fn find_own(db: &Database, caller: &ShopAccess, id: Uuid) -> store::Result<Model> {
    let row = Entity::find_by_id(id).one(db).await?.ok_or(Error::NotFound("distribution"))?;
    caller.check_owner("distribution", row.shop_id.as_deref())?;
    // A file that is still being stored is nobody's to see.
    if row.status.is_some() { Ok(row) } else { Err(Error::NotFound("distribution")) }
}
