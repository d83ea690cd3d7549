//! The offers with the most likes.

use std::collections::HashMap;

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::RateLimits;
use cache_core::{BoxError, Cache, Source};
use catalog::{CachedList, PublicCatalog, problem_of};
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::template::{PublicTemplate, Template};
use domain::page::{Limit, Page};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::discovery::likes;
use utoipa::{IntoParams, ToSchema};

const RANKED: u64 = 1000;
/// No shop has this id, since it holds a control character.
const EVERY_SHOP: &str = "\u{7f}all";

/// Each template after its likes, highest first.
type Ranking = CachedList<(i64, TemplateId)>;

pub struct RankingSource(Database);

pub fn cache(db: &Database) -> Result<Cache<RankingSource>, cache_core::Error> {
    Cache::builder("rankings", RankingSource(db.clone())).policy(crate::shops::briefly_cached()).build()
}

impl Source for RankingSource {
    type Key = String;
    type Value = Ranking;

    async fn load(&self, key: &String) -> Result<Option<Ranking>, BoxError> {
        let shop_id = Some(key.as_str()).filter(|key| *key != EVERY_SHOP);
        Ok(Some(CachedList(likes::ranking(&self.0, shop_id, RANKED).await?)))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PopularQuery {
    #[param(value_type = Option<String>)]
    shop_id: Option<ExternalId>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct PopularTemplate<'a> {
    #[serde(flatten)]
    template: PublicTemplate<'a>,
    likes: i64,
}

/// Lists up to 1,000 offers by their likes, the most first. The counts trail by at most 5 seconds.
#[service_kit::route(
    tag = "likes",
    security(()),
    params(PopularQuery),
    responses((status = 200, description = "A page.", body = Page<PopularTemplate>)),
    refusals(rate_limited),
    example(query = "shop_id=$SHOP"),
)]
#[get("/v1/popular")]
pub async fn list_popular(
    request: HttpRequest,
    rankings: Data<Cache<RankingSource>>,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    query: Query<PopularQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (PopularQuery { shop_id, limit, cursor }, now) = (query.0, catalog.now());
    let last_seen: Option<(i64, TemplateId)> = cursor.as_deref().map(crate::cursor::read).transpose()?;
    let ranking = rankings.get(&shop_id.map_or(EVERY_SHOP.to_owned(), String::from)).await.map_err(problem_of)?;
    let ranks = ranking.iter().flat_map(|hit| &hit.value.0).filter(|rank| last_seen.is_none_or(|last| **rank < last));

    let mut likes = HashMap::new();
    let ids = ranks.map(|(count, id)| {
        likes.insert(*id, *count);
        *id
    });
    let is_shown = async |template: &Template| Ok(template.is_or_will_be_on_offer(now));
    let page = catalog.page_among(ids, limit, is_shown).await?;
    let data: Vec<_> = (page.data.iter())
        .map(|hit| PopularTemplate { template: hit.value.public_view(now, hit.stale), likes: likes[&hit.value.id] })
        .collect();
    let next_cursor =
        page.next_cursor.as_ref().and(data.last()).map(|last| crate::cursor::write(last.likes, last.template.id));
    Ok(HttpResponse::Ok().json(Page { data, next_cursor }))
}
