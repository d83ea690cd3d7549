//! The conventions that both APIs share.

pub mod body;
pub mod client;
pub mod connection;
pub mod cors;
pub mod csv_export;
pub mod idempotency;
pub mod large_page;
pub mod methods;
pub(crate) mod observe;
pub mod openapi;
pub mod problem;
pub mod query;
pub mod reply;
pub(crate) mod stalls;
mod store_errors;

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, PathConfig, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
pub use observe::RoutedAs;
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

async fn unknown_route(request: HttpRequest) -> HttpResponse {
    if !request.resource_map().has_resource(request.path()) {
        let detail = "There is no such route; /openapi.json lists them.";
        return HttpResponse::from_error(Problem::new(StatusCode::NOT_FOUND, "route_not_found", detail));
    }
    let detail = format!("This path does not take {}.", request.method());
    let mut reply =
        HttpResponse::from_error(Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail));
    if let Ok(methods) = methods::allowed(&request).try_into() {
        reply.headers_mut().insert(header::ALLOW, methods);
    }
    reply
}

/// Only a reply that says otherwise may be kept by a cache.
pub(crate) fn forbid_storing_by_default(reply: &mut HttpResponse) {
    if !reply.headers().contains_key(header::CACHE_CONTROL) {
        reply.headers_mut().insert(header::CACHE_CONTROL, const { header::HeaderValue::from_static("no-store") });
    }
}
