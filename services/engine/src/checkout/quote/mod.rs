//! Quotes. `gather` finds what could apply to a cart, which for a visitor takes no SQL, and `pricing` prices it.

mod gather;
mod listing;
mod pricing;
mod reads;
mod turns;

use actix_web::http::header::ContentType;
use actix_web::web::Data;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, post};
use auth::{OrderAccess, RateLimits};
use domain::input::ExternalId;
use domain::orders::cart::Cart;
use domain::orders::price::Price;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::groups::Groups;
use service_kit::http::RoutedAs;
use service_kit::http::body::JsonBody;
use store::Database;
use utoipa::ToSchema;

pub use self::listing::price_products;
use super::{Checkout, Codes, CouponIds, MAX_BODY_BYTES, TemplateIds};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QuoteRequest {
    /// Leave it out for a visitor who is not known, who can then name no coupon and no code.
    customer_id: Option<ExternalId>,
    cart: Cart,
    /// Whether to consider the automatic templates of the cart's shops and of the platform.
    #[serde(default)]
    automatic: bool,
    /// That order's own hold counts as free.
    order_id: Option<ExternalId>,
    /// Leave it out to have the best coupons picked from the wallet.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 200)]
    coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    codes: Option<Codes>,
    /// Automatic templates to consider, each of which is given a reason if it does not apply.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 2000)]
    template_ids: Option<TemplateIds>,
}

/// The work that concurrent quotes share or take turns at.
pub(super) struct Quotes {
    customers: Groups<reads::ReadCustomers>,
    templates: Groups<reads::ReadTemplates>,
    turns: turns::Turns,
}

impl Quotes {
    pub fn new(db: &Database) -> Self {
        Self {
            customers: Groups::new(reads::ReadCustomers(db.clone()), reads::BOUNDS),
            templates: Groups::new(reads::ReadTemplates(db.clone()), reads::BOUNDS),
            turns: turns::Turns::new(),
        }
    }
}

/// Prices a cart. It uses nothing up.
#[service_kit::route(
    tags = ["checkout", "read-only"],
    request_body = QuoteRequest,
    responses((status = 200, description = "The price.", body = Price)),
    refusals(order_too_large, too_many_guesses, rate_limited),
    example(
        body = concat!(
            r#"{"customer_id": "ann", "cart": {"currency": "EUR", "lines": [{"id": "1", "shop_id": "$SHOP", "#,
            r#""unit_price": 700, "quantity": 3}]}}"#,
        ),
    ),
)]
#[post("")]
pub async fn quote_cart(
    caller: OrderAccess,
    request: HttpRequest,
    checkout: Data<Checkout>,
    limits: Data<RateLimits>,
    body: JsonBody<QuoteRequest, MAX_BODY_BYTES>,
) -> Result<HttpResponse, Problem> {
    request.extensions_mut().insert(RoutedAs("/v1/quotes"));
    body.0.customer_id.iter().try_for_each(|customer_id| limits.admit_customer(customer_id))?;
    body.0.cart.check().and_then(|()| body.0.cart.check_shop(caller.shop_id.as_deref())).map_err(store::Error::from)?;
    let gathered = checkout.gather(body.0, caller.shop_id.clone()).await?;
    let reply = checkout.quotes.price(gathered).await?;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(reply))
}
