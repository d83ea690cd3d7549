//! A distribution's report as a file for a merchant, named so that one can be told from another.

use actix_web::get;
use actix_web::web::{Data, Path};
use auth::ReportAccess;
use domain::id::DistributionId;
use store::Database;

use crate::console::downloads;
use crate::console::frame::{Frame, Html};
use crate::distributions;

#[get("/distributions/{id}/report")]
pub async fn download(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<DistributionId>) -> Html {
    let record = distributions::find_own(&db, &caller, *id).await?;
    let uploaded = frame.zone.local(record.created_at).date_naive();
    let name = downloads::report_name(record.shop_id.as_deref(), uploaded, record.name.as_deref());
    distributions::stream_report(db, record, &name).await
}

#[get("/distributions/{id}/codes.csv")]
pub async fn download_codes(caller: ReportAccess, db: Data<Database>, id: Path<DistributionId>) -> Html {
    let record = distributions::find_own(&db, &caller, *id).await?;
    let name = downloads::file_name(&["codes", record.name.as_deref().unwrap_or("file")]);
    distributions::stream_codes(db, record, &name).await
}
