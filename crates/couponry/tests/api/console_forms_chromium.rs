//! The console's forms in a real browser, with Back, colleagues and sessions that end.

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Browser, Key, OPERATOR_KEY, Tier, id_of};

use crate::console_chromium::signed_in;

async fn start() -> (App, Browser) {
    let app = App::start(Tier::Embedded).await;
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    (app, browser)
}

async fn fill_draft(browser: &Browser, more: &[(&str, &str)]) {
    browser.open("/admin/templates/new").await;
    browser.click("Sale").await;
    browser.click("By claiming it").await;
    for (label, text) in [("Name", "Spring"), ("Stock", "500"), ("Ends", "2099-01-01T00:00")].iter().chain(more) {
        browser.fill(label, text).await;
    }
}

async fn end_sessions(app: &App) {
    app.backing.sql().await.execute_unprepared("DELETE FROM console_sessions").await.unwrap();
}

async fn sign_in_again(browser: &Browser, key: &str) {
    browser.fill("Key", key).await;
    browser.click("Sign in").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn editing_saves_only_what_was_touched() {
    let (app, browser) = start().await;
    let id = app.admin.template(json!({"description": "One\nTwo"})).await;
    let colleague =
        async |patch| app.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&patch).await.is(200);
    let stored = async || {
        let template = app.admin.read_template(&id).await;
        json!(["name", "description", "claimable", "pinned"].map(|name| &template[name]))
    };
    browser.open(&format!("/admin/templates/{id}/edit")).await;
    colleague(json!({"claimable": false})).await;
    browser.fill("Name", "Mine").await;
    browser.click("Save").await;
    browser.shows("The changes are saved").await;
    assert_eq!(stored().await, json!(["Mine", "One\nTwo", false, false]));

    colleague(json!({"name": "Theirs", "pinned": true})).await;
    browser.back().await;
    browser.shows("Theirs Active").await;
    browser.fill("Description", "Typed").await;
    browser.click("Overview").await;
    browser.shows("Details").await;
    browser.back().await;
    assert_eq!(browser.value("Description").await, "Typed");
    colleague(json!({"description": "Also theirs", "claimable": true})).await;
    browser.click("Save").await;
    browser.shows("Somebody changed this to “Also theirs”").await;
    browser.photograph("edit-conflict").await;
    browser.click("Save").await;
    browser.shows("The changes are saved").await;
    assert_eq!(stored().await, json!(["Theirs", "Typed", true, true]));

    browser.click("Edit").await;
    browser.shows("Expect a rush").await;
    browser.back().await;
    browser.shows("Details").await;
    browser.stops_showing("The changes are saved").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn going_back_to_a_form_that_created_a_template_makes_no_second_one_unasked() {
    let (app, browser) = start().await;
    fill_draft(&browser, &[("Percentage", "15"), ("Currency", "USD")]).await;
    browser.click("Create the template").await;
    browser.shows("The template is created").await;
    let first = browser.path().await;

    browser.back().await;
    browser.shows("15% off at every shop").await;
    browser.click("Create the template").await;
    browser.shows("no second one was made").await;
    assert_eq!(browser.path().await, first);

    browser.back().await;
    browser.fill("Name", "Summer").await;
    browser.click("Create the template").await;
    browser.shows("You have created a template from this form already").await;
    assert_eq!(app.admin.list("/admin/v1/templates").await.len(), 1);
    browser.click("Create the template").await;
    browser.shows("Summer Active").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn terms_that_would_not_work_are_refused_or_warned_of_before_saving() {
    let (app, browser) = start().await;
    fill_draft(&browser, &[("Minimum spend", "50"), ("Budget", "5")]).await;
    browser.click("An amount off").await;
    browser.fill("Amount", "10").await;
    browser.click("By SKU, or by several tags at once").await;
    browser.fill("Only these SKUs", "A-1, B-2").await;
    browser.click("Create the template").await;
    browser.shows("Nothing is created yet").await;
    browser.fill("Only these SKUs", " A-1,\nB-2 ;\nC-3 D-4").await;
    browser.stops_showing("Nothing is created yet").await;
    assert!(!browser.remark("Only these SKUs").await.contains("a line of its own"));

    // A discount on shipping that was limited to products would never apply.
    browser.click("Free shipping").await;
    browser.shows("Free shipping at every shop, on a spend of 50.00 EUR or more on goods.").await;
    browser.stops_showing("Only these SKUs").await;
    browser.click("Sale").await;
    browser.shows("on a spend of 50.00 EUR or more on those SKUs alone").await;
    browser.click("Create the template").await;
    browser.shows("Nothing is saved yet").await;
    browser.shows("The budget of 5.00 EUR is less than one discount of 10.00 EUR").await;
    browser.shows("“C-3 D-4” is read as one SKU").await;
    browser.photograph("new-warnings").await;
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    browser.click("Go ahead").await;
    browser.shows("Only these SKUs A-1 B-2 C-3 D-4").await;
    browser.photograph("overview-out-of-budget").await;
    browser.click("Download the list").await;
    assert_eq!(browser.downloaded("skus-platform-Spring.csv").await, "\u{feff}sku\nA-1\nB-2\nC-3 D-4\n");

    browser.click("Codes").await;
    browser.fill("Single-use codes", "5,000").await;
    browser.click("Generate").await;
    browser.shows("That makes 5,000 codes for a stock of 500 left").await;
    browser.shows("No codes").await;
    browser.click("Go ahead").await;
    browser.shows("5,000 single-use codes").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_session_that_ends_loses_no_work_and_no_time_zone() {
    let app = App::start(Tier::Embedded).await;
    let browser = Browser::start(&app.admin.base_url).await;
    browser.open("/").await;
    browser.fill("Time zone", "Asia/Tokyo").await;
    sign_in_again(&browser, OPERATOR_KEY).await;
    browser.shows("Asia/Tokyo time").await;

    fill_draft(&browser, &[("Percentage", "15")]).await;
    browser.click("A description").await;
    browser.fill("Description", "One & \"two\"\nThree").await;
    browser.click("With a code").await;
    end_sessions(&app).await;
    browser.click("Create the template").await;
    browser.shows("Your session has ended").await;
    browser.photograph("sign-in-with-work").await;
    sign_in_again(&browser, "mistyped").await;
    browser.shows("unknown or revoked").await;
    sign_in_again(&browser, OPERATOR_KEY).await;
    browser.shows("nothing was done yet").await;
    browser.shows("Asia/Tokyo time").await;
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    browser.click("Create the template").await;
    browser.shows("The template is created").await;
    let stored = &app.admin.list("/admin/v1/templates").await[0];
    let facts = json!(["description", "claimable", "ends_at"].map(|name| &stored[name]));
    assert_eq!(facts, json!(["One & \"two\"\nThree", false, "2098-12-31T15:00:00Z"]));

    browser.click("Ledger").await;
    browser.fill("First day", "2001-03-01").await;
    browser.fill("Last day", "2001-03-31").await;
    end_sessions(&app).await;
    browser.click("Download as CSV").await;
    sign_in_again(&browser, OPERATOR_KEY).await;
    browser.shows("Start the download once more").await;
    browser.click("Download as CSV").await;
    browser.downloaded("ledger-all-shops-2001-03-01-to-2001-03-31.csv").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn disabling_a_code_offers_to_revoke_its_coupons() {
    let (app, browser) = start().await;
    let template = app.admin.template(json!({})).await;
    app.admin.create_code(&template, "LEAK").await.is(201);
    app.engine.claim_code("LEAK", "ann").await.is(201);
    browser.open(&format!("/admin/templates/{template}/codes")).await;

    browser.click("Disable…").await;
    browser.shows("Disable the code LEAK?").await;
    browser.click("Also revoke its unused coupons").await;
    browser.photograph("code-disable").await;
    browser.click("Disable").await;

    browser.shows("LEAK Disabled 1 coupon revoked.").await;
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "revoked");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn enter_never_creates_and_a_warning_is_in_view_and_is_confirmed_apart() {
    let (app, browser) = start().await;
    browser.resize(1280, 800).await;
    fill_draft(&browser, &[("Percentage", "5")]).await;
    browser.type_keys(&Key::Enter).await;
    browser.fill("Item 1 price", "20").await;
    let is_uncovered = "(field => { field.scrollIntoView(); const box = field.getBoundingClientRect();
        return document.elementFromPoint(box.right - 5, box.top + 5) === field })(document.querySelector('#item_shop_1'))";
    assert_eq!(browser.evaluate(is_uncovered).await, true);
    browser.type_keys(&Key::Enter).await;
    browser.shows("Takes off 1.00 EUR").await;
    browser.click("Forecast the cost").await;
    browser.shows("nothing to forecast from").await;

    browser.fill("Percentage", "50").await;
    for _ in 0..2 {
        browser.click("Create the template").await;
        browser.shows("This takes as much as 50% off every product. Check the discount. Nothing is saved yet").await;
        let box_ = browser.evaluate("document.querySelector('dialog:modal').getBoundingClientRect()").await;
        assert!(box_["top"].as_f64() >= Some(0.0) && box_["bottom"].as_f64() <= Some(800.0), "{box_}");
        browser.type_keys(&Key::Enter).await;
        browser.stops_showing("Nothing is saved yet").await;
    }
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    browser.resize(390, 844).await;
    browser.click("Create the template").await;
    browser.shows("Nothing is saved yet").await;
    browser.photograph("new-confirm").await;
    browser.click("Go ahead").await;
    browser.shows("The template is created").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn work_that_finishes_does_not_reload_the_page_over_what_is_typed() {
    let (app, browser) = start().await;
    let template = app.admin.template(json!({"stock": null})).await;
    let batch =
        app.admin.post(&format!("/admin/v1/templates/{template}/codes"), json!({"count": 5_000_000})).await.is(202);
    browser.open(&format!("/admin/templates/{template}/codes")).await;
    browser.shows("still to be generated").await;
    browser.fill("A code of your own", "HALF-TYP").await;

    app.admin.act(&format!("/admin/v1/code-batches/{}/cancel", id_of(&batch))).await.is(200);

    browser.shows("Reload the page to see it").await;
    assert_eq!(browser.value("A code of your own").await, "HALF-TYP");
}
