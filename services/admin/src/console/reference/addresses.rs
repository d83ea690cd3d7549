//! Where a reader of the reference reaches each service.

use std::net::SocketAddr;

use actix_web::HttpRequest;
use actix_web::http::uri::Authority;
use service_kit::Settings;

pub struct Addresses {
    admin: SocketAddr,
    engine: SocketAddr,
    engine_url: Option<String>,
}

impl Addresses {
    pub fn new(settings: &Settings) -> Self {
        let engine_url = settings.engine.public_url.as_ref().map(|url| url.trim_end_matches('/').to_owned());
        Self { admin: settings.admin.listen, engine: settings.engine.listen, engine_url }
    }

    /// The one at which the reader has reached this page.
    pub fn admin(&self, request: &HttpRequest) -> String {
        let scheme = if request.connection_info().scheme() == "https" { "https" } else { "http" };
        format!("{scheme}://{}", authority(request).map_or(self.admin.to_string(), |it| it.to_string()))
    }

    pub fn engine(&self, request: &HttpRequest) -> String {
        let on_same_host = |authority: Authority| format!("{}:{}", authority.host(), self.engine.port());
        let guessed = || format!("http://{}", authority(request).map_or(self.engine.to_string(), on_same_host));
        self.engine_url.clone().unwrap_or_else(guessed)
    }
}

/// It comes from a header and goes into a command, so it may have only what a host and a port need.
fn authority(request: &HttpRequest) -> Option<Authority> {
    let host = request.connection_info().host().to_owned();
    host.parse().ok().filter(|_| host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c)))
}
