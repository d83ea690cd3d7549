//! The console's notice of an unfinished upgrade.

use serde_json::json;
use testkit::app::{App, Browser, OPERATOR_KEY, Tier};
use testkit::eventually;

use super::released_database;

async fn has_notice(browser: &Browser) -> bool {
    browser.open("/admin/templates").await;
    browser.shows("Sign out").await;
    browser.evaluate("document.body.innerText.includes('The upgrade is unfinished')").await == true
}

#[tokio::test]
#[ignore = "needs Chromium, PostgreSQL, Redis and Kafka: run scripts/test"]
async fn only_the_operator_is_told_and_only_until_the_finish() {
    let app = App::start_on(released_database(Tier::Cluster).await).await;
    let browser = Browser::start(&app.admin.base_url).await;
    let sign_in = async |key: &str| {
        browser.fill("Key", key).await;
        browser.click("Sign in").await;
        browser.shows("Sign out").await;
    };
    browser.open("/").await;

    sign_in(&app.key(json!({"role": "shop", "shop_id": "acme"})).await).await;
    assert!(!has_notice(&browser).await);
    browser.click("Sign out").await;
    sign_in(OPERATOR_KEY).await;
    assert!(has_notice(&browser).await);
    browser.photograph("upgrade-unfinished").await;

    app.backing.output(&["migrate", "--finish"]).await;
    eventually("the notice to go", async || !has_notice(&browser).await).await;
}
