//! A server closes an idle connection without reading what has just arrived on it. No client of ours may lose a request so.

use std::time::Duration;

use serde_json::json;
use testkit::FaultProxy;
use testkit::app::{App, Client, OPERATOR_KEY, Tier, WITH_DISCOVERY};

/// The least `http.keep_alive_seconds`, less the half second by which a server's own clock may trail.
const SHORTEST_KEEP_ALIVE: Duration = Duration::from_millis(500);

/// The proxy, and its URL.
async fn engine_behind_a_proxy(app: &App) -> (FaultProxy, String) {
    let proxy = FaultProxy::start(url::Url::parse(&app.engine.base_url).unwrap().port().unwrap()).await;
    let url = format!("http://127.0.0.1:{}", proxy.port());
    (proxy, url)
}

async fn claims_before_and_after_an_idle_time(app: &App, proxy: &FaultProxy, client: &Client) {
    let id = app.admin.template(json!({})).await;
    client.claim(&id, "ann").await.is(201);

    tokio::time::sleep(SHORTEST_KEEP_ALIVE).await;
    proxy.close_open_connections_at_next_request();

    client.claim(&id, "bob").await.is(201);
}

#[tokio::test]
async fn discovery_loses_no_claim_when_the_engine_closes_an_idle_connection() {
    let app = App::start(Tier::Embedded).await;
    let (proxy, url) = engine_behind_a_proxy(&app).await;
    let discovery = app.backing.spawn_with("couponry", &[WITH_DISCOVERY, ("DISCOVERY__ENGINE_URL", &url)]).await;

    claims_before_and_after_an_idle_time(&app, &proxy, &discovery.client("discovery").with_key(OPERATOR_KEY)).await;
}

#[tokio::test]
async fn the_tests_own_client_loses_no_claim_when_the_engine_closes_an_idle_connection() {
    let app = App::start(Tier::Embedded).await;
    let (proxy, url) = engine_behind_a_proxy(&app).await;

    claims_before_and_after_an_idle_time(&app, &proxy, &Client::new(&url).with_key(OPERATOR_KEY)).await;
}
