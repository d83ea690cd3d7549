//! Query strings, with errors that name the parameter.

use std::collections::HashSet;
use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::http::Method;
use actix_web::{FromRequest, HttpRequest};
use serde::de::DeserializeOwned;

use crate::Problem;

pub struct Query<T>(pub T);

/// The routes that take no query parameter, by method and pattern. A route that takes some refuses unknown ones as it
/// reads them, but these have nothing to read them with.
#[derive(Default)]
pub(crate) struct RoutesWithoutQuery(pub HashSet<(Method, String)>);

/// Refuses a parameter on a route that takes none. Otherwise `?dry_run=true` on the wrong route would act for real.
pub fn refuse_unexpected(request: &HttpRequest) -> Result<(), Problem> {
    let Some((name, _)) = form_urlencoded::parse(request.query_string().as_bytes()).next() else { return Ok(()) };
    let route = (request.method().clone(), request.match_pattern().unwrap_or_default());
    match request.app_data::<RoutesWithoutQuery>() {
        Some(routes) if routes.0.contains(&route) => {
            Err(Problem::invalid(name, "is unknown: this route takes no query parameters"))
        }
        _ => Ok(()),
    }
}

impl<T: DeserializeOwned> Query<T> {
    pub fn parse(query: &str) -> Result<T, Problem> {
        let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(pairs)
            .map_err(|error| Problem::invalid_at(error.path(), &error.inner().to_string()))
    }
}

impl<T: DeserializeOwned> FromRequest for Query<T> {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::parse(request.query_string()).map(Self))
    }
}
