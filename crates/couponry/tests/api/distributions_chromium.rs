//! The console's pages for a distribution, in a real browser.

use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Browser, OPERATOR_KEY, Tier, id_of};

use crate::console_chromium::signed_in;
use crate::distributions::file_of;

async fn start() -> (App, Browser, String) {
    let app = App::start(Tier::Embedded).await;
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    let template = app.admin.template(json!({})).await;
    (app, browser, template)
}

async fn open(browser: &Browser, distribution: &Value) {
    browser.open(&format!("/admin/distributions/{}", id_of(distribution))).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_merchant_sees_what_was_read_and_is_asked_before_a_list_goes_twice() {
    let (app, browser, template) = start().await;
    let ids: String = (101..=140).map(|id| format!("{id}\n")).collect();
    app.admin.distribute(app.admin.upload(&template, ids.clone())).await;
    let age =
        "UPDATE distributions SET created_at = '2020-01-01T00:00:00+00:00', started_at = '2020-01-01T00:00:00+00:00'";
    app.backing.sql().await.execute_unprepared(age).await.unwrap();
    browser.open(&format!("/admin/templates/{template}/distributions")).await;

    let file = format!("May mailing\n{}40 rows exported\n", ids.replace("110", "110,call first"));
    browser.fill("Drop a CSV", &browser.file("may.csv", file)).await;
    browser.shows("set the column number to the one with the ids: 1 starts with").await;
    browser.photograph("upload-by-number").await;
    browser.fill("Column number", "1").await;
    browser.fill("Header row", "1").await;
    browser.click("Check the file").await;

    browser.shows("may.csv Checked").await;
    browser.shows("Ids from “May mailing” (column 1) Header Row 1 First ids 101 row 2").await;
    browser.shows("140 row 41 Ignored columns column 2").await;
    browser.shows("Set apart as a title or a footer: \"40 rows exported\" on row 42").await;
    browser.shows("The same customers were already sent this coupon on 2020-01-01").await;
    browser.photograph("distribution-reading").await;
    browser.click("Grant the coupons").await;
    browser.shows("Tick this to grant it again").await;
    browser.click("Grant this list again").await;
    browser.click("Grant the coupons").await;
    browser.shows("Nobody got a coupon from this file").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_scheduled_file_keeps_its_counts_and_its_time_can_be_changed() {
    let (app, browser, template) = start().await;
    let dry_run = |rows| {
        app.admin.upload(&template, file_of(rows)).query("dry_run", "true").query("send_at", "2098-01-01T08:00:30Z")
    };
    let (later, at_once) = (app.admin.distribute(dry_run(3)).await, app.admin.distribute(dry_run(1)).await);

    open(&browser, &at_once).await;
    browser.fill("Send at", "").await;
    browser.click("Grant the coupons").await;
    browser.shows("Done: 1 customer got the coupon").await;

    open(&browser, &later).await;
    assert_eq!(browser.value("Send at").await, "2098-01-01T09:00");
    browser.click("Grant the coupons").await;
    browser.shows("Expected to be granted 3").await;
    assert_eq!(app.admin.distribution_once(&id_of(&later), "scheduled").await["send_at"], "2098-01-01T08:00:30Z");
    browser.fill("Send at", "2097-06-01T12:00").await;
    browser.click("Save the time").await;
    browser.shows("It starts by itself on 1 Jun 2097, 12:00 CEST").await;
    browser.photograph("distribution-scheduled").await;
    browser.click("Distributions").await;
    browser.shows("Scheduled For 1 Jun 2097, 12:00 CEST").await;
    browser.photograph("distributions-scheduled").await;

    open(&browser, &later).await;
    app.admin.change_template(&template, "end").await;
    browser.shows("but the template has ended, so it will grant nothing").await;
    app.backing
        .sql()
        .await
        .execute_unprepared("UPDATE distributions SET due_at = created_at WHERE status = 'scheduled'; UPDATE jobs SET due_at = scheduled_at")
        .await
        .unwrap();
    browser.shows("Nobody got a coupon from this file").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.banner.good, .badge.completed').length").await, 0);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_late_cancel_says_so_and_a_revocation_says_what_it_took() {
    let (app, browser, template) = start().await;
    let upload = app.admin.upload(&template, file_of(3)).query("name", "wrong.csv");
    let wrong = upload.query("send_at", "2098-01-01T08:00:00Z").await.is(202);
    open(&browser, &wrong).await;
    // A page that is out of sight does not refresh itself.
    browser.evaluate("Object.defineProperty(document, 'hidden', {value: true}).hidden").await;
    browser.click("Cancel it…").await;
    app.admin.distribute(crate::distribution_controls::act(&app, &wrong, "reschedule")).await;

    browser.click("Cancel it").await;
    browser.shows("It was too late to cancel: 3 customers had already got the coupon").await;

    app.admin.distribute(app.admin.upload(&template, "c1\n")).await;
    let held =
        app.engine.hold("A", "c2", json!({"coupon_ids": [app.engine.wallet("c2").await[0]["id"]]})).await.is(201);
    browser.click("Revoke coupons…").await;
    browser.shows("the unused Spring coupons from wrong.csv").await;
    browser.photograph("distribution-revoke").await;
    browser.click("Revoke coupons").await;
    browser.shows("1 unused coupon taken back. Checkouts are holding 1 more").await;
    browser.photograph("distribution-revoked").await;
    app.engine.confirm(&held).await.is(200);
    browser.shows("1 unused coupon taken back. 1 customer kept the coupon").await;
}
