//! Automations and their rewards.

mod console_chromium;
mod referrals;
mod rules;
mod stamps;

use serde_json::{Value, json};
use testkit::app::{App, Client, Request, cart, id_of};
use testkit::eventually;

use crate::count;

/// With a new template of the caller's, which has no limit unless `terms` say so. Gives both ids.
async fn automate(admin: &Client, mut automation: Value, mut terms: Value) -> (String, String) {
    terms.as_object_mut().unwrap().entry("per_customer_limit").or_insert(Value::Null);
    terms.as_object_mut().unwrap().entry("stock").or_insert(Value::Null);
    let template = admin.template(terms).await;
    automation["template_id"] = json!(template);
    automation.as_object_mut().unwrap().entry("name").or_insert(json!("Come back"));
    (id_of(&admin.post("/admin/v1/automations", automation).await.is(201)), template)
}

async fn sell(app: &App, customer: &str, lines: Value) -> Value {
    let order = json!({"cart": cart(lines), "confirm": true});
    app.engine.hold(&uuid::Uuid::now_v7().to_string(), customer, order).await.is(201)
}

fn report(engine: &Client, customer: &str, event: Value) -> Request {
    engine.post(&format!("/v1/customers/{customer}/events"), event)
}

/// Waits until everything so far has been followed, and all that is due has been granted.
async fn settle(app: &App) {
    let sql = app.backing.sql().await;
    let behind = "SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM automations WHERE unread_before IS NOT NULL) \
        + (SELECT max(position) - min(position) FROM event_log_marks WHERE name IN ('end', 'automations'))";
    eventually("the orders to be followed", async || count(&sql, behind).await == 0).await;
    for automation in app.admin.list("/admin/v1/automations").await.iter().filter(|it| it["status"] != "paused") {
        let path = format!("/admin/v1/automations/{}/rewards?status=pending", id_of(automation));
        let is_due =
            |reward: &Value| automation["status"] == "ended" || testkit::app::time_of(&reward["due_at"]) <= app.now();
        eventually("the rewards that are due", async || !app.admin.list(&path).await.iter().any(is_due)).await;
    }
}

/// Each reward as its customer and its status, sorted, once all has settled.
async fn rewards(app: &App, automation: &str) -> Vec<String> {
    settle(app).await;
    let all = app.admin.list(&format!("/admin/v1/automations/{automation}/rewards")).await;
    let mut all =
        Vec::from_iter(all.iter().map(|it| format!("{} {}", it["customer_id"], it["status"]).replace('"', "")));
    all.sort();
    all
}

async fn progress(app: &App, customer: &str) -> Value {
    settle(app).await;
    app.engine.get(&format!("/v1/customers/{customer}/progress")).await.is(200)["data"][0].take()
}
