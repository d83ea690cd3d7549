//! Prices for a listing page, from the books alone.

use actix_web::http::header::ContentType;
use actix_web::web::Data;
use actix_web::{HttpResponse, post};
use auth::OrderAccess;
use domain::input::{ExternalId, Time};
use domain::orders::listing::{Listing, PricesRequest, ProductPrices};
use foldhash::HashMap;
use service_kit::Problem;
use service_kit::http::body::JsonBody;

use super::turns::Priced;
use crate::checkout::{Checkout, MAX_BODY_BYTES};

/// Of a product and an offer that could cover it.
const MAX_PAIRS: usize = 500_000;
/// A product is priced by itself, which costs more than a run among others does.
const SIZE_OF_A_PAIR: usize = 8;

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
    let (request, own) = (body.0, caller.shop_id.as_deref());
    let shops = || request.products.iter().map(|product| product.shop_id.as_ref().map(ExternalId::as_str));
    if let Some(place) = shops().position(|shop| own.is_some() && shop != own) {
        return Err(Problem::invalid(format!("products[{place}].shop_id"), "must be the shop of this key"));
    }
    let mut issuers = Vec::from_iter(shops().flatten());
    issuers.sort_unstable();
    issuers.dedup();
    let only_shop = if let [shop] = issuers[..] { Some(shop.to_owned()) } else { None };
    // As in a quote, a shop's own key gets none of the platform's offers.
    let books = checkout.catalog.books_of(issuers.into_iter().map(Some).chain(own.is_none().then_some(None))).await?;

    let at = request.at.map_or(checkout.db.now(), Time::get);
    let mut listing = Listing { request, at, books, further_skus: HashMap::default() };
    let (mut pairs, mut lacking_skus) = (0, HashMap::default());
    for entry in listing.request.products.iter().flat_map(|product| listing.entries_for(product)).take(MAX_PAIRS + 1) {
        pairs += 1;
        if entry.skus.is_none() && entry.template.terms.sku_count.is_some() {
            lacking_skus.insert(entry.template.id, &entry.template);
        }
    }
    if pairs > MAX_PAIRS {
        return Err(Problem::invalid(
            "products",
            format_args!("have over {MAX_PAIRS} offers between them; ask for fewer at once"),
        ));
    }
    let skus = listing.request.products.iter().filter_map(|product| product.sku.as_ref()).map(ExternalId::as_str);
    listing.further_skus = checkout.catalog.skus(lacking_skus.into_values(), skus).await?;

    let price = move || Priced::of(&listing.price(), 2 * listing.request.products.len(), Vec::new());
    let priced = checkout.quotes.turns.run(SIZE_OF_A_PAIR * pairs, only_shop.as_deref(), price).await?;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(priced.json))
}
