//! `HEAD`, and the methods that a path takes.

use std::collections::HashMap;

use actix_web::HttpRequest;
use actix_web::dev::ServiceRequest;
use actix_web::http::Method;

/// The methods of each of the API's patterns.
#[derive(Default)]
pub(crate) struct RouteMethods(pub HashMap<String, Vec<Method>>);

/// The server has noted the method already, and leaves the reply's body out.
pub(crate) fn route_head_as_get(request: &mut ServiceRequest) {
    if request.method() == Method::HEAD {
        request.head_mut().method = Method::GET;
    }
}

/// The value of `Allow`. A path that is no part of the API is a page or a document.
pub(super) fn allowed(request: &HttpRequest) -> String {
    let known = request.app_data::<RouteMethods>().and_then(|routes| routes.0.get(&request.match_pattern()?));
    let methods = known.map_or(&[Method::GET][..], Vec::as_slice);
    let head = methods.contains(&Method::GET).then_some("HEAD");
    methods.iter().map(Method::as_str).chain(head).collect::<Vec<_>>().join(", ")
}
