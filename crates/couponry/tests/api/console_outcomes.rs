//! A notice says what came of an action, and a form keeps a colleague's change.

use serde_json::json;
use testkit::app::{App, LOCAL_RECEIVERS, OPERATOR_KEY, Reply, Tier, WebhookReceiver, id_of};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says};

on_both_tiers!(rewards_that_are_added_at_once_are_all_kept);

async fn start(tier: Tier) -> (App, Visitor) {
    let app = App::start_with(tier, &[LOCAL_RECEIVERS]).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    (app, visitor)
}

async fn outcome(visitor: &Visitor, path: &str, fields: &[(&str, &str)]) -> Reply {
    let sent = visitor.send(path, fields).await;
    assert_eq!(sent.status, 303, "{}", sent.text);
    visitor.get(sent.header("location")).await
}

#[tokio::test]
async fn a_code_that_has_passed_to_another_template_is_not_said_to_be_disabled() {
    let (app, visitor) = start(Tier::Embedded).await;
    let old = app.admin.template(json!({})).await;
    let code = id_of(&app.admin.create_code(&old, "SPRING").await.is(201));
    app.admin.change_template(&old, "end").await;
    app.admin.create_code(&app.admin.template(json!({"name": "Summer"})).await, "SPRING").await.is(201);

    let page = format!("/admin/templates/{old}/codes");
    let shown = outcome(&visitor, &page, &[("action", "disable"), ("code_id", &code)]).await;

    assert_says(&shown, &["where it still works", "Summer Active", "SPRING Enabled"]);
}

#[tokio::test]
async fn an_extension_and_an_import_say_what_they_reached() {
    let (app, visitor) = start(Tier::Embedded).await;
    let template = app.admin.template(json!({"ends_at": "2098-01-01T00:00:00Z"})).await;
    let page = format!("/admin/templates/{template}");
    let extend = async |from, to| {
        let fields = [("time_zone", "UTC"), ("was_ends_at", from), ("ends_at", to), ("extend_coupons", "on")];
        outcome(&visitor, &format!("{page}/edit"), &fields).await
    };

    assert_says(&extend("2098-01-01T00:00", "2098-02-01T00:00").await, &["none gets the new one"]);
    app.engine.coupon(&template, "ann").await;
    assert_says(&extend("2098-02-01T00:00", "2098-03-01T00:00").await, &["Unused coupons are getting the new end"]);

    app.admin.create_code(&template, "TAKEN").await.is(201);
    let import = app.admin.act(&format!("/admin/v1/templates/{template}/code-imports")).body("code\nTAKEN\n");
    let import = format!("/admin/v1/code-imports/{}", id_of(&import.await.is(202)));
    eventually("the import", async || app.admin.get(&import).await.is(200)["status"] == "completed").await;
    assert_says(&visitor.get(&format!("{page}/activity")).await, &["Imported 0 from a file of 1 code"]);
}

#[tokio::test]
async fn a_webhooks_page_tests_what_is_typed_and_says_what_a_replay_sends() {
    let (app, visitor) = start(Tier::Embedded).await;
    let (saved, typed) = (WebhookReceiver::start(), WebhookReceiver::start());
    let id = id_of(&app.admin.post("/admin/v1/webhooks", json!({"url": saved.url})).await.is(201));
    let page = format!("/admin/webhooks/{id}");
    let replay = async || outcome(&visitor, &page, &[("action", "replay"), ("from", "2020-01-01T00:00")]).await;

    let tested = visitor.send(&page, &[("action", "test"), ("was_url", &saved.url), ("url", &typed.url)]).await;
    assert_says(&tested, &["The test was delivered", "Its URL is not saved yet"]);
    assert_eq!((saved.count(), typed.count()), (0, 1));

    assert_says(&replay().await, &["nothing is sent again"]);
    app.admin.template(json!({})).await;
    eventually("the event", async || saved.count() > 0).await;
    assert_says(&replay().await, &["are being sent again"]);
    outcome(&visitor, &page, &[("action", "disable")]).await;
    assert_says(&replay().await, &["once you resume it"]);
}

#[tokio::test]
async fn saving_a_locations_name_keeps_a_colleagues_new_position() {
    let (app, visitor) = start(Tier::Embedded).await;
    app.shop("acme").await;
    let place = json!({"name": "Old", "category": "bakery", "latitude": 1, "longitude": 2});
    let id = id_of(&app.admin.post("/admin/v1/shops/acme/locations", place).await.is(201));
    let (api, page) = (format!("/admin/v1/locations/{id}"), format!("/admin/locations/{id}"));
    assert!(visitor.get(&page).await.text.contains(r#"name="was_position" value="1, 2""#));
    app.admin.request("PATCH", &api).json(&json!({"latitude": 5})).await.is(200);
    let form = |name, position| {
        [("action", "edit"), ("was_name", "Old"), ("name", name), ("was_position", "1, 2"), ("position", position)]
    };

    assert_says(&visitor.send(&page, &form("Old", "3, 4")).await, &["Somebody changed this to “5, 2”"]);
    outcome(&visitor, &page, &form("New", "1, 2")).await;

    let stored = app.admin.get(&api).await.is(200);
    assert_eq!(json!([stored["name"], stored["latitude"]]), json!(["New", 5.0]));
}

async fn rewards_that_are_added_at_once_are_all_kept(tier: Tier) {
    let (app, visitor) = start(tier).await;
    let template = app.admin.template(json!({})).await;
    let add = async |streak: u32| {
        let fields = [("action", "add"), ("streak", &streak.to_string()), ("template_id", &template)];
        assert_eq!(visitor.send("/admin/check-in-rewards", &fields).await.status, 303);
    };

    futures_util::future::join_all((1..=12).map(add)).await;

    assert_eq!(app.admin.get("/admin/v1/check-in-rewards").await.is(200)["rewards"].as_array().unwrap().len(), 12);
}
