use std::borrow::Cow;

use actix_web::post;
use actix_web::web::{Data, Json};
use auth::CheckoutAccess;
use domain::cart::Cart;
use domain::checkout::{self as rules, Named, Snapshot};
use domain::id::CouponId;
use domain::input::ExternalId;
use domain::price::Price;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use store::checkout;
use utoipa::ToSchema;

use super::{Checkout, Codes, CouponIds, MAX_BODY_BYTES};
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
    limits.admit_customer(&body.0.customer_id)?;
    body.0.cart.check().map_err(store::Error::from)?;
    Ok(Json(checkout.quote(&body.0).await?))
}

impl Checkout {
    async fn quote(&self, request: &QuoteRequest) -> Result<Price, Problem> {
        let (customer_id, coupon_ids) = (request.customer_id.as_str(), request.coupon_ids.as_deref());
        let named = Named::new(coupon_ids.unwrap_or_default(), request.codes.as_deref().unwrap_or_default());
        let codes = self.guesses.find(&request.customer_id, &named.codes).await??;
        let coupons = checkout::coupons_to_quote(&self.db, customer_id, coupon_ids).await?;
        let wallet: Vec<CouponId> = coupons.iter().filter(|_| coupon_ids.is_none()).map(|coupon| coupon.id).collect();
        let of_coupons = coupons.iter().map(|coupon| coupon.template_id);
        let templates = self.catalog.templates_of(of_coupons.chain(codes.iter().map(|code| code.template_id))).await?;

        let mut snapshot = Snapshot {
            templates: templates.iter().map(|template| (template.id, Cow::Borrowed(template))).collect(),
            skus: self.skus_of(&templates).await?,
            coupons: coupons.into_iter().map(|coupon| (coupon.id, coupon)).collect(),
            codes: codes.into_iter().map(|code| (code.id, code)).collect(),
            ..Snapshot::default()
        };
        checkout::load_counters(&self.db, customer_id, &mut snapshot).await?;
        let price = rules::quote(customer_id, &request.cart, (&named, &wallet), &snapshot, store::now());
        price.map_err(|_| Problem::not_found("template"))
    }
}
