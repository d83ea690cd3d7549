//! The locations near a point. They come from an index in this process, so a search costs no round trip.

mod index;
pub mod places;
mod shared_index;
mod with_offers;

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::RateLimits;
use catalog::PublicCatalog;
use domain::discovery::location::{Latitude, Longitude};
use domain::input::Category;
use domain::page::{Limit, Page};
use index::{CategoryKey, Place, Rank, Search};
use places::PublicLocation;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::query::Query;
pub use shared_index::SharedIndex;
use utoipa::{IntoParams, ToSchema};

const DEFAULT_RADIUS_M: f64 = 5000.0;
const MAX_RADIUS_M: f64 = 50_000.0;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct NearbyQuery {
    #[param(inline)]
    latitude: Latitude,
    #[param(inline)]
    longitude: Longitude,
    /// 5,000 when left out.
    #[param(minimum = 1, maximum = 50_000)]
    radius_m: Option<f64>,
    #[param(value_type = Option<String>)]
    category: Option<Category>,
    /// Only shops with an offer that can be claimed now, or once it starts. A page may then be short, and not the last.
    #[serde(default)]
    with_offers: bool,
    /// With `with_offers`: an automatic offer that asks for no cart tags counts too.
    #[serde(default)]
    with_automatic: bool,
    #[serde(default)]
    limit: Limit,
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NearbyLocation<'a> {
    #[serde(flatten)]
    location: PublicLocation<'a>,
    /// By great circle, to the centimetre.
    distance_m: f64,
}

/// Lists the locations within a radius, nearest first. A change shows within a second.
#[service_kit::route(
    tag = "shops",
    security(()),
    params(NearbyQuery),
    responses((status = 200, description = "A page.", body = Page<NearbyLocation>)),
    refusals(rate_limited),
    example(query = "latitude=52.52&longitude=13.4&radius_m=2000"),
)]
#[get("/v1/nearby")]
pub async fn list_nearby(
    request: HttpRequest,
    index: Data<SharedIndex>,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    query: Query<NearbyQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (search, limit) = (query.0.search()?, query.0.limit);
    let (found, stopped_at) = match query.0.with_offers {
        true => {
            let count = limit.rows_to_fetch() as usize;
            Box::pin(with_offers::nearest(&index, &catalog, search, count, query.0.with_automatic)).await?
        }
        false => (index.read().nearest(search, limit.rows_to_fetch() as usize), None),
    };
    let page = Page::new(found, limit, |(rank, _)| write_cursor(*rank));
    let data = page.data.iter().map(|(rank, place)| view(*rank, place)).collect();
    Ok(HttpResponse::Ok().json(Page { data, next_cursor: page.next_cursor.or(stopped_at.map(write_cursor)) }))
}

impl NearbyQuery {
    fn search(&self) -> Result<Search, Problem> {
        let radius_m = self.radius_m.unwrap_or(DEFAULT_RADIUS_M);
        if !(1.0..=MAX_RADIUS_M).contains(&radius_m) {
            return Err(Problem::invalid("radius_m", format_args!("must be from 1 to {MAX_RADIUS_M} metres")));
        }
        Ok(Search {
            latitude: self.latitude.get(),
            longitude: self.longitude.get(),
            radius_m,
            category: self.category.as_ref().map(|category| CategoryKey::of(category.as_str())),
            after: self.cursor.as_deref().map(read_cursor).transpose()?,
        })
    }
}

fn view(rank: Rank, place: &Place) -> NearbyLocation<'_> {
    NearbyLocation { location: PublicLocation::of(place), distance_m: (rank.distance_m() * 100.0).round() / 100.0 }
}

fn write_cursor(rank: Rank) -> String {
    crate::cursor::write(rank.remoteness, rank.id)
}

fn read_cursor(cursor: &str) -> Result<Rank, Problem> {
    crate::cursor::read(cursor).map(|(remoteness, id)| Rank { remoteness, id })
}
