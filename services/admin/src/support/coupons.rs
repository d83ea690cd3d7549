use actix_web::get;
use actix_web::web::{Data, Json};
use auth::ShopAccess;
use domain::id::CouponId;
use domain::offers::coupon::Coupon;
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::orders::coupon_search;

use super::search::Search;

/// Lists coupons, newest first. A shop sees those of its own templates.
#[service_kit::route(
    tag = "support",
    params(Search),
    responses((status = 200, description = "A page.", body = Page<Coupon>)),
    example(query = "customer_id=bob"),
)]
#[get("/coupons")]
pub async fn list_coupons(
    caller: ShopAccess,
    db: Data<Database>,
    search: Query<Search>,
) -> Result<Json<Page<Coupon>>, Problem> {
    Ok(Json(find_coupons(&db, &caller, search.0).await?))
}

pub async fn find_coupons(db: &Database, caller: &ShopAccess, search: Search) -> store::Result<Page<Coupon>> {
    let filter = search.filter(db, caller).await?;
    coupon_search::list(db, caller.scope(), filter, search.cursor.map(CouponId), search.limit).await
}
