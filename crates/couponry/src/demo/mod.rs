//! `couponry serve --demo`: a sample shop and its neighbours, made through the APIs as any caller would make them.

mod automations;
mod high_street;
mod history;
mod recipes;

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::{Client, Method};
use serde_json::{Value, json};
use store::{Clock, Database};

const SHOP: &str = "acme";
const TIMEOUT: Duration = Duration::from_secs(60);

struct Api<'a> {
    http: &'a Client,
    url: String,
    key: &'a str,
    clock: &'a Clock,
}

pub async fn is_empty(db: &Database) -> store::Result<bool> {
    Ok(!store::identity::shops::any_exists(db).await? && !store::offers::templates::any_exists(db).await?)
}

/// Returns what to tell the user.
pub async fn fill(db: &Database, [admin_url, engine_url, discovery_url]: [&str; 3]) -> anyhow::Result<String> {
    // The operator's own key may be known only as a hash, so the sample is made with one that is revoked afterwards.
    let (key_id, key) = admin::add_operator_key(db, "Making the sample shop").await?;
    let http = &service_kit::http::client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build()?;
    let operator = Api { http, url: format!("{admin_url}/admin/v1"), key: &key, clock: db.clock() };
    let [engine, discovery] =
        [engine_url, discovery_url].map(|url| Api { http, url: format!("{url}/v1"), key: &key, clock: db.clock() });
    let made = async {
        let shop_key = make_shop(db, &operator, &engine, &discovery).await?;
        high_street::make(&operator, &engine, &discovery).await?;
        db.write(|txn| async move { store::discovery::settings::mark_as_sample(&txn).await }).await?;
        anyhow::Ok(shop_key)
    };
    let made = made.await;
    operator.send(Method::DELETE, &format!("keys/{key_id}"), String::new()).await?;
    Ok(format!(
        "The sample shop is ready. Sign in at {admin_url}/admin/ with its key, which is shown only this once:\n  {}",
        made.context("cannot make the sample shop")?
    ))
}

/// Returns the shop's key.
async fn make_shop(db: &Database, operator: &Api<'_>, engine: &Api<'_>, discovery: &Api<'_>) -> anyhow::Result<String> {
    operator.post("shops", json!({"id": SHOP, "name": "Acme"})).await?;
    let key = operator.post("keys", json!({"role": "shop", "shop_id": SHOP, "name": "Sample shop"})).await?;
    let key = key["secret"].as_str().context("a new key has no secret")?;
    let admin = &Api { key, url: operator.url.clone(), ..*operator };

    let regulars = json!({"discount": {"type": "percent_off", "basis_points": 1000}, "stock": null, "per_customer_limit": null, "claimable": false, "budget": 300_000});
    let regulars = admin.template("Ten for regulars", -i64::from(history::DAYS)..45, regulars).await?;
    for code in history::CODES {
        admin.post(&format!("templates/{regulars}/codes"), json!({"code": code})).await?;
    }
    history::make(db, regulars.parse()?).await?;
    recipes::make(admin).await?;
    automations::make(admin).await?;

    let ended = admin.template("Opening week", 0..7, json!({"discount": amount_off(300), "stock": 50})).await?;
    engine.claim(&ended, 1..32).await?;
    admin.post(&format!("templates/{ended}/end"), json!({})).await?;

    let shipping = json!({"discount": {"type": "percent_off", "basis_points": 10_000}, "applies_to": "shipping", "min_spend": 3000, "stock": null});
    let paused = admin.template("Free shipping", 0..90, shipping).await?;
    engine.claim(&paused, 1..13).await?;
    admin.post(&format!("templates/{paused}/pause"), json!({})).await?;

    let tested = json!({"discount": amount_off(400), "stock": null, "claimable": false, "control_basis_points": 5000});
    let tested = admin.template("Does a voucher pay?", 0..30, tested).await?;
    let rows: String = (1..=400).map(|number| format!("customer-{number}\n")).collect();
    admin.send(Method::POST, &format!("templates/{tested}/distributions"), format!("customer_id\n{rows}")).await?;

    admin.template("Flash sale", 5..6, json!({"discount": amount_off(2500), "stock": 10_000, "pinned": true})).await?;

    let thanks =
        json!({"discount": amount_off(1250), "stock": 2000, "claimable": false, "valid_for_seconds": 14 * 86_400});
    let thanks = admin.template("Thank you", 0..60, thanks).await?;
    // With a repeated row and an id that a spreadsheet has rounded, so that the report has something to show.
    let rows: String = (1..=1200).chain([7]).map(|number| format!("customer-{number}\n")).collect();
    admin
        .send(Method::POST, &format!("templates/{thanks}/distributions"), format!("customer_id\n{rows}1.23457E+17\n"))
        .await?;

    let sale = json!({"discount": {"type": "percent_off", "basis_points": 1500, "max_amount": 2000}, "min_spend": 2500, "stock": 175, "budget": 150_000});
    let sale = admin.template("Season sale", 0..6, sale).await?;
    admin.post(&format!("templates/{sale}/codes"), json!({"code": "SEASON-15"})).await?;
    admin.post(&format!("templates/{sale}/codes"), json!({"count": 10})).await?;
    discovery.view(&sale, 240).await?;
    for (number, coupon) in (1..=60).zip(engine.claim(&sale, 1..161).await?) {
        engine.buy(number, &coupon).await?;
    }
    Ok(key.to_owned())
}

impl Api<'_> {
    /// `days` count from now.
    async fn template(&self, name: &str, days: Range<i64>, mut terms: Value) -> anyhow::Result<String> {
        let day = |number| json!(self.clock.now() + chrono::TimeDelta::days(number));
        (terms["name"], terms["currency"]) = (json!(name), json!("EUR"));
        (terms["starts_at"], terms["ends_at"]) = (day(days.start), day(days.end));
        terms["claimable"] = json!(terms["claimable"] != false && terms["automatic"] != true);
        id_of(&self.post("templates", terms).await?)
    }

    async fn claim(&self, template: &str, customers: Range<u32>) -> anyhow::Result<Vec<String>> {
        let mut coupons = Vec::new();
        for number in customers {
            let path = format!("customers/customer-{number}/coupons");
            coupons.push(id_of(&self.post(&path, json!({"template_id": template})).await?)?);
        }
        Ok(coupons)
    }

    async fn view(&self, template: &str, visitors: u32) -> anyhow::Result<()> {
        for number in 1..=visitors {
            let view = json!({"visitor_id": number.to_string()}).to_string();
            self.send(Method::POST, &format!("templates/{template}/views"), view).await?;
        }
        Ok(())
    }

    /// One order in twenty is refunded.
    async fn buy(&self, number: u32, coupon: &str) -> anyhow::Result<()> {
        let line = json!({"id": "1", "shop_id": SHOP, "sku": "TEAPOT", "unit_price": 2990, "quantity": 1 + number % 4});
        let order = json!({
            "order_id": format!("order-{number}"), "customer_id": format!("customer-{number}"),
            "coupon_ids": [coupon], "cart": {"currency": "EUR", "lines": [line]},
        });
        let id = id_of(&self.post("redemptions", order).await?)?;
        self.post(&format!("redemptions/{id}/confirm"), json!({})).await?;
        if number.is_multiple_of(20) {
            self.post(&format!("redemptions/{id}/refunds"), json!({"refund_id": "1"})).await?;
        }
        Ok(())
    }

    async fn post(&self, path: &str, body: Value) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(&self.send(Method::POST, path, body.to_string()).await?)?)
    }

    async fn send(&self, method: Method, path: &str, body: String) -> anyhow::Result<String> {
        let reply =
            self.http.request(method, format!("{}/{path}", self.url)).bearer_auth(self.key).body(body).send().await?;
        let (status, text) = (reply.status(), reply.text().await?);
        ensure!(status.is_success(), "{path}: {text}");
        Ok(text)
    }
}

fn id_of(resource: &Value) -> anyhow::Result<String> {
    Ok(resource["id"].as_str().context("a reply has no id")?.to_owned())
}

fn amount_off(amount: u32) -> Value {
    json!({"type": "amount_off", "amount": amount})
}
