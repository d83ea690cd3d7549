//! A colleague's way in, through the real pages.

use testkit::app::{App, Browser, OPERATOR_KEY, Tier};

use super::{PASSWORD, code_at, colleague};

async fn photograph(browser: &Browser, name: &str) {
    for width in [390, 1280] {
        browser.resize(width, 800).await;
        assert_eq!(
            browser.evaluate("document.documentElement.scrollWidth <= innerWidth").await,
            true,
            "{name} at {width}"
        );
        browser.photograph(name).await;
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn somebody_is_invited_joins_and_signs_in_with_a_code() {
    let app = App::start(Tier::Embedded).await;
    app.shop("acme").await;
    colleague(&app, "support@example.com", "support", None).await;
    let browser = Browser::start(&app.admin.base_url).await;
    browser.open("/admin/people").await;
    browser.fill("Key", OPERATOR_KEY).await;
    browser.click("Sign in").await;
    browser.click("Change…").await;
    photograph(&browser, "people-change").await;
    browser.fill("New role", "Viewer: reads and exports").await;
    browser.click("Save").await;
    browser.shows("The changes are saved").await;
    for (label, text) in [("Email", "owner@example.com"), ("Name", "<b>Shop</b> owner"), ("Shop", "acme (acme)")] {
        browser.fill(label, text).await;
    }
    browser.fill("Role", "Owner: everything, with people and keys").await;
    browser.click("Make an invitation").await;
    browser.shows("Send this link to owner@example.com").await;
    photograph(&browser, "people").await;
    let link = browser.evaluate("document.querySelector('#link').value").await;
    browser.open("/admin/keys").await;
    photograph(&browser, "keys-of-operator").await;

    browser.open(link.as_str().unwrap().strip_prefix(&app.admin.base_url).unwrap()).await;
    photograph(&browser, "join").await;
    browser.fill("New password", PASSWORD).await;
    browser.fill("Repeat it", PASSWORD).await;
    browser.click("Save and sign in").await;
    browser.click("<b>Shop</b> owner").await;
    browser.shows("Authenticator app Off").await;
    photograph(&browser, "account").await;
    let (secret, now) =
        (browser.evaluate("document.querySelector('main code').innerText").await, chrono::Utc::now().timestamp());
    browser.fill("Code", &code_at(secret.as_str().unwrap(), now)).await;
    browser.fill("Your password", PASSWORD).await;
    browser.click("Turn it on").await;
    browser.shows("Authenticator app On").await;

    browser.click("Sign out").await;
    browser.shows("You are signed out").await;
    photograph(&browser, "sign-in-of-person").await;
    browser.fill("Email", "owner@example.com").await;
    browser.fill("Password", PASSWORD).await;
    browser.fill("Code", &code_at(secret.as_str().unwrap(), now + 30)).await;
    browser.click("Sign in").await;
    browser.shows("Owner · acme").await;
    assert_eq!(browser.complaints().await, Vec::<serde_json::Value>::new());
}

#[tokio::test]
#[ignore = "needs Chromium and Mailpit: run scripts/test"]
async fn a_forgotten_password_is_replaced_through_mailpit() {
    let (app, mailpit) = super::mailpit::start(Tier::Embedded).await;
    let browser = Browser::start(&app.admin.base_url).await;
    colleague(&app, "pat@example.com", "owner", None).await;
    browser.open("/admin/sign-in").await;
    photograph(&browser, "sign-in-with-mail").await;
    browser.click("I forgot my password").await;
    browser.shows("It is sent a link").await;
    browser.fill("Email", "pat@example.com").await;
    photograph(&browser, "forgot-password").await;
    browser.click("Send the link").await;
    browser.shows("a link is on its way").await;

    let is_the_link = |mail: &serde_json::Value| mail["Subject"].as_str().unwrap().contains("new password");
    let mail = testkit::eventually("the link", async || mailpit.messages().await.into_iter().find(is_the_link)).await;
    browser.open(&format!("/admin/join?token={}", super::token_of(super::mailpit::link_in(&mail)))).await;
    for label in ["New password", "Repeat it"] {
        browser.fill(label, "another password of the suite").await;
    }
    browser.click("Save and sign in").await;
    browser.shows("Live now").await;
    browser.open("/admin/webhooks").await;
    photograph(&browser, "webhooks").await;
}
