//! The codes of a distribution's coupons, for a mail merge.

use actix_web::web::{Data, Path};
use actix_web::{HttpResponse, get};
use auth::ReportAccess;
use domain::files::distribution::DistributionRecord;
use domain::id::DistributionId;
use domain::offers::coupon::CouponRecord;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, time_cell};
use store::files::distributions::coupons;
use store::{Database, Reader};

use super::read::find_own;

/// Streams each coupon that has been granted so far, as `customer_id,code,status,expires_at`.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The file.", body = String, content_type = "text/csv")),
    refusals(distribution_not_found),
    example(id = "$DISTRIBUTION"),
)]
#[get("/distributions/{id}/codes")]
pub async fn get_distribution_codes(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
) -> Result<HttpResponse, Problem> {
    let record = find_own(&db, &caller, *id).await?;
    stream_codes(db, record, &format!("codes-{id}.csv")).await
}

pub async fn stream_codes(
    db: Data<Database>,
    record: DistributionRecord,
    file_name: &str,
) -> Result<HttpResponse, Problem> {
    let pages = async move |after| {
        let (issued, last) = coupons::issued_with_codes(&**db, &record, after).await?;
        let line = |coupon: CouponRecord| {
            let coupon = coupon.at(db.now());
            let status = coupon.status.as_ref().to_owned();
            [
                text_cell(&coupon.customer_id),
                text_cell(&coupon.code.unwrap_or_default()),
                status,
                time_cell(coupon.expires_at),
            ]
        };
        Ok((issued.into_iter().map(line).collect(), last.map(Some)))
    };
    stream_csv(file_name, ["customer_id", "code", "status", "expires_at"], None, pages).await
}
