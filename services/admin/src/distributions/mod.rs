//! Distributions: uploading a file of customers, and following what becomes of it.

mod read;
mod spool;
mod store_rows;
mod upload;

use auth::ShopAccess;
use domain::distribution::Distribution;
use sea_orm::EntityTrait;
use service_kit::http::openapi::Routes;
use store::tables::distribution::Entity;
use store::{Database, Error};
pub use upload::UploadSlots;
use uuid::Uuid;

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_distribution)
        .service(read::list_distributions)
        .service(read::get_distribution)
        .service(read::get_report);
}

async fn find_own(db: &Database, caller: &ShopAccess, id: Uuid) -> store::Result<Distribution> {
    let row = Entity::find_by_id(id).one(db).await?.ok_or(Error::NotFound("distribution"))?;
    caller.check_owner("distribution", row.shop_id.as_deref())?;
    store::distributions::from_row(&row)
}
