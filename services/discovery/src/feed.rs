//! The offers of several shops as one list. It is merged when it is read, so publishing writes nothing for a follower.

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use auth::{CustomerAccess, RateLimits};
use catalog::{Catalog, page_reply};
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::{PublicTemplate, Template};
use domain::page::{Limit, Page};
use itertools::Itertools;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::discovery::follows;
use utoipa::IntoParams;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct OffersQuery {
    /// Also list the automatic offers that ask for no cart tags.
    #[serde(default)]
    with_automatic: bool,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<TemplateId>,
}

/// Lists the offers of the shops that a customer follows, newest first: those that can be claimed now, or once they start.
#[service_kit::route(
    tag = "follows",
    params(("id" = String, Path, description = "The customer."), OffersQuery),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/feed")]
pub async fn list_feed(
    caller: CustomerAccess,
    db: Data<Database>,
    catalog: Data<Catalog>,
    limits: Data<RateLimits>,
    query: Query<OffersQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    offers_of_shops(&catalog, &follows::shop_ids(&**db, caller.customer_id.as_str()).await?, query.0).await
}

pub async fn offers_of_shops(
    catalog: &Catalog,
    shop_ids: &[String],
    query: OffersQuery,
) -> Result<HttpResponse, Problem> {
    let claimable = catalog.offers_of_each(shop_ids).await?;
    let issuers = shop_ids.iter().map(|id| Some(id.as_str()));
    merged(catalog, claimable.iter().flatten().map(|ids| &ids[..]).collect(), issuers, query).await
}

pub async fn offers_of_platform(catalog: &Catalog, query: OffersQuery) -> Result<HttpResponse, Problem> {
    merged(catalog, vec![&catalog.offers_of(None).await?], [None], query).await
}

/// Each list of claimable templates is newest first.
async fn merged(
    catalog: &Catalog,
    claimable: Vec<&[TemplateId]>,
    issuers: impl IntoIterator<Item = Option<&str>>,
    OffersQuery { with_automatic, limit, cursor }: OffersQuery,
) -> Result<HttpResponse, Problem> {
    let automatic = if with_automatic { catalog.automatic_ids_of(issuers).await? } else { Vec::new() };
    let unseen = claimable.into_iter().chain(automatic.iter().map(Vec::as_slice)).map(|ids| {
        let seen = cursor.map_or(0, |cursor| ids.partition_point(|id| *id >= cursor));
        ids[seen..].iter().copied()
    });
    let (ids, now) = (unseen.kmerge_by(|this, that| this > that).dedup(), catalog.now());
    let is_wanted = async |template: &Template| Ok(is_shown(template, with_automatic, now));
    Ok(page_reply(&catalog.page_among(ids, limit, is_wanted).await?, now))
}

pub fn is_shown(template: &Template, with_automatic: bool, now: DateTime<Utc>) -> bool {
    template.is_or_will_be_on_offer(now) || (with_automatic && template.is_or_will_be_open_sale(now))
}
