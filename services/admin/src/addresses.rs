//! Where the caller reaches each service, for the links that it is given and for the API reference.

use std::net::SocketAddr;

use actix_web::HttpRequest;
use actix_web::http::uri::Authority;
use service_kit::Settings;
use service_kit::settings::DISCOVERY_PORT;

pub struct Addresses {
    admin: Service,
    engine: Service,
    discovery: Service,
    pub has_mail_server: bool,
}

struct Service {
    listen: SocketAddr,
    public_url: Option<String>,
}

impl Addresses {
    pub fn new(settings: &Settings) -> Self {
        let (engine, discovery) = (&settings.engine, &settings.discovery);
        let usual = SocketAddr::new(engine.listen.ip(), DISCOVERY_PORT);
        Self {
            has_mail_server: settings.mail.url.is_some(),
            admin: Service { listen: settings.admin.listen, public_url: settings.admin.public_url().map(String::from) },
            engine: Service { listen: engine.listen, public_url: engine.public_url.clone() },
            discovery: Service { listen: discovery.listen.unwrap_or(usual), public_url: discovery.public_url.clone() },
        }
    }

    /// Unless it is set, the one at which the caller has reached this service.
    pub fn admin(&self, request: &HttpRequest) -> String {
        let scheme = if request.connection_info().scheme() == "https" { "https" } else { "http" };
        let reached =
            || format!("{scheme}://{}", authority(request).map_or(self.admin.listen.to_string(), |it| it.to_string()));
        self.admin.public_url.clone().unwrap_or_else(reached)
    }

    pub fn engine(&self, request: &HttpRequest) -> String {
        self.engine.url(request)
    }

    pub fn discovery(&self, request: &HttpRequest) -> String {
        self.discovery.url(request)
    }
}

impl Service {
    fn url(&self, request: &HttpRequest) -> String {
        let on_same_host = |authority: Authority| format!("{}:{}", authority.host(), self.listen.port());
        let guessed = || format!("http://{}", authority(request).map_or(self.listen.to_string(), on_same_host));
        self.public_url.as_ref().map_or_else(guessed, |url| url.trim_end_matches('/').to_owned())
    }
}

/// It comes from a header and goes into a command, so it may have only what a host and a port need.
fn authority(request: &HttpRequest) -> Option<Authority> {
    let host = request.connection_info().host().to_owned();
    host.parse().ok().filter(|_| host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c)))
}
