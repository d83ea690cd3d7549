use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ShopAccess;
use domain::id::CouponId;
use domain::offers::coupon::{Coupon, MerchantCoupon};
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::csv_export::wants_csv;
use service_kit::http::query::Query;
use store::Database;
use store::orders::coupon_search;

use super::export::Export;
use super::search::Search;

/// Lists coupons, newest first. A shop sees those of its own templates. With `Accept: text/csv` it streams all that match.
#[service_kit::route(
    tag = "support",
    params(Search),
    responses(
        (status = 200, description = "A page, or the file.", content((Page<MerchantCoupon> = "application/json"), (String = "text/csv"))),
    ),
    example(query = "customer_id=bob"),
)]
#[get("/coupons")]
pub async fn list_coupons(
    caller: ShopAccess,
    db: Data<Database>,
    request: HttpRequest,
    search: Query<Search>,
) -> Result<HttpResponse, Problem> {
    if wants_csv(&request) {
        return Export::for_api(&db, &caller).of_coupons(&caller, search.0, "coupons.csv").await;
    }
    let found = find_coupons(&db, &caller, search.0).await?;
    Ok(HttpResponse::Ok().json(coupon_search::for_merchant(&**db, found).await?))
}

pub async fn find_coupons(db: &Database, caller: &ShopAccess, search: Search) -> store::Result<Page<Coupon>> {
    let filter = search.filter(db, caller).await?;
    coupon_search::list(db, caller.scope(), filter, search.cursor.map(CouponId), search.limit).await
}
