//! A distribution's report as a file for a merchant, named so that one can be told from another.

use actix_web::get;
use actix_web::web::{Data, Path};
use auth::ShopAccess;
use domain::id::DistributionId;
use store::Database;

use crate::console::downloads;
use crate::console::frame::{Frame, Html};
use crate::distributions;

#[get("/distributions/{id}/report")]
pub async fn download(caller: ShopAccess, frame: Frame, db: Data<Database>, id: Path<DistributionId>) -> Html {
    let record = distributions::find_own(&db, &caller, *id).await?;
    let date = record.created_at.with_timezone(&frame.zone).date_naive().to_string();
    let list = record.name.as_deref().map_or("list", |name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let name = downloads::file_name(&["report", record.shop_id.as_deref().unwrap_or("platform"), &date, list]);
    distributions::stream_report(db, record, &name).await
}
