//! Locations by their words or their id, for a customer whose position is not known.

use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::RateLimits;
use domain::id::LocationId;
use domain::input::Name;
use domain::page::{Limit, Page};
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::query::Query;
use utoipa::{IntoParams, ToSchema};

use super::index::Place;
use super::shared_index::SharedIndex;

const MAX_WORDS: usize = 8;
/// Bounds one request's work. The caller goes on from a cursor.
const MAX_EXAMINED: usize = 200_000;
/// Other requests, and changes to the index, get their turn after each so many.
const EXAMINED_AT_ONCE: usize = 5000;

#[derive(Serialize, ToSchema)]
pub(super) struct PublicLocation<'a> {
    #[schema(value_type = Uuid)]
    id: LocationId,
    shop_id: &'a str,
    shop_name: &'a str,
    name: &'a str,
    category: &'a str,
    address: Option<&'a str>,
    latitude: f64,
    longitude: f64,
}

impl<'a> PublicLocation<'a> {
    pub fn of(place: &'a Place) -> Self {
        let [name, category, address] = place.texts();
        Self {
            id: place.id,
            shop_id: &place.shop.id,
            shop_name: &place.shop.name,
            name,
            category,
            address: Some(address).filter(|address| !address.is_empty()),
            latitude: place.latitude,
            longitude: place.longitude,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct WordsQuery {
    /// Up to 8. Each must be in the name of the location or of its shop, or in its category or address, in any case.
    #[param(value_type = String)]
    words: Name,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<LocationId>,
}

/// Finds locations by words, such as a shop's name and a town, oldest first. A page may be short, and not the last.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(WordsQuery),
    responses((status = 200, description = "A page.", body = Page<PublicLocation>)),
    refusals(rate_limited),
    example(query = "words=market%20square"),
)]
#[get("/v1/locations")]
pub async fn search_locations(
    request: HttpRequest,
    index: Data<SharedIndex>,
    limits: Data<RateLimits>,
    query: Query<WordsQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let WordsQuery { words, limit, mut cursor } = query.0;
    let (words, mut found) = (patterns_of(words.as_str())?, Vec::new());
    let has_all = |place: &Place| {
        let texts = place.texts();
        words.iter().all(|word| word.is_match(&place.shop.name) || texts.iter().any(|text| word.is_match(text)))
    };
    for _ in 0..MAX_EXAMINED / EXAMINED_AT_ONCE {
        let (some, last) = index.read().matching(cursor, EXAMINED_AT_ONCE, has_all);
        cursor = last;
        found.extend(some);
        if cursor.is_none() || found.len() > limit.get() {
            break;
        }
        tokio::task::yield_now().await;
    }
    let page = Page::new(found, limit, |place| place.id);
    let data = page.data.iter().map(|place| PublicLocation::of(place)).collect();
    Ok(HttpResponse::Ok().json(Page { data, next_cursor: page.next_cursor.or(cursor.map(|id| id.to_string())) }))
}

fn patterns_of(words: &str) -> Result<Vec<Regex>, Problem> {
    let words = Vec::from_iter(words.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty()));
    if !(1..=MAX_WORDS).contains(&words.len()) {
        return Err(Problem::invalid("words", format_args!("must have 1 to {MAX_WORDS} words")));
    }
    let pattern = |word| RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build();
    words.into_iter().map(pattern).collect::<Result<_, _>>().map_err(Problem::internal)
}

/// Reads a location. A change shows within a second.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The location.", body = PublicLocation)),
    refusals(location_not_found, rate_limited),
    example(id = "$LOCATION"),
)]
#[get("/v1/locations/{id}")]
pub async fn get_public_location(
    request: HttpRequest,
    index: Data<SharedIndex>,
    limits: Data<RateLimits>,
    id: Path<LocationId>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let place = index.read().find(*id).ok_or_else(|| Problem::not_found("location"))?;
    Ok(HttpResponse::Ok().json(PublicLocation::of(&place)))
}
