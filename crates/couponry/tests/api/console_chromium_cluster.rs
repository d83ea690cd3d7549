//! The console on the cluster tier, in a real browser.

use serde_json::json;
use testkit::app::{App, Browser, OPERATOR_KEY, PrivateServer, Tier};
use testkit::{HttpsProxy, eventually};

use crate::console_chromium::signed_in;

async fn check_until(browser: &Browser, card: &str, words: &str) {
    eventually(words, async || {
        browser.open("/admin/health").await;
        let shown = browser.evaluate(&format!("document.getElementById('{card}').innerText")).await;
        shown.as_str().is_some_and(|text| text.contains(words))
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Chromium, PostgreSQL, Redis and Kafka: run scripts/test"]
async fn health_follows_dead_letters_and_outages_of_redis_and_kafka() {
    let kafka = PrivateServer::start("kafka").await;
    let app = App::start_with(Tier::Cluster, &[("KAFKA__BROKERS", &kafka.address)]).await;
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    check_until(&browser, "filter", "Healthy").await;

    app.backing.topic("grants.v1").await.send("key", [r#"{"<b>no</b>": "grant"}"#.to_owned()]).await;
    check_until(&browser, "dead-letters", "1 message could not be served").await;
    browser.shows("grants.v1").await;
    browser.photograph("health-dead-letters").await;
    app.backing.output(&["dead-letters", "discard"]).await;
    check_until(&browser, "dead-letters", "Healthy").await;

    app.redis().kill();
    kafka.crash().await;
    app.admin.template(json!({})).await;
    check_until(&browser, "filter", "Check that Redis is running").await;
    browser.shows("Check that Kafka is running").await;
    browser.shows("waiting, since").await;
    browser.photograph("health-outage").await;

    app.redis().restart().await;
    kafka.recover().await;
    check_until(&browser, "dead-letters", "Healthy").await;
    check_until(&browser, "filter", "Healthy").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium, nginx, PostgreSQL, Redis and Kafka: run scripts/test"]
async fn signing_in_and_saving_work_behind_nginx_whatever_it_forwards() {
    let app = App::start(Tier::Cluster).await;
    for (index, directives) in
        ["", "proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;"].iter().enumerate()
    {
        let template = app.admin.template(json!({})).await;
        let proxy = HttpsProxy::start(&app.admin.base_url, directives).await;
        let browser = signed_in(&proxy.url, OPERATOR_KEY).await;
        assert!(browser.cookie_is_secure("couponry_session").await);

        browser.open(&format!("/admin/templates/{template}/edit")).await;
        browser.fill("Name", &format!("Renamed {index}")).await;
        browser.click("Save").await;
        browser.shows("The changes are saved").await;
        browser.click("Distribute").await;
        browser.fill("Drop a CSV", &browser.file("list.csv", "customer_id\nann\n")).await;
        browser.shows("list.csv Checked").await;

        assert_eq!(app.admin.read_template(&template).await["name"], format!("Renamed {index}"));
        assert_eq!(browser.evaluate("location.origin").await, proxy.url);
        assert_eq!(browser.complaints().await, [json!(null); 0]);
    }
}
