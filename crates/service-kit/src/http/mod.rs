//! The conventions that both APIs share.

pub mod body;
pub mod connection;
pub mod csv_export;
pub mod idempotency;
pub(crate) mod observe;
pub mod openapi;
pub mod problem;
pub mod query;
pub mod reply;
pub(crate) mod stalls;
mod store_errors;

use actix_web::http::StatusCode;
use actix_web::web::{self, PathConfig, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};

use problem::Problem;

/// Makes the refusals that actix would give by itself into problems too.
pub(crate) fn conventions(routes: &mut ServiceConfig) {
    routes
        .app_data(PathConfig::default().error_handler(|_, request| unknown_resource(request).into()))
        .default_service(web::to(unknown_route));
}

/// A malformed id names nothing, so it gets the same reply as an unknown one: `/templates/{id}` → `template_not_found`.
fn unknown_resource(request: &HttpRequest) -> Problem {
    let pattern = request.match_pattern().unwrap_or_default();
    let collection = pattern.split("s/{").next().and_then(|start| start.rsplit('/').next());
    Problem::not_found(&collection.unwrap_or("resource").replace('-', "_"))
}

async fn unknown_route(request: HttpRequest) -> Result<HttpResponse, Problem> {
    Err(if request.resource_map().has_resource(request.path()) {
        let detail = format!("This path does not take {}.", request.method());
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
    } else {
        Problem::new(StatusCode::NOT_FOUND, "route_not_found", "There is no such route; /openapi.json lists them.")
    })
}
