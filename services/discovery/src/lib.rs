//! Where customers find, follow and claim offers: an API, and a page for phones.
//!
//! It uses none of Redis's own structures, so both tiers run the same code and losing Redis loses nothing.

mod check_ins;
mod cursor;
mod engine_proxy;
mod feed;
mod follows;
mod likes;
mod nearby;
mod page;
mod popular;
mod shops;
mod sign_in;
mod views;

use actix_web::http::Method;
use actix_web::middleware::from_fn;
use actix_web::web::Data;
use anyhow::Context;
use auth::{Authenticator, RateLimits};
use catalog::Catalog;
use service_kit::Host;
use service_kit::http::cors::Origins;
use service_kit::http::openapi::{self, Routes};
pub use sign_in::gateway_secret;
use store::Database;
use utoipa::OpenApi;
use utoipa_actix_web::scope;

#[derive(OpenApi)]
#[openapi(info(
    title = "Couponry discovery API",
    description = "Nearby shops, follows, likes, check-ins, views and sign-in. Replies may gain fields and enum values.",
))]
struct Api;

#[derive(Default)]
pub struct Options {
    /// Of an engine in the same process.
    pub engine_url: Option<String>,
    /// With no gateway for texts, a sign-in code is given to whoever asks for it.
    pub is_demo: bool,
}

/// Returns the URL that it listens on.
pub async fn start(host: &mut Host, db: &Database, catalog: &Catalog, options: Options) -> anyhow::Result<String> {
    let settings = host.settings();
    let address =
        settings.discovery.listen.context("discovery.listen must say where to listen, such as 127.0.0.1:8083")?;
    host.runs("discovery");
    let origins = Origins::new(&settings.engine.cors_origins)?;
    let engine = Data::new(engine_proxy::Engine::new(&settings, options.engine_url)?);
    let (public_db, public) = (db.for_the_public(), Data::new(catalog.for_the_public()));
    let sign_in = Data::new(sign_in::SignIn::start(host, &public_db, options.is_demo).await?);
    let page = Data::new(page::Page::new(&settings.discovery, sign_in.mode())?);
    let (authenticator, limits) = (Data::new(Authenticator::start(host, db)), Data::new(RateLimits::start(host)?));
    let (shops, rankings) = (Data::new(shops::cache(&public_db)?), Data::new(popular::cache(&public_db)?));
    let (likes, viewers) = (Data::new(likes::groups(db, &settings)), Data::from(views::Viewers::start(host, db)));
    let index = Data::from(nearby::SharedIndex::start(host, db).await?);
    let (db, catalog) = (Data::new(db.clone()), Data::new(catalog.clone()));
    let url = host.serve("discovery", address, None, move |config| {
        config.app_data(catalog.clone()).app_data(db.clone()).app_data(authenticator.clone()).app_data(limits.clone());
        config.app_data(index.clone()).app_data(shops.clone()).app_data(rankings.clone()).app_data(likes.clone());
        config.app_data(viewers.clone()).app_data(sign_in.clone()).app_data(engine.clone()).app_data(page.clone());
        config.app_data(public.clone()).configure(page::routes);
        let origins = origins.clone();
        openapi::mount(config, Api::openapi, move |routes| {
            let writing = [Method::POST, Method::PUT, Method::DELETE];
            match &origins {
                Some(origins) => routes.service(scope("").wrap(origins.middleware(&writing)).configure(api)),
                None => routes.configure(api),
            };
        });
    })?;
    host.hint(format!("The page for customers is at {url}/"));
    Ok(url)
}

fn api(routes: &mut Routes) {
    let with_credentials = scope("/v1")
        .wrap(from_fn(auth::authenticate))
        .service(feed::list_feed)
        .configure(likes::routes)
        .configure(follows::routes)
        .configure(check_ins::routes);
    // Routes are tried in order, so the busiest come first.
    routes
        .service(views::count_view)
        .service(nearby::list_nearby)
        .service(popular::list_popular)
        .service(nearby::places::search_locations)
        .service(nearby::places::get_public_location)
        .configure(shops::routes)
        .configure(sign_in::routes)
        .map(|config| config.configure(engine_proxy::routes))
        .service(with_credentials);
}
