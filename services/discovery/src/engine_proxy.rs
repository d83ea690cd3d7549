//! Passes the page's claims and wallet on to the engine, so that the page needs one origin and the engine no CORS.

use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Payload, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use anyhow::Context;
use reqwest::{Client, Method, Url, redirect};
use secrecy::ExposeSecret;
use service_kit::http::body::{BODY_TIMEOUT, BodyReader, KIB};
use service_kit::http::connection::ClientConnection;
use service_kit::http::idempotency;
use service_kit::settings::local_url;
use service_kit::{Problem, Settings};
use tokio::sync::Semaphore;

const HEADERS_THERE: [&str; 4] = ["authorization", idempotency::HEADER, "traceparent", "x-request-id"];
const HEADERS_BACK: [&str; 3] = ["content-type", "retry-after", "www-authenticate"];
const MAX_BODY_BYTES: usize = 4 * KIB;
/// Each takes one of the files that a process keeps for itself.
const CALLS_AT_ONCE: usize = 128;
const TURN_WAIT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(35);

pub struct Engine {
    client: Client,
    url: String,
    calls: Semaphore,
}

impl Engine {
    pub fn new(settings: &Settings, in_process: Option<String>) -> anyhow::Result<Self> {
        let set =
            settings.discovery.engine_url.as_ref().map(|url| url.expose_secret().trim_end_matches('/').to_owned());
        let url = set.or(in_process).unwrap_or_else(|| local_url(settings.engine.listen));
        web_url(&url).context("discovery.engine_url")?;
        Ok(Self { client: direct_client(TIMEOUT)?, url, calls: Semaphore::new(CALLS_AT_ONCE) })
    }
}

pub fn web_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.context("must be a URL that begins http:// or https://")
}

/// What it sends is secret, so it goes through no proxy and follows no redirect.
pub fn direct_client(timeout: Duration) -> reqwest::Result<Client> {
    service_kit::http::client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(timeout).build()
}

pub fn routes(config: &mut ServiceConfig) {
    let coupons = web::resource("/v1/customers/{id}/coupons");
    config.service(coupons.route(web::get().to(pass_on)).route(web::post().to(pass_on)));
    config.service(web::resource("/v1/customers/{id}/progress").route(web::get().to(pass_on)));
    config.service(web::resource("/v1/customers/{id}/referral-codes").route(web::post().to(pass_on)));
    config.service(web::resource("/v1/customers/{id}/coupons/{coupon_id}/code").route(web::post().to(pass_on)));
}

async fn pass_on(
    request: HttpRequest,
    client: ClientConnection,
    body: Payload,
    engine: Data<Engine>,
) -> Result<HttpResponse, Problem> {
    let body = BodyReader::new(&request, body.into_inner(), MAX_BODY_BYTES as u64, BODY_TIMEOUT)?.read_whole().await?;
    let method = if request.method() == "POST" { Method::POST } else { Method::GET };
    let url = format!("{}{}?{}", engine.url, request.path(), request.query_string());
    let mut call = engine.client.request(method, url).body(body.freeze());
    for (name, value) in HEADERS_THERE.into_iter().filter_map(|name| Some((name, request.headers().get(name)?))) {
        call = call.header(name, value.as_bytes());
    }

    let _turn = tokio::time::timeout(TURN_WAIT, engine.calls.acquire()).await.map_err(|_| Problem::overloaded())?;
    // As in the engine's own queues, somebody who has given up waiting must not take the stock.
    if client.was_abandoned() {
        return Err(Problem::overloaded());
    }
    let failed = |error: reqwest::Error| Problem::unreachable("The engine", anyhow::Error::from(error.without_url()));
    let answer = call.send().await.map_err(failed)?;
    let mut reply = HttpResponse::build(StatusCode::from_u16(answer.status().as_u16()).map_err(Problem::internal)?);
    for (name, value) in HEADERS_BACK.into_iter().filter_map(|name| Some((name, answer.headers().get(name)?))) {
        reply.insert_header((name, value.as_bytes()));
    }
    Ok(reply.body(answer.bytes().await.map_err(failed)?))
}
