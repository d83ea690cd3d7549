//! The steps that most tests start with, each through the real API.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::{App, Client, Request};
use crate::eventually;

/// By the system's clock, and so for a test that has not moved its installation's.
pub fn from_now(seconds: i64) -> String {
    (Utc::now() + TimeDelta::seconds(seconds)).to_rfc3339()
}

#[track_caller]
pub fn id_of(resource: &Value) -> String {
    resource["id"].as_str().unwrap_or_else(|| panic!("no id in {resource}")).to_owned()
}

#[track_caller]
pub fn time_of(field: &Value) -> DateTime<Utc> {
    field.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("{field} is no time"))
}

/// A request for an ordinary template, 5.00 off with a stock of 100, which is claimable unless it is automatic, with
/// `changes` laid over it.
pub fn template_body(changes: Value) -> Value {
    let mut body = json!({
        "name": "Spring", "currency": "EUR", "discount": {"type": "amount_off", "amount": 500},
        "stock": 100, "claimable": changes["automatic"] != true, "ends_at": "2999-01-01T00:00:00Z",
    });
    for (name, value) in changes.as_object().expect("an object") {
        body[name] = value.clone();
    }
    body
}

impl Client {
    /// Creates a template from [`template_body`], and gives its id.
    pub async fn template(&self, changes: Value) -> String {
        id_of(&self.post("/admin/v1/templates", template_body(changes)).await.is(201))
    }

    pub async fn read_template(&self, id: &str) -> Value {
        self.get(&format!("/admin/v1/templates/{id}")).await.is(200)
    }

    /// `pause`, `resume` or `end`.
    pub async fn change_template(&self, id: &str, action: &str) -> Value {
        self.act(&format!("/admin/v1/templates/{id}/{action}")).await.is(200)
    }

    pub fn grant(&self, template: &str, customer: &str) -> Request {
        self.post(&format!("/admin/v1/templates/{template}/grants"), json!({"customer_id": customer}))
    }

    pub fn upload(&self, template: &str, file: impl Into<reqwest::Body>) -> Request {
        self.act(&format!("/admin/v1/templates/{template}/distributions")).body(file)
    }

    /// Waits for a distribution to have the status, and gives it.
    pub async fn distribution_once(&self, id: &str, status: &str) -> Value {
        eventually(&format!("the distribution to be {status}"), async || {
            Some(self.get(&format!("/admin/v1/distributions/{id}")).await.is(200)).filter(|now| now["status"] == status)
        })
        .await
    }

    /// Sends an upload, and waits for its distribution to complete.
    pub async fn distribute(&self, upload: Request) -> Value {
        self.distribution_once(&id_of(&upload.await.is(202)), "completed").await
    }

    /// The log's events that the query asks for, from the oldest that is kept.
    pub async fn events(&self, query: &str) -> Vec<Value> {
        let (mut events, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("/admin/v1/events?{query}{cursor}")).await.is(200);
            events.append(page["data"].as_array_mut().expect("a list"));
            if page["has_more"] == false {
                return events;
            }
            cursor = format!("&cursor={}", page["next_cursor"].as_str().expect("a cursor"));
        }
    }

    /// Waits for at least so many.
    pub async fn await_events(&self, query: &str, count: usize) -> Vec<Value> {
        eventually(query, async || Some(self.events(query).await).filter(|events| events.len() >= count)).await
    }

    pub fn look_up(&self, template: &str) -> Request {
        self.anonymous().get(&format!("/v1/templates/{template}"))
    }

    /// Waits for a field of the lookup to have the value.
    pub async fn lookup_shows(&self, template: &str, field: &str, value: Value) {
        let what = format!("the lookup's {field} to be {value}");
        eventually(&what, async || self.look_up(template).await.json()[field] == value).await;
    }

    pub fn claim(&self, template: &str, customer: &str) -> Request {
        self.post(&format!("/v1/customers/{customer}/coupons"), json!({"template_id": template}))
    }

    pub async fn wallet(&self, customer: &str) -> Vec<Value> {
        self.list(&format!("/v1/customers/{customer}/coupons")).await
    }
}

impl App {
    /// Makes a key, and gives its secret.
    pub async fn key(&self, request: Value) -> String {
        self.admin.post("/admin/v1/keys", request).await.is(201)["secret"].as_str().expect("a secret").to_owned()
    }

    /// Creates a shop, and gives a client of the admin API with its key.
    pub async fn shop(&self, id: &str) -> Client {
        self.admin.post("/admin/v1/shops", json!({"id": id, "name": id})).await.is(201);
        self.admin.with_key(&self.key(json!({"role": "shop", "shop_id": id})).await)
    }
}
