//! What the page shows of a shop and of an offer.

use std::time::Duration;

use actix_web::http::header::ContentType;
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::RateLimits;
use cache_core::{BoxError, Cache, Policy, Source};
use catalog::{Catalog, PublicCatalog, problem_of};
use domain::discovery::location::Location;
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::template::PublicTemplate;
use domain::page::{Limit, Page};
use serde::Serialize;
use service_kit::Problem;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use store::discovery::locations;
use store::identity::shops;
use store::{Database, ShopScope};
use utoipa::ToSchema;

use crate::feed::{self, OffersQuery};

pub fn routes(routes: &mut Routes) {
    routes.service(get_offer).service(get_shop_profile).service(list_offers_of_shop).service(list_offers_of_platform);
}

#[derive(Serialize, ToSchema)]
struct ShopProfile {
    id: String,
    name: String,
    /// The newest 50.
    locations: Vec<Location>,
}

/// For what may simply trail the database by a few seconds, and so needs neither Redis nor word of a change.
pub fn briefly_cached() -> Policy {
    let policy = Policy::default().fresh_for(Duration::from_secs(2)).grace(Duration::from_secs(1));
    // No filter knows which shops exist, so made-up ones reach SQL, and get few connections.
    policy.absent_for(Duration::from_secs(2)).memory_bytes(16 << 20).source_concurrency(2)
}

pub struct ProfileSource(Database);

pub fn cache(db: &Database) -> Result<Cache<ProfileSource>, cache_core::Error> {
    Cache::builder("shop_profiles", ProfileSource(db.clone())).policy(briefly_cached()).build()
}

impl Source for ProfileSource {
    type Key = String;
    /// The reply.
    type Value = String;

    async fn load(&self, id: &String) -> Result<Option<String>, BoxError> {
        let Some(name) = shops::names(&self.0, [id.clone()]).await?.remove(id) else { return Ok(None) };
        let locations = locations::list(&self.0, ShopScope::Only(id), None, Limit::default()).await?.data;
        Ok(Some(serde_json::to_string(&ShopProfile { id: id.clone(), name, locations })?))
    }
}

/// Reads a shop's name and locations. A change shows within 5 seconds.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(("id" = String, Path, description = "The shop.")),
    responses((status = 200, description = "The shop.", body = ShopProfile)),
    refusals(shop_not_found, rate_limited),
    example(id = "$SHOP"),
)]
#[get("/v1/shops/{id}")]
async fn get_shop_profile(
    request: HttpRequest,
    profiles: Data<Cache<ProfileSource>>,
    limits: Data<RateLimits>,
    id: Path<ExternalId>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let profile = profiles.get(&id.into_inner().into()).await.map_err(problem_of)?;
    let json = profile.ok_or_else(|| Problem::not_found("shop"))?.value;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(json.to_string()))
}

/// Lists a shop's offers, as a feed of that shop alone would.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(("id" = String, Path, description = "The shop."), OffersQuery),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
    example(id = "$SHOP"),
)]
#[get("/v1/shops/{id}/offers")]
async fn list_offers_of_shop(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    id: Path<ExternalId>,
    query: Query<OffersQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    feed::offers_of_shops(&catalog, &[id.into_inner().into()], query.0).await
}

/// Lists the platform's own offers, which work at every shop, newest first.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(OffersQuery),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
)]
#[get("/v1/platform/offers")]
async fn list_offers_of_platform(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    query: Query<OffersQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    feed::offers_of_platform(&catalog, query.0).await
}

/// Reads a template, as the engine's lookup does.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The template.", body = PublicTemplate)),
    refusals(template_not_found, template_ended, rate_limited),
    example(id = "$TEMPLATE"),
)]
#[get("/v1/offers/{id}")]
async fn get_offer(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    id: Path<String>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let template = find_template(&catalog, &id).await?;
    let lookup = template.value.lookup(catalog.now(), template.stale).ok_or_else(Problem::template_ended)?;
    Ok(HttpResponse::Ok().insert_header(ContentType::json()).body(lookup.body))
}

/// `id` is as the path has it.
pub async fn find_template(catalog: &Catalog, id: &str) -> Result<cache_core::Hit<catalog::CachedTemplate>, Problem> {
    let unknown = || Problem::not_found("template");
    catalog.find(id.parse::<TemplateId>().map_err(|_| unknown())?).await?.ok_or_else(unknown)
}
