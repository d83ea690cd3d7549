//! A customer's coupons, with their terms.

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, get, post};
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
use service_kit::http::body::NoBody;
use service_kit::http::query::Query;
use service_kit::qr_code::QrCode;
use store::Database;
use store::identity::former_ids;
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
    /// Whether a cashier can take its code at the counter: at its own shop or, for a platform's coupon, at any.
    works_at_a_counter: bool,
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
            works_at_a_counter: template.terms.works_at_a_counter(),
            coupon,
        })
    })?;
    Ok(HttpResponse::Ok().json(page))
}

#[derive(Serialize, ToSchema)]
struct CouponCode {
    /// Twelve letters and digits. It may be typed in groups, and in any case.
    code: String,
    qr_code: QrCode,
}

/// Gives a coupon's own code, the same each time. Whoever presents it in `codes` spends that very coupon.
#[service_kit::route(
    tags = ["coupons", "unkeyed"],
    params(("id" = String, Path, description = "The customer."), ("coupon_id" = Uuid, Path)),
    responses((status = 200, description = "The code.", body = CouponCode)),
    refusals(coupon_not_found, coupon_redeemed, coupon_revoked, coupon_expired, rate_limited),
    example(id = "ann"),
)]
#[post("/customers/{id}/coupons/{coupon_id}/code")]
pub async fn give_code(
    caller: WalletAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    path: Path<(String, String)>,
    _: NoBody,
) -> Result<Json<CouponCode>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let id: CouponId = path.1.parse().map_err(|_| Problem::not_found("coupon"))?;
    let (scope, account) = (caller.scope(), &former_ids::account_of(&**db, caller.customer_id.as_str()).await?);
    let code = db.write(|txn| async move { coupons::own_codes::give(&txn, scope, account, id).await }).await?;
    Ok(Json(CouponCode { qr_code: QrCode::of(&code).ok_or_else(|| Problem::internal("a code is too long"))?, code }))
}
