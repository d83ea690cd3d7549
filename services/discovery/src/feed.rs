//! The offers of several shops as one list. It is merged when it is read, so publishing writes nothing for a follower.

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use auth::{CustomerAccess, RateLimits};
use catalog::{Catalog, page_reply};
use domain::offers::template::{PublicTemplate, Template};
use domain::page::{Page, PageQuery};
use itertools::Itertools;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::discovery::follows;

/// Lists the offers of the shops that a customer follows, newest first: those that can be claimed now, or once they start.
#[service_kit::route(
    tag = "follows",
    params(("id" = String, Path, description = "The customer."), PageQuery),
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
    query: Query<PageQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    offers_of(&catalog, &follows::shop_ids(&**db, caller.customer_id.as_str()).await?, query.0).await
}

pub async fn offers_of(catalog: &Catalog, shop_ids: &[String], page: PageQuery) -> Result<HttpResponse, Problem> {
    let (lists, now) = (catalog.offers_of_each(shop_ids).await?, catalog.now());
    let unseen = lists.iter().flatten().map(|ids| {
        let seen = page.cursor.map_or(0, |cursor| ids.partition_point(|id| id.0 >= cursor));
        ids[seen..].iter().copied()
    });
    let is_shown = async |template: &Template| Ok(template.is_or_will_be_on_offer(now));
    Ok(page_reply(&catalog.page_among(unseen.kmerge_by(|this, that| this > that), page.limit, is_shown).await?, now))
}
