//! `HEAD`, and the methods that a path takes.

use std::collections::HashMap;

use actix_web::HttpRequest;
use actix_web::dev::ServiceRequest;
use actix_web::http::Method;

/// The methods of each of the API's patterns.
#[derive(Default)]
pub(crate) struct RouteMethods(pub HashMap<String, Vec<Method>>);

/// Tells the methods of a pattern that is no part of the API. Without it, such a pattern takes only `GET`.
pub struct PageMethods(pub fn(&str) -> &'static [Method]);

/// The server has noted the method already, and leaves the reply's body out.
pub(crate) fn route_head_as_get(request: &mut ServiceRequest) {
    if request.method() == Method::HEAD {
        request.head_mut().method = Method::GET;
    }
}

/// The value of `Allow`.
pub(super) fn allowed(request: &HttpRequest) -> String {
    let pattern = request.match_pattern().unwrap_or_default();
    let of_api = request.app_data::<RouteMethods>().and_then(|routes| routes.0.get(&pattern));
    let of_page = || request.app_data::<PageMethods>().map(|pages| pages.0(&pattern));
    let methods = of_api.map(Vec::as_slice).or_else(of_page).unwrap_or(&[Method::GET]);
    let head = methods.contains(&Method::GET).then_some("HEAD");
    methods.iter().map(Method::as_str).chain(head).collect::<Vec<_>>().join(", ")
}
