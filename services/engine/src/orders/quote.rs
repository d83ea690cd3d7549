//! Prices that use nothing up.

use actix_web::http::header::ContentType;
use actix_web::web::Data;
use actix_web::{HttpMessage, HttpRequest, HttpResponse, post};
use auth::{OrderAccess, RateLimits};
use checkout::{Checkout, QuoteRequest};
use domain::orders::listing::{PricesRequest, ProductPrices};
use domain::orders::price::Price;
use service_kit::Problem;
use service_kit::http::RoutedAs;
use service_kit::http::body::JsonBody;

use super::MAX_BODY_BYTES;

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
    body.0.cart.check_for(caller.shop_id.as_deref()).map_err(store::Error::from)?;
    let reply = checkout.quote(body.0, caller.shop_id.clone()).await?;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(reply))
}

/// Prices each product by itself, for a listing page.
///
/// A price comes from the automatic offers that treat each unit by itself, and have no threshold and no limit for each
/// customer. It equals a quote of one unit among those. The other automatic offers that cover the product are in `offers`.
#[service_kit::route(
    tags = ["checkout", "read-only"],
    request_body = PricesRequest,
    responses((status = 200, description = "The prices.", body = ProductPrices)),
    example(
        body = concat!(
            r#"{"currency": "EUR", "tags": ["member"], "products": [{"id": "1", "shop_id": "$SHOP", "sku": "A-1", "#,
            r#""unit_price": 15000, "tags": ["shoes"]}]}"#,
        ),
    ),
)]
#[post("/prices")]
pub async fn price_products(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    body: JsonBody<PricesRequest, MAX_BODY_BYTES>,
) -> Result<HttpResponse, Problem> {
    let reply = checkout.price_products(body.0, caller.shop_id.as_deref()).await?;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(reply))
}
