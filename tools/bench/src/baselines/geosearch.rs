//! The usual way to find what is near: one `GEOSEARCH`. It gives only ids and distances, and so does less than Couponry.

use actix_web::error::ErrorInternalServerError;
use actix_web::web::{self, Data, Json, Query, ServiceConfig};
use serde::{Deserialize, Serialize};

use super::WorkerRedis;

pub const KEY: &str = "locations";

#[derive(Deserialize)]
struct Search {
    latitude: f64,
    longitude: f64,
    radius_m: f64,
    limit: usize,
}

#[derive(Serialize)]
struct Page {
    data: Vec<Found>,
}

#[derive(Serialize)]
struct Found {
    id: String,
    distance_m: f64,
}

pub fn routes(redis_url: &str) -> anyhow::Result<impl Fn(&mut ServiceConfig) + Clone + Send + use<>> {
    let client = redis::Client::open(redis_url)?;
    Ok(move |routes: &mut ServiceConfig| {
        routes.app_data(WorkerRedis::new(&client)).route("/v1/nearby", web::get().to(search));
    })
}

async fn search(redis: Data<WorkerRedis>, search: Query<Search>) -> actix_web::Result<Json<Page>> {
    let mut command = redis::cmd("GEOSEARCH");
    command.arg((KEY, "FROMLONLAT", search.longitude, search.latitude, "BYRADIUS", search.radius_m, "m"));
    command.arg(("ASC", "COUNT", search.limit, "WITHDIST"));
    let mut connection = redis.connection().await.map_err(ErrorInternalServerError)?;
    let found: Vec<(String, f64)> = command.query_async(&mut connection).await.map_err(ErrorInternalServerError)?;
    Ok(Json(Page { data: found.into_iter().map(|(id, distance_m)| Found { id, distance_m }).collect() }))
}
