//! Promotions in the console, in a real browser.

use serde_json::{Value, json};
use testkit::app::{App, Browser, Tier};

use crate::console_chromium::as_acme;
use crate::promotion_examples::examples;

async fn start() -> (App, Browser) {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    (app, browser)
}

/// A step with no text is a click.
async fn go_through(browser: &Browser, steps: &[(&str, &str)]) {
    for (label, text) in steps {
        if text.is_empty() { browser.click(label).await } else { browser.fill(label, text).await }
    }
}

async fn newest_terms(app: &App) -> Value {
    let mut template = app.admin.get("/admin/v1/templates?limit=1").await.is(200)["data"][0].take();
    template
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["id", "campaign_id", "created_at", "starts_at"].contains(&name.as_str()));
    template
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn the_form_can_say_every_example_of_the_docs() {
    let (app, browser) = start().await;
    // The list shows the newest first, and the first examples are the ones to be found on its first page.
    for example in examples().into_iter().rev() {
        for mut terms in example.templates {
            terms["shop_id"] = json!("acme");
            let id = app.admin.template(terms).await;
            let original = newest_terms(&app).await;
            browser.open(&format!("/admin/templates/new?duplicate={id}")).await;
            browser.stops_showing("this form cannot show").await;
            browser.click("Create the template").await;
            browser.shows("The template is created").await;
            assert!(!browser.path().await.contains(&id));
            assert_eq!(newest_terms(&app).await, original, "{}", example.title);
        }
    }
    browser.click("Templates").await;
    for words in [
        "3 for 2",
        "Any 3 for 10.00 EUR",
        "Buy 1 and get 1 at 50% off",
        "Free shipping",
        "Shipping for 1.00 EUR",
        "No end",
    ] {
        browser.shows(words).await;
    }
    browser.photograph("promotions").await;
    browser.click("Calendar").await;
    browser.shows("Runs on Fridays from 17:00 to 19:00 (Europe/Berlin time)").await;
    browser.open("/admin/calendar?month=2099-03").await;
    let days = "[...[...document.querySelectorAll('.calendar li')].find(row => row.innerText.includes('Happy hour')).querySelectorAll('.month span')]
        .flatMap((day, place) => day.classList.contains('runs') ? [place + 1] : [])";
    assert_eq!(browser.evaluate(days).await, json!([6, 13, 20, 27]));
    browser.photograph("calendar-full").await;

    let id = app.admin.template(json!({"shop_id": "acme", "line_tags": {"any": ["a,b"]}})).await;
    browser.open(&format!("/admin/templates/new?duplicate={id}")).await;
    browser.shows("this form cannot show").await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn an_offer_is_typed_read_as_a_sentence_and_tried_before_it_exists() {
    let (app, browser) = start().await;
    browser.open("/admin/templates/new").await;
    browser.photograph("new-blank").await;
    let tiers = [("Tier 1 from", "50"), ("Tier 1 takes", "5%"), ("Tier 2 from", "100"), ("Tier 2 takes", "10%")];
    go_through(
        &browser,
        &[("Sale", ""), ("Percentage", "nonsense"), ("Spend and save", ""), ("Automatically", ""), ("Name", "Fridays")],
    )
    .await;
    go_through(&browser, &tiers).await;
    go_through(
        &browser,
        &[
            ("Except items tagged", "sale, gift card"),
            ("No end", ""),
            ("Only on some days or hours", ""),
            ("Friday", ""),
        ],
    )
    .await;
    browser
        .shows(
            "5% off from 50.00 EUR and 10% off from 100.00 EUR on items not tagged “sale” or “gift card” at acme, \
             counting the spend on those items alone, on Fridays (Europe/Berlin time). It applies by itself.",
        )
        .await;
    browser.stops_showing("Unlimited stock").await;

    go_through(&browser, &[("Item 1 price", "88"), ("At the time", "2099-03-26T12:00"), ("Price the cart", "")]).await;
    browser.shows("Fridays (draft) The offer does not run on this day").await;
    go_through(&browser, &[("At the time", "2099-03-27T12:00"), ("Price the cart", "")]).await;
    browser.shows("Fridays (draft) Takes off 4.40 EUR. Spend 12.00 EUR more for the next tier.").await;
    browser.photograph("new-tried").await;
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    browser.click("Create the template").await;
    browser.shows("with no end").await;
    browser.photograph("overview-automatic").await;

    app.admin.template(json!({"shop_id": "acme", "name": "Fiver", "min_spend": 10_000})).await;
    browser.click("Try a cart").await;
    go_through(
        &browser,
        &[
            ("Item 1 price", "30"),
            ("Quantity", "2"),
            ("At the time", "2099-03-27T12:00"),
            ("Fiver", ""),
            ("Price the cart", ""),
        ],
    )
    .await;
    browser.shows("What applies Fridays Takes off 3.00 EUR.").await;
    browser.shows("What does not, and why Fiver Spend 40.00 EUR more.").await;
    go_through(&browser, &[("Quantity", "4"), ("Price the cart", "")]).await;
    browser.shows("Won by Fridays: 12.00 EUR off Lost by Fiver").await;
    browser.shows("Fiver Fridays applies in its place.").await;
    browser.photograph("trial-priced").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn an_offer_for_a_code_is_not_public_and_is_corrected_extended_and_archived() {
    let (app, browser) = start().await;
    browser.open("/admin/templates/new").await;
    go_through(
        &browser,
        &[
            ("Sale", ""),
            ("Name", "Spring"),
            ("Percentage", "1"),
            ("Ends", "2098-01-01T00:00"),
            ("Create the template", ""),
        ],
    )
    .await;
    browser.shows("Choose how customers get it").await;
    go_through(&browser, &[("Discount code", ""), ("Code", "spring10"), ("Stock", "100"), ("Create the template", "")])
        .await;
    browser.shows("SPRING10").await;
    assert_eq!(newest_terms(&app).await["claimable"], false);
    app.engine.claim_code("spring10", "ann").await.is(201);

    go_through(&browser, &[("Overview", ""), ("Replace", ""), ("Percentage", "10")]).await;
    browser.shows("That is 99 now").await;
    browser.photograph("replace").await;
    browser.click("Replace the template").await;
    browser.shows("its codes now lead here").await;
    app.engine.claim_code("spring10", "bob").await.is(201);
    assert_eq!(app.engine.wallet("bob").await[0]["terms"]["discount"]["basis_points"], 1000);

    go_through(&browser, &[("Edit", ""), ("No end", ""), ("Save", "")]).await;
    browser.shows("Unused coupons are getting the new end").await;
    testkit::eventually("the coupon to follow", async || {
        app.engine.wallet("bob").await[0]["expires_at"] == "9999-12-31T23:59:59Z"
    })
    .await;
    go_through(&browser, &[("End…", ""), ("End", ""), ("Archive", "")]).await;
    browser.shows("The template is archived").await;
    browser.click("Templates").await;
    browser.stops_showing("10% off").await;
    go_through(&browser, &[("Status", "Archived"), ("Search", "")]).await;
    browser.shows("10% off").await;
}
