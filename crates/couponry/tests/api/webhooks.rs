//! Webhooks, against a receiver that the test starts. No test dials any other address.

use std::collections::HashSet;
use std::time::Duration;

use chrono::TimeDelta;
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};
use testkit::app::{
    Answer, App, Backing, Client, Delivery, LOCAL_RECEIVERS, MOVABLE_CLOCK, Request, Tier, WebhookReceiver, from_now,
    id_of, time_of,
};
use testkit::{HttpsProxy, eventually, on_both_tiers};

use crate::console_chromium::as_acme;
use crate::distributions::file_of;

on_both_tiers!(
    deliveries_are_the_logs_events_signed_by_each_live_secret,
    a_shop_gets_only_its_own_events_of_its_types,
    what_failed_arrives_after_an_outage_and_a_crash,
    an_event_that_is_always_refused_blocks_no_other_and_is_given_up_on,
    a_disabled_webhook_resumes_from_where_it_stopped,
    retry_after_is_honoured,
    a_webhook_chooses_its_content_type,
    a_long_pause_is_not_taken_for_a_wrong_clock,
    neither_a_slow_event_nor_many_failing_ones_hold_up_the_next,
    nothing_is_sent_to_the_operators_network,
);

struct Hook {
    receiver: WebhookReceiver,
    owner: Client,
    path: String,
    secret: String,
}

impl Hook {
    async fn add(owner: &Client, types: &[&str]) -> Self {
        let receiver = WebhookReceiver::start();
        let added = owner.post("/admin/v1/webhooks", json!({"url": receiver.url, "types": types})).await.is(201);
        let (path, secret) =
            (format!("/admin/v1/webhooks/{}", id_of(&added)), added["secret"].as_str().unwrap().into());
        Self { receiver, owner: owner.clone(), path, secret }
    }

    fn patch(&self, changes: Value) -> Request {
        self.owner.request("PATCH", &self.path).json(&changes)
    }

    async fn once(&self, field: &str, value: Value) -> Value {
        eventually(field, async || Some(self.owner.get(&self.path).await.is(200)).filter(|it| it[field] == value)).await
    }

    /// Reads it, and moves the clock to when whatever failed last is due again.
    async fn outlast_the_last_error(&self, app: &App) -> Value {
        let webhook = self.owner.get(&self.path).await.is(200);
        if !webhook["last_error_at"].is_null() {
            app.advance_clock_past(time_of(&webhook["last_error_at"]) + TimeDelta::minutes(20));
        }
        webhook
    }

    /// Waits until it has accepted so many different events, and gives the customers that they name.
    async fn customers_told_of(&self, count: usize) -> HashSet<String> {
        let customer = |it: &Delivery| it.event()["data"]["customer_id"].as_str().unwrap().to_owned();
        let told = || self.receiver.accepted().iter().map(customer).collect::<HashSet<_>>();
        eventually("the deliveries", async || Some(told()).filter(|told| told.len() >= count)).await
    }
}

async fn start(tier: Tier, retry_seconds: &str) -> (App, Hook, String) {
    let app =
        App::start_with(tier, &[LOCAL_RECEIVERS, MOVABLE_CLOCK, ("WEBHOOKS__RETRY_SECONDS", retry_seconds)]).await;
    let hook = Hook::add(&app.admin, &["couponry.coupon.*"]).await;
    let template = app.admin.template(json!({"stock": null})).await;
    (app, hook, template)
}

async fn deliveries_are_the_logs_events_signed_by_each_live_secret(tier: Tier) {
    let (app, hook, template) = start(tier, "3600").await;
    let began = from_now(-1);
    app.engine.coupon(&template, "änn").await;
    hook.customers_told_of(1).await;
    let (first, logged) = (hook.receiver.accepted().remove(0), app.admin.events("type=coupon.issued").await.remove(0));
    assert_eq!((first.event(), first.id()), (logged.clone(), logged["id"].as_str().unwrap()));
    assert!(first.is_signed_by(&hook.secret));
    eventually("the record", async || app.admin.get(&hook.path).await.is(200)["last_success_at"].is_string()).await;

    let rotate = || app.admin.act(&format!("{}/rotate-secret", hook.path)).idempotency_key("once");
    let new_secret = rotate().await.is(200)["secret"].as_str().unwrap().to_owned();
    assert_eq!(rotate().await.is(200)["secret"], Value::Null);
    app.admin.post(&format!("{}/replay", hook.path), json!({"from": began})).await.is(200);

    let again = eventually("the replay", async || hook.receiver.accepted().into_iter().nth(1)).await;
    assert_eq!((again.id(), &again.body), (first.id(), &first.body));
    assert!(again.is_signed_by(&hook.secret) && again.is_signed_by(&new_secret) && !first.is_signed_by(&new_secret));
    let test = app.admin.act(&format!("{}/test", hook.path)).await.is(200);
    assert_eq!(json!([test["status"], test["reply"]]), json!([200, "answered 200"]));
    assert!(app.admin.list(&format!("{}/attempts", hook.path)).await.contains(&test));
    let shown = [app.admin.get("/admin/v1/webhooks").await.text, app.admin.get("/admin/v1/audit").await.text];
    for text in shown.into_iter().chain(app.processes.iter().map(|process| process.log())) {
        assert!(!text.contains("whsec_"), "{text}");
    }
    app.admin.request("DELETE", &hook.path).await.is(204);
    app.admin.get(&hook.path).await.is_problem(404, "webhook_not_found");
}

async fn a_shop_gets_only_its_own_events_of_its_types(tier: Tier) {
    let (app, operators, platforms) = start(tier, "3600").await;
    let shop = app.shop("acme").await;
    let own = shop.template(json!({})).await;
    app.engine.coupon(&own, "early").await;
    operators.customers_told_of(1).await;
    let hook = Hook::add(&shop, &["couponry.coupon.issued"]).await;

    app.engine.coupon(&platforms, "ann").await;
    shop.change_template(&shop.template(json!({})).await, "pause").await;
    app.engine.coupon(&own, "bob").await;

    assert_eq!(hook.customers_told_of(1).await, HashSet::from(["bob".to_owned()]));
    assert_eq!(operators.customers_told_of(3).await.len(), 3);
    assert_eq!(hook.receiver.count(), 1);
    hook.patch(json!({"types": []})).await.is_invalid("types");
    assert_eq!(hook.patch(json!({"types": null})).await.is(200)["types"], Value::Null);
}

async fn what_failed_arrives_after_an_outage_and_a_crash(tier: Tier) {
    let (app, mut hook, template) = start(tier, "3600").await;
    let healthy = Hook::add(&app.admin, &["couponry.coupon.issued"]).await;
    hook.receiver.answer(|_| Answer::status(500));
    app.admin.distribute(app.admin.upload(&template, file_of(300))).await;
    healthy.customers_told_of(300).await;
    let failing = hook.once("last_error", json!("The receiver answered 500.")).await;
    assert!(failing["retrying"].as_i64() > Some(0) && failing["failing_since"].is_string(), "{failing}");

    let app = app.crash_and_restart().await;
    hook.receiver.answer(|_| Answer::status(204));

    assert_eq!(hook.customers_told_of(300).await.len(), 300);
    assert_eq!(hook.receiver.deliveries().iter().map(Delivery::id).collect::<HashSet<_>>().len(), 300);
    hook.owner = app.admin.clone();
    assert_eq!(hook.once("retrying", json!(0)).await["failing_since"], Value::Null);
}

async fn an_event_that_is_always_refused_blocks_no_other_and_is_given_up_on(tier: Tier) {
    let (app, hook, template) = start(tier, "3600").await;
    hook.receiver.answer(|it| Answer::status(if it.event()["data"]["customer_id"] == "bad" { 500 } else { 200 }));
    let first = eventually("an event", async || {
        Some(app.admin.get("/admin/v1/events").await.is(200)).filter(|page| page["data"][0].is_object())
    });
    let after_first = first.await["next_cursor"].clone();
    app.engine.coupon(&template, "bad").await;

    let mut others = 0;
    let webhook = eventually("the giving up", async || {
        others += 1;
        app.engine.coupon(&template, &format!("c{others}")).await;
        hook.customers_told_of(others).await;
        Some(hook.outlast_the_last_error(&app).await).filter(|it| it["given_up"] == 1)
    })
    .await;

    assert_eq!(webhook["status"], "enabled");
    assert!(!hook.customers_told_of(others).await.contains("bad"));
    let last = app.admin.list(&format!("{}/attempts?outcome=given_up", hook.path)).await;
    assert_eq!(json!([last.len(), last[0]["status"], last[0]["reply"]]), json!([1, 500, "answered 500"]));

    app.engine.coupon(&app.admin.template(json!({})).await, "bad").await;
    hook.once("retrying", json!(1)).await;
    hook.receiver.answer(|_| Answer::status(200));
    let replayed = app.admin.post(&format!("{}/replay", hook.path), json!({"from": after_first})).await.is(200);
    assert_eq!(json!([replayed["given_up"], replayed["retrying"]]), json!([0, 0]));
    assert!(hook.customers_told_of(others + 1).await.contains("bad"));
}

async fn a_disabled_webhook_resumes_from_where_it_stopped(tier: Tier) {
    let (app, hook, template) = start(tier, "3600").await;
    for (round, (status, reason)) in [(410, "gone"), (502, "kept_failing")].into_iter().enumerate() {
        hook.receiver.answer(move |_| Answer::status(status));
        app.engine.coupon(&template, &format!("refused {status}")).await;
        let disabled = eventually("the disabling", async || {
            Some(hook.outlast_the_last_error(&app).await).filter(|it| it["status"] == "disabled")
        });
        assert_eq!(disabled.await["disabled_because"], reason);
        app.engine.coupon(&template, &format!("missed {status}")).await;
        hook.receiver.answer(|_| Answer::status(200));

        hook.patch(json!({"status": "enabled"})).await.is(200);

        assert!(hook.customers_told_of(2 * round + 2).await.contains(&format!("refused {status}")));
    }
}

async fn retry_after_is_honoured(tier: Tier) {
    let (app, hook, template) = start(tier, "3600").await;
    let witness = Hook::add(&app.admin, &["couponry.coupon.*"]).await;
    let mut answers = [Answer { header: Some(("Retry-After", "600")), ..Answer::status(429) }].into_iter();
    hook.receiver.answer(move |_| answers.next().unwrap_or(Answer::status(200)));
    app.engine.coupon(&template, "ann").await;
    hook.once("last_error", json!("The receiver answered 429.")).await;

    app.advance_clock(TimeDelta::seconds(590));
    app.engine.coupon(&template, "bob").await;
    witness.customers_told_of(2).await;
    app.advance_clock(TimeDelta::seconds(10));

    hook.customers_told_of(2).await;
    let sent_at: Vec<_> =
        hook.receiver.deliveries().iter().map(|it| it.time.timestamp() + it.seconds_ahead()).collect();
    let [refused, first, second] = sent_at[..] else { panic!("there must be three attempts: {sent_at:?}") };
    assert!(first.min(second) - refused >= 600, "{sent_at:?}");
}

async fn a_long_pause_is_not_taken_for_a_wrong_clock(tier: Tier) {
    let (app, hook, template) = start(tier, "86400").await;
    hook.receiver.answer(|_| Answer { header: Some(("Retry-After", "7200")), ..Answer::status(429) });
    app.engine.coupon(&template, "ann").await;
    let sql = app.backing.sql().await;
    let paused = async || {
        let in_an_hour = [(chrono::Utc::now() + chrono::TimeDelta::hours(1)).into()];
        let query = "SELECT id FROM webhooks WHERE paused_until > $1";
        let query = Statement::from_sql_and_values(sql.get_database_backend(), query, in_an_hour);
        sql.query_one_raw(query).await.unwrap().is_some()
    };
    eventually("the pause", paused).await;

    let app = app.crash_and_restart().await;

    eventually("a look at the clock", async || app.engine_process().metric("clock_checks_total").await > 0.0).await;
    assert!(paused().await);
}

async fn neither_a_slow_event_nor_many_failing_ones_hold_up_the_next(tier: Tier) {
    let (app, hook, template) = start(tier, "3600").await;
    hook.receiver.answer(|it| match it.event()["data"]["customer_id"].as_str() {
        Some("slow") => Answer { delay: Duration::from_secs(14), ..Answer::status(200) },
        Some("first" | "quick" | "last") => Answer::status(200),
        _ => Answer::status(500),
    });
    app.admin.distribute(app.admin.upload(&template, "customer_id\nslow\nfirst\n")).await;
    hook.customers_told_of(1).await;

    app.engine.coupon(&template, "quick").await;
    assert!(!hook.customers_told_of(2).await.contains("slow"));
    app.admin.distribute(app.admin.upload(&template, file_of(300))).await;
    app.engine.coupon(&template, "last").await;

    assert!(hook.customers_told_of(4).await.contains("last"));
}

async fn nothing_is_sent_to_the_operators_network(tier: Tier) {
    let (app, receiver) = (App::start(tier).await, WebhookReceiver::start());
    let add = |url: &str| app.admin.post("/admin/v1/webhooks", json!({"url": url}));
    add(&receiver.url).await.is_invalid("url");
    let path =
        format!("/admin/v1/webhooks/{}", id_of(&add(&receiver.url.replace("127.0.0.1", "localhost")).await.is(201)));
    app.admin.request("PATCH", &path).json(&json!({"url": receiver.url})).await.is_invalid("url");

    app.admin.template(json!({})).await;

    let attempt = eventually("an attempt", async || app.admin.list(&format!("{path}/attempts")).await.pop()).await;
    assert!(attempt["reply"].as_str().unwrap().contains("localhost is not a public address"), "{attempt}");
    assert_eq!(app.admin.act(&format!("{path}/test")).await.is(200)["outcome"], "failed");
    assert_eq!(receiver.count(), 0);
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_is_not_followed() {
    let (app, hook, _) = start(Tier::Embedded, "3600").await;
    hook.receiver.answer(|_| Answer { header: Some(("Location", "/elsewhere")), ..Answer::status(307) });

    let test = app.admin.act(&format!("{}/test", hook.path)).await.is(200);

    assert_eq!(json!([test["outcome"], test["status"], hook.receiver.count()]), json!(["failed", 307, 1]));
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_merchant_adds_a_webhook_sees_it_fail_and_replays() {
    let (app, receiver) = (App::start_with(Tier::Embedded, &[LOCAL_RECEIVERS]).await, WebhookReceiver::start());
    let browser = as_acme(&app).await;
    let shop = app.admin.with_key(&app.key(json!({"role": "shop", "shop_id": "acme"})).await);
    browser.click("Webhooks").await;
    browser.shows("No webhooks yet").await;
    browser.fill("URL", &receiver.url).await;
    browser.fill("Types (optional)", "cupon.*").await;
    browser.click("Add the webhook").await;
    browser.shows("must be the type of an event").await;
    browser.fill("Types (optional)", "coupon.*").await;
    browser.click("Add the webhook").await;
    browser.shows("Copy the secret now").await;
    let secret = browser.evaluate("document.getElementById('secret').value").await;
    browser.photograph("webhooks").await;
    browser.click("Then send it a test").await;
    browser.click("Send a test").await;
    browser.shows("The test was delivered").await;
    assert!(receiver.accepted()[0].is_signed_by(secret.as_str().unwrap()));

    receiver.answer(|_| Answer::status(410));
    app.engine.coupon(&shop.template(json!({})).await, "ann").await;
    eventually("the disabling", async || shop.list("/admin/v1/webhooks").await[0]["status"] == "disabled").await;
    browser.open(&browser.path().await).await;
    browser.shows("because the receiver answered 410").await;
    browser.photograph("webhook").await;
    receiver.answer(|_| Answer::status(200));
    browser.click("Resume").await;
    eventually("the delivery", async || receiver.accepted().len() == 2).await;
    browser.evaluate("document.querySelector('[name=from]').value = '2020-01-01T00:00'").await;
    browser.click("Replay").await;
    eventually("the replay", async || receiver.accepted().len() >= 3).await;
    assert_eq!(browser.complaints().await.iter().filter(|it| !it.to_string().contains("422")).count(), 0);
}

async fn a_webhook_chooses_its_content_type(tier: Tier) {
    let app = App::start_with(tier, &[LOCAL_RECEIVERS]).await;
    let hook = Hook::add(&app.admin, &["couponry.template.created"]).await;
    hook.patch(json!({"content_type": "text/plain"})).await.is_invalid("content_type");
    for content_type in ["application/json", "application/cloudevents+json"] {
        let template = app.admin.template(json!({})).await;
        let is_of_it = |delivery: &Delivery| delivery.event()["subject"] == template;
        let delivery = eventually("the delivery", async || hook.receiver.deliveries().into_iter().find(is_of_it)).await;
        assert_eq!(delivery.headers.get_all("content-type").iter().collect::<Vec<_>>(), [content_type]);
        assert!(delivery.is_signed_by(&hook.secret));
        hook.patch(json!({"content_type": "application/cloudevents+json"})).await.is(200);
    }
}

#[tokio::test]
#[ignore = "needs nginx: run scripts/test"]
async fn a_receiver_behind_nginx_gets_events_over_tls_only_if_its_certificate_is_trusted() {
    let (trusted, unknown) = (WebhookReceiver::start(), WebhookReceiver::start());
    let proxies = [HttpsProxy::start(&trusted.url, "").await, HttpsProxy::start(&unknown.url, "").await];
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.set(LOCAL_RECEIVERS.0, LOCAL_RECEIVERS.1);
    backing.authorities = Some(proxies[0].certificates.folder().join("ca.pem"));
    let app = App::start_on(backing).await;
    let add = async |proxy: &HttpsProxy| {
        app.admin.post("/admin/v1/webhooks", json!({"url": proxy.url, "types": ["couponry.coupon.*"]})).await.is(201)
    };
    let (working, failing) = (add(&proxies[0]).await, add(&proxies[1]).await);

    app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;

    let delivery = eventually("the event", async || trusted.accepted().pop()).await;
    assert!(delivery.is_signed_by(working["secret"].as_str().unwrap()));
    let path = format!("/admin/v1/webhooks/{}", id_of(&failing));
    let error =
        eventually("the error", async || app.admin.get(&path).await.json()["last_error"].as_str().map(String::from))
            .await;
    assert!(error.contains("certificate"), "{error}");
    assert_eq!(unknown.count(), 0);
}
