use serde_json::json;
use testkit::app::{App, Browser, Tier};
use testkit::free_port;

use super::{automate, sell, settle};

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_stamp_card_is_made_from_its_recipe_and_seen_by_support_and_the_customer() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = App::start_with(Tier::Embedded, &[("DISCOVERY__LISTEN", &address)]).await;
    let shop = app.shop("acme").await;
    let referral = json!({"type": "referral", "friend_template_id": shop.template(json!({})).await});
    automate(&shop, json!({"name": "Tell a friend", "trigger": referral}), json!({})).await;
    shop.template(json!({"name": "A free coffee", "stock": 1, "per_customer_limit": null})).await;
    let browser = Browser::start(&app.admin.base_url).await;
    browser.open("/admin/automations").await;
    browser.fill("Key", &app.key(json!({"role": "shop", "shop_id": "acme"})).await).await;
    browser.click("Sign in").await;
    browser.shows("Start from a recipe").await;
    browser.photograph("automations").await;

    browser.open("/admin/automations/new?recipe=stamps").await;
    for (label, text) in [("Coupon", "A free coffee"), ("Counting", "Money spent"), ("For every", "ten")] {
        browser.fill(label, text).await;
    }
    browser.click("Create the automation").await;
    assert!(!browser.remark("For every").await.is_empty());
    browser.fill("For every", "12,50").await;
    browser.photograph("automation-form").await;
    browser.click("Create the automation").await;
    browser.shows("For every 12.50").await;
    sell(&app, "ann", json!([{"shop_id": "acme", "unit_price": 3000}])).await;
    settle(&app).await;
    browser.click("Show").await;
    browser.shows("has refused 1 reward").await;
    browser.photograph("automation").await;
    browser.click("Try them again").await;
    browser.shows("being tried again").await;
    browser.click("ann").await;
    browser.shows("5.00 of 12.50").await;
    browser.photograph("support-progress").await;

    let phone = Browser::start(&format!("http://{address}")).await;
    phone.resize(390, 844).await;
    phone.open(&format!("/#token={}", crate::browsers::token(&app, "ann").await)).await;
    phone.click("Wallet").await;
    phone.click("Get my code").await;
    phone.shows("5.00 of 12.50").await;
    phone.stops_showing("Get my code").await;
    let code = phone.evaluate("document.querySelector('.sharing strong').textContent").await;
    assert_eq!(app.engine.claim_code(code.as_str().unwrap(), "bob").await.status, 201);
    phone.photograph("wallet-progress").await;
    assert_eq!(phone.complaints().await, [json!(null); 0]);
}
