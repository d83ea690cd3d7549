use actix_web::post;
use actix_web::web::{Data, Json};
use auth::CheckoutAccess;
use domain::cart::Cart;
use domain::input::ExternalId;
use domain::price::Price;
use domain::pricing;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use store::{Database, templates};
use utoipa::ToSchema;

use super::candidates::Standing;
use super::selection::{Codes, CouponIds, Named, Purpose, Selection};
use super::{Checkout, MAX_BODY_BYTES};
use crate::rate_limit::RateLimits;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QuoteRequest {
    customer_id: ExternalId,
    cart: Cart,
    /// Leave it out to have the best coupons picked from the wallet.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 200)]
    coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    codes: Option<Codes>,
}

/// Prices a cart. It uses nothing up.
#[utoipa::path(tags = ["checkout", "read-only"], request_body = QuoteRequest, responses(
    (status = 200, description = "The price.", body = Price),
))]
#[post("/quotes")]
pub async fn quote_cart(
    _: CheckoutAccess,
    checkout: Data<Checkout>,
    limits: Data<RateLimits>,
    body: JsonBody<QuoteRequest, MAX_BODY_BYTES>,
) -> Result<Json<Price>, Problem> {
    let request = body.0;
    limits.admit_customer(&request.customer_id)?;
    request.cart.check().map_err(store::Error::from)?;
    let purpose = if request.coupon_ids.is_none() { Purpose::PickFromWallet } else { Purpose::QuoteNamed };
    let named = Named::new(request.coupon_ids.as_ref(), request.codes.as_ref());
    let selection = checkout.select(&request.customer_id, named, purpose).await?;
    Ok(Json(price(&checkout.db, &selection, &request.cart).await?))
}

async fn price(db: &Database, selection: &Selection, cart: &Cart) -> store::Result<Price> {
    // Cached counters trail, and a quote should not promise a budget that a hold has just taken.
    let templates = templates::find_many(db, selection.counted_templates()).await?;
    let mut standing = Standing {
        selection,
        templates,
        coupons: &selection.coupons,
        codes: Vec::new(),
        now: store::now(),
        is_hold: false,
    };
    standing.judge_codes(db, selection.codes.clone()).await?;
    Ok(pricing::price(cart, &standing.candidates()?))
}
