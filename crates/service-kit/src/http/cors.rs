//! Lets pages on the configured origins call a public API.

use actix_cors::Cors;
use actix_web::http::header::{AUTHORIZATION, CONTENT_TYPE, ETAG, IF_NONE_MATCH, RETRY_AFTER};
use actix_web::http::{Method, Uri};
use anyhow::ensure;

use crate::http::idempotency;
use crate::settings::List;

/// The longest that browsers keep a preflight's answer. Each preflight saved is one request fewer in a sale.
const PREFLIGHT_SECONDS: usize = 7200;

#[derive(Clone)]
pub struct Origins(Vec<String>);

impl Origins {
    /// `None` when there are none, so that requests need not pass the middleware at all.
    pub fn new(setting: &List) -> anyhow::Result<Option<Self>> {
        let origins: Vec<String> =
            setting.iter().map(|origin| origin.trim_end_matches('/').to_ascii_lowercase()).collect();
        for origin in &origins {
            let is_origin = |uri: Uri| uri.scheme().is_some() && uri.path_and_query().is_none_or(|rest| rest == "/");
            let is_valid = origin == "*" || (!origin.contains('*') && origin.parse().is_ok_and(is_origin));
            ensure!(
                is_valid,
                "engine.cors_origins: {origin} is neither an origin, such as https://shop.example, nor *"
            );
        }
        Ok((!origins.is_empty()).then_some(Self(origins)))
    }

    pub fn middleware(&self, writing_methods: &[Method]) -> Cors {
        let cors = Cors::default()
            .allowed_methods([&[Method::GET, Method::HEAD], writing_methods].concat())
            .allowed_headers([AUTHORIZATION, CONTENT_TYPE, IF_NONE_MATCH])
            .allowed_headers([idempotency::HEADER, "X-Request-Id", "traceparent", "tracestate", "baggage"])
            .expose_headers([ETAG.as_str(), RETRY_AFTER.as_str(), "x-request-id"])
            .max_age(PREFLIGHT_SECONDS);
        if self.0.iter().any(|origin| origin == "*") {
            return cors.allow_any_origin().send_wildcard();
        }
        self.0.iter().fold(cors, |cors, origin| cors.allowed_origin(origin))
    }
}
