use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier};

use crate::console_chromium::{as_acme, signed_in};

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_merchant_manages_locations_and_the_operator_rewards_in_chromium() {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    browser.click("Locations").await;
    browser.shows("No locations yet").await;
    for (label, text) in [("Name", "<b>Square"), ("Category", "Bakery"), ("Position", "152.52, 13.405")] {
        browser.fill(label, text).await;
    }
    browser.click("Add the location").await;
    browser.shows("The latitude, which comes first, must be").await;
    browser.fill("Position", "52.52, 13.405").await;
    browser.click("Add the location").await;
    browser.shows("The location is added").await;
    browser.photograph("locations").await;
    browser.click("<b>Square").await;
    browser.shows("Delete").await;
    browser.fill("Address", "1 Square").await;
    browser.click("Save").await;
    browser.shows("The changes are saved").await;
    browser.photograph("location").await;
    let stored = &app.admin.list("/admin/v1/shops/acme/locations").await[0];
    assert_eq!([&stored["address"], &stored["latitude"]], [&json!("1 Square"), &json!(52.52)]);
    browser.click("Delete…").await;
    browser.click("Delete").await;
    browser.shows("No locations yet").await;
    drop(browser);

    let template = app.admin.template(json!({})).await;
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    let rewards = async || app.admin.get("/admin/v1/check-in-rewards").await.is(200);
    browser.click("Check-in rewards").await;
    browser.fill("Days in a row", "7").await;
    browser.fill("Coupon", "Spring").await;
    browser.click("Add the reward").await;
    browser.shows("7 days").await;
    browser.fill("Time zone", "Asia/Tokyo").await;
    browser.click("Save the time zone").await;
    let expected = json!({"time_zone": "Asia/Tokyo", "rewards": [{"streak": 7, "template_id": template}]});
    testkit::eventually("the zone", async || rewards().await == expected).await;
    browser.open("/admin/check-in-rewards").await;
    browser.photograph("check-in-rewards").await;
    browser.click("Remove").await;
    browser.shows("No rewards yet").await;
    assert_eq!(rewards().await, json!({"time_zone": "Asia/Tokyo", "rewards": []}));
}
