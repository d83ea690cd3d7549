//! A customer's coupons, with their terms.

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use auth::CustomerAccess;
use catalog::Catalog;
use domain::coupon::{Coupon, CouponStatus};
use domain::template::Terms;
use sea_orm::{ColumnTrait, QueryFilter};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::coupon::Column;
use store::{Database, coupons, sql};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::rate_limit::RateLimits;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct WalletQuery {
    status: Option<CouponStatus>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
struct WalletCoupon<'a> {
    #[serde(flatten)]
    coupon: Coupon,
    terms: &'a Terms,
}

/// Lists a customer's coupons, newest first. A coupon outlives its template's end, and keeps its terms.
#[utoipa::path(tag = "coupons", params(("id" = String, Path, description = "The customer."), WalletQuery), responses(
    (status = 200, description = "A page.", body = Page<WalletCoupon>),
))]
#[get("/customers/{id}/coupons")]
pub async fn list_wallet(
    caller: CustomerAccess,
    db: Data<Database>,
    catalog: Data<Catalog>,
    limits: Data<RateLimits>,
    query: Query<WalletQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let (query, now) = (query.0, store::now());
    let select = coupons::select(query.status, now).filter(Column::CustomerId.eq(caller.customer_id.as_str()));
    let rows = sql::newest_first(&**db, select, Column::Id, query.cursor, query.limit).await?;
    let templates = catalog.templates_of(rows.data.iter().map(|row| row.template_id)).await?;
    let page = rows.try_map(|row| {
        let terms =
            &templates.find(row.template_id).ok_or_else(|| Problem::internal("a coupon has no template"))?.terms;
        Ok::<_, Problem>(WalletCoupon { terms, coupon: coupons::from_row(row, now)? })
    })?;
    Ok(HttpResponse::Ok().json(page))
}
