//! What customers and the checkout call: lookups, claims, wallets, quotes and redemptions.

mod automations;
mod claims;
mod lifetime;
mod lookup;
mod offers;
mod orders;
mod tokens;
mod usual_lookup;
mod wallet;

use actix_web::http::Method;
use actix_web::middleware::from_fn;
use actix_web::web::Data;
use auth::{Authenticator, RateLimits};
use catalog::{Catalog, PublicCatalog};
use service_kit::Host;
use service_kit::http::cors;
use service_kit::http::openapi::{self, Routes};
use store::Database;
use utoipa::OpenApi;
use utoipa_actix_web::scope;

#[derive(OpenApi)]
#[openapi(info(
    title = "Couponry engine API",
    description = "Lookups, claims, wallets and checkout. Replies may gain fields and enum values.",
))]
struct Api;

/// Returns the URL that it listens on.
pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<String> {
    host.runs("engine");
    let settings = host.settings();
    let origins = cors::Origins::new(&settings.engine.cors_origins)?;
    let authenticator = Data::new(Authenticator::start(host, db));
    let checkout = Data::new(checkout::Checkout::new(db, catalog, &settings));
    let claims = Data::new(claims::Claims::new(catalog, checkout.clone().into_inner(), &settings));
    checkout::start_sweeping(host, checkout.clone().into_inner());
    let limits = Data::new(RateLimits::start(host)?);
    catalog.keep_pinned_warm(host);
    catalog.stand_by_to_sweep(host);
    let public = Data::new(catalog.for_the_public());
    let (db, catalog) = (Data::new(db.clone()), Data::new(catalog.clone()));
    host.serve("engine", settings.engine.listen, settings.engine.workers, move |config| {
        config.app_data(catalog.clone()).app_data(db.clone()).app_data(authenticator.clone()).app_data(claims.clone());
        config.app_data(limits.clone()).app_data(checkout.clone()).app_data(public.clone());
        let (catalog, limits, origins) = (public.clone(), limits.clone(), origins.clone());
        openapi::mount(config, Api::openapi, move |routes| {
            let api = |routes: &mut Routes| api(routes, PublicCatalog::clone(&catalog), limits.clone());
            match &origins {
                Some(origins) => routes.service(scope("").wrap(origins.middleware(&[Method::POST])).configure(api)),
                None => routes.configure(api),
            };
        });
    })
}

fn api(routes: &mut Routes, catalog: PublicCatalog, limits: Data<RateLimits>) {
    let with_credentials = scope("/v1")
        .wrap(from_fn(auth::authenticate))
        .service(orders::price_products)
        .service(claims::claim_coupon)
        .service(wallet::list_wallet)
        .service(wallet::give_code)
        .service(tokens::create_token)
        .configure(orders::routes)
        .service(automations::report_customer_event)
        .service(automations::get_progress)
        .service(automations::give_referral_code);
    // Routes are tried in order, and each with an `{id}` costs a regular expression. Lookups and quotes must be quickest.
    routes
        .map(|undescribed| undescribed.service(usual_lookup::UsualLookup { catalog, limits }))
        .service(scope("/v1/quotes").wrap(from_fn(auth::authenticate)).service(orders::quote_cart))
        .service(lookup::look_up_template)
        .service(lookup::look_up_templates)
        .service(offers::list_shop_offers)
        .service(offers::list_product_offers)
        .service(with_credentials);
}
