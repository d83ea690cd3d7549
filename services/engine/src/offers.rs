//! The templates that a shop's page, or a product's, can offer.

use std::sync::Arc;

use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::RateLimits;
use catalog::{Catalog, PublicCatalog, page_reply};
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::coupon::CouponSource;
use domain::offers::skus::Skus;
use domain::offers::tags::MAX_TAGS;
use domain::offers::template::{PublicTemplate, Template};
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use utoipa::IntoParams;

use crate::lifetime::Lifetime;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OffersQuery {
    /// Include those that can be claimed once they start.
    #[serde(default)]
    upcoming: bool,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<TemplateId>,
}

/// Lists the templates of a shop that can be claimed and used now, newest first. A change shows within 2 seconds.
#[service_kit::route(
    tag = "templates",
    security(()),
    params(("id" = String, Path, description = "The shop."), OffersQuery),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
    example(id = "$SHOP"),
)]
#[get("/v1/shops/{id}/templates")]
pub async fn list_shop_offers(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    shop_id: Path<ExternalId>,
    query: Query<OffersQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (query, now) = (query.0, catalog.now());
    let is_on_offer = async |template: &Template| {
        Ok(if query.upcoming { template.is_or_will_be_on_offer(now) } else { template.is_on_offer(now) })
    };
    let ids = catalog.offers_of(Some(shop_id.as_str())).await?;
    page_among(&catalog, ids, (query.cursor, query.limit), now, is_on_offer).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProductQuery {
    /// The shop that sells it. Leave it out for a product of the platform's own.
    #[param(value_type = Option<String>)]
    shop_id: Option<ExternalId>,
    #[param(value_type = Option<String>)]
    sku: Option<ExternalId>,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<TemplateId>,
}

/// Lists the claimable and automatic templates that cover a product now, the platform's too, newest first.
///
/// Those with no stock or budget left are left out, and so are those that ask for cart tags.
#[service_kit::route(
    tag = "templates",
    security(()),
    params(
        ProductQuery,
        ("tag" = Option<Vec<String>>, Query, max_items = 100, description = "Repeat it for each of the product's tags."),
    ),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
    example(query = "shop_id=$SHOP&sku=A-1&tag=category:socks&tag=sale"),
)]
#[get("/v1/offers")]
pub async fn list_product_offers(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    query: Query<ProductQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (query, tags, now) = (query.0, tags_in(request.query_string())?, catalog.now());
    let is_on_offer = async |template: &Template| {
        let terms = &template.terms;
        let source = if terms.automatic { CouponSource::Automatic } else { CouponSource::Claim };
        let sku = query.sku.as_ref().map(ExternalId::as_str);
        let is_listed = |skus: Arc<Skus>| sku.is_some_and(|sku| skus.contains(sku));
        Ok(template.admit(source, now).is_ok()
            && !template.budget_is_exhausted()
            && terms.cart_tags.is_none()
            && terms.control_basis_points.is_none()
            && terms.admits_product(query.sku.as_ref(), &tags)
            && catalog.skus([template].into_iter(), sku).await?.into_values().all(is_listed))
    };
    let shop_id = query.shop_id.as_ref().map(ExternalId::as_str);
    let (issuers, mut ids) = ([None].into_iter().chain(shop_id.map(Some)), Vec::new());
    for book in catalog.books_of(issuers.clone()).await? {
        let places = book.places_for([(query.sku.as_ref(), &tags[..])].into_iter(), &[]);
        ids.extend(places.map(|place| book.entries()[place].template.id));
    }
    for issuer in issuers {
        ids.extend(catalog.offers_of(issuer).await?);
    }
    ids.sort_unstable_by(|this, that| that.cmp(this));
    ids.dedup();
    page_among(&catalog, ids, (query.cursor, query.limit), now, is_on_offer).await
}

fn tags_in(query: &str) -> Result<Vec<ExternalId>, Problem> {
    let given = Query::<Vec<(String, String)>>::parse(query)?.into_iter().filter(|(name, _)| name == "tag");
    match given.map(|(_, tag)| tag.try_into()).collect::<Result<Vec<_>, String>>() {
        Ok(tags) if tags.len() > MAX_TAGS => {
            Err(Problem::invalid("tag", format_args!("may be given at most {MAX_TAGS} times")))
        }
        tags => tags.map_err(|reason| Problem::invalid("tag", reason)),
    }
}

/// `ids` are newest first.
async fn page_among(
    catalog: &Catalog,
    mut ids: Vec<TemplateId>,
    (cursor, limit): (Option<TemplateId>, Limit),
    now: DateTime<Utc>,
    is_on_offer: impl AsyncFn(&Template) -> Result<bool, Problem>,
) -> Result<HttpResponse, Problem> {
    ids.retain(|id| cursor.is_none_or(|cursor| *id < cursor));
    let mut lifetime = Lifetime::OneSecond;
    let is_wanted = async |template: &Template| {
        lifetime = lifetime.min(Lifetime::of([template], now));
        is_on_offer(template).await
    };
    let page = catalog.page_among(ids, limit, is_wanted).await?;
    Ok(lifetime.give_to(page_reply(&page, now)))
}
