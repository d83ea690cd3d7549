//! Distributions: uploading a file of customers, and following what becomes of it.

mod control;
mod launch;
mod read;
mod spool;
mod store_rows;
mod upload;

use auth::ShopAccess;
use sea_orm::EntityTrait;
use service_kit::http::openapi::Routes;
use store::tables::distribution::{Entity, Model};
use store::{Database, Error};
pub use upload::UploadSlots;
use uuid::Uuid;

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_distribution)
        .service(read::list_distributions)
        .service(read::get_distribution)
        .service(read::get_report)
        .service(control::start_distribution)
        .service(control::cancel_distribution)
        .service(control::revoke_distribution);
}

async fn find_own(db: &Database, caller: &ShopAccess, id: Uuid) -> store::Result<Model> {
    let row = Entity::find_by_id(id).one(db).await?.ok_or(Error::NotFound("distribution"))?;
    caller.check_owner("distribution", row.shop_id.as_deref())?;
    // A file that is still being stored is nobody's to see.
    if row.status.is_some() { Ok(row) } else { Err(Error::NotFound("distribution")) }
}
