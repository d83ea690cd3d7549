//! A customer's coupons, with their terms.

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use auth::{RateLimits, WalletAccess};
use catalog::Catalog;
use domain::Refusal;
use domain::id::CouponId;
use domain::offers::coupon::{Coupon, CouponStatus};
use domain::offers::terms::Terms;
use domain::offers::wording::for_customers::Wording;
use domain::page::{Limit, Page};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::identity::former_ids::Accounts;
use store::offers::coupons;
use utoipa::{IntoParams, ToSchema};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct WalletQuery {
    status: Option<CouponStatus>,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<CouponId>,
}

#[derive(Serialize, ToSchema)]
struct WalletCoupon<'a> {
    #[serde(flatten)]
    coupon: Coupon,
    terms: &'a Terms,
    #[schema(value_type = Wording)]
    wording: &'a RawValue,
    /// Present if the coupon is available, and checkout would refuse it just now whatever the cart.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false, example = "template_paused")]
    unusable_because: Option<Refusal>,
    /// Present, and true, if so little is left of its template's budget that only a small order may get the discount.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    is_budget_low: bool,
}

/// Lists a customer's coupons, newest first. A coupon outlives its template's end, and keeps its terms.
#[service_kit::route(
    tag = "coupons",
    params(("id" = String, Path, description = "The customer."), WalletQuery),
    responses((status = 200, description = "A page.", body = Page<WalletCoupon>)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/coupons")]
pub async fn list_wallet(
    caller: WalletAccess,
    db: Data<Database>,
    catalog: Data<Catalog>,
    limits: Data<RateLimits>,
    query: Query<WalletQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let WalletQuery { status, limit, cursor } = query.0;
    let wallet_of = async |id: &str| coupons::wallet(&**db, caller.scope(), id, status, cursor, limit).await;
    let (given, mut coupons) = (caller.customer_id.as_str(), wallet_of(caller.customer_id.as_str()).await?);
    // A former id has no coupon of its own.
    if coupons.data.is_empty()
        && let Some(account) = Accounts::read(&**db, [given]).await?.get(given)
    {
        coupons = wallet_of(account).await?;
    }
    let templates = catalog.templates_of(coupons.data.iter().map(|coupon| coupon.template_id)).await?;
    let page = coupons.try_map(|coupon| {
        let template =
            templates.find_entry(coupon.template_id).ok_or_else(|| Problem::internal("a coupon has no template"))?;
        let is_available = coupon.status == CouponStatus::Available;
        Ok::<_, Problem>(WalletCoupon {
            terms: &template.terms,
            wording: template.wording(),
            unusable_because: template.obstacle_to_spending(&coupon, db.now()).filter(|_| is_available),
            is_budget_low: is_available && template.low_budget().is_some(),
            coupon,
        })
    })?;
    Ok(HttpResponse::Ok().json(page))
}
