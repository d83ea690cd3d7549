//! A request with an `Idempotency-Key` to every route of version 0.1.0 that takes one. Where a request has optional
//! parts, it is sent once with none of them and once with them all.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testkit::app::{Backing, OPERATOR_KEY, Reply, cart, id_of, template_body};

use super::fleet::Fleet;
use crate::count;

const LATER: &str = "2998-01-01T01:00:00.5+01:00";

#[derive(Serialize, Deserialize)]
pub struct KeyedRequests(Vec<Exchange>);

#[derive(Serialize, Deserialize)]
struct Exchange {
    /// With `{id}` for the id.
    route: String,
    path: String,
    caller: String,
    key: String,
    body: Body,
    status: u16,
    reply: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    None,
    Json(Value),
    File(Vec<u8>),
}

impl Exchange {
    async fn send(&self, fleet: &Fleet) -> Reply {
        let request = fleet.serving(&self.path).with_key(&self.caller).act(&self.path).idempotency_key(&self.key);
        match &self.body {
            Body::None => request.await,
            Body::Json(body) => request.json(body).await,
            Body::File(bytes) => request.body(bytes.clone()).await,
        }
    }
}

struct Sender<'f> {
    fleet: &'f Fleet,
    caller: String,
    sent: Vec<Exchange>,
}

impl Sender<'_> {
    /// `route` may end with a query. Gives the first reply.
    async fn send(&mut self, route: &str, id: &str, body: Body) -> Value {
        let mut exchange = Exchange {
            route: route.split('?').next().unwrap().to_owned(),
            path: route.replace("{id}", id),
            caller: self.caller.clone(),
            key: format!("key-{}", self.sent.len()),
            body,
            status: 0,
            reply: String::new(),
        };
        let first = exchange.send(self.fleet).await;
        assert!(first.status < 300, "{route}: {}", first.text);
        // A repeat is what is kept, since it lacks a new key's secret.
        Reply { status: exchange.status, text: exchange.reply, .. } = exchange.send(self.fleet).await;
        self.sent.push(exchange);
        first.json()
    }

    async fn post(&mut self, route: &str, id: &str, body: Value) -> Value {
        self.send(route, id, Body::Json(body)).await
    }

    async fn act(&mut self, route: &str, id: &str) {
        self.send(route, id, Body::None).await;
    }

    /// Gives the secrets of a shop's key and of a checkout key.
    async fn shops_and_keys(&mut self) -> [String; 2] {
        self.post("/admin/v1/shops", "", json!({"id": "acme", "name": "Acmé"})).await;
        let shop = self.post("/admin/v1/keys", "", json!({"role": "shop", "shop_id": "acme", "name": "Till"})).await;
        let checkout = self.post("/admin/v1/keys", "", json!({"role": "checkout"})).await;
        [shop, checkout].map(|key| key["secret"].as_str().unwrap().to_owned())
    }

    /// Gives a shop's template that has the code SPRING.
    async fn templates(&mut self) -> String {
        let plain = id_of(&self.post("/admin/v1/templates", "", template_body(json!({}))).await);
        let uncapped = json!({"type": "percent_off", "basis_points": 100});
        let unlimited = template_body(json!({"discount": uncapped, "stock": null, "per_customer_limit": null}));
        self.post("/admin/v1/templates", "", unlimited).await;
        self.post("/admin/v1/templates", "", template_body(every_term(json!({"shop_id": "acme"})))).await;
        for action in ["pause", "resume", "end"] {
            self.act(&format!("/admin/v1/templates/{{id}}/{action}"), &plain).await;
        }

        let sale = self.fleet.admin.template(json!({"shop_id": "acme", "budget": 9000})).await;
        self.post("/admin/v1/templates/{id}/stock", &sale, json!({"add": 5})).await;
        self.post("/admin/v1/templates/{id}/budget", &sale, json!({"add": 500})).await;
        let coupon = self.post("/admin/v1/templates/{id}/grants", &sale, json!({"customer_id": "Zoë"})).await;
        self.act("/admin/v1/coupons/{id}/revoke", &id_of(&coupon)).await;
        self.post("/admin/v1/templates/{id}/codes", &sale, json!({"code": "spring"})).await;
        self.post("/admin/v1/templates/{id}/codes", &sale, json!({"count": 2})).await;
        let leaked = self.fleet.admin.create_code(&sale, "LEAKED").await.is(201);
        self.act("/admin/v1/codes/{id}/disable", &id_of(&leaked)).await;
        sale
    }

    async fn distributions(&mut self) {
        let (admin, upload) = (&self.fleet.admin, "/admin/v1/templates/{id}/distributions");
        let template = admin.template(json!({"shop_id": "acme"})).await;
        let plain = id_of(&self.send(upload, &template, Body::File(b"ann\nbob\n".to_vec())).await);
        admin.distribution_once(&plain, "completed").await;
        self.act("/admin/v1/distributions/{id}/revoke", &plain).await;
        admin.distribution_once(&plain, "revoked").await;

        let mut workbook = rust_xlsxwriter::Workbook::new();
        workbook.add_worksheet().set_name("May").unwrap().write_column(0, 0, ["buyer", "cat"]).unwrap();
        let later = format!("send_at={}&repeat=true", LATER.replace('+', "%2B"));
        let query = format!("{upload}?name=List&column=buyer&sheet=May&dry_run=true&{later}");
        let dry = id_of(&self.send(&query, &template, Body::File(workbook.save_to_buffer().unwrap())).await);
        admin.distribution_once(&dry, "completed").await;
        self.act(&format!("/admin/v1/distributions/{{id}}/start?{later}"), &dry).await;
        self.act("/admin/v1/distributions/{id}/cancel", &dry).await;

        let dry = id_of(&admin.distribute(admin.upload(&template, "dan\n").query("dry_run", "true")).await);
        self.act("/admin/v1/distributions/{id}/start", &dry).await;
        admin.distribution_once(&dry, "completed").await;
    }

    async fn orders(&mut self, sale: &str) {
        let platform = self.fleet.admin.template(json!({})).await;
        let coupon = self.post("/v1/customers/{id}/coupons", "ann", json!({"template_id": platform})).await;
        self.post("/v1/customers/{id}/coupons", "bob", json!({"template_id": sale})).await;
        self.post("/v1/customers/{id}/coupons", "Zo%C3%AB", json!({"code": " spring "})).await;

        let plain = json!({"order_id": "plain", "customer_id": "bob", "cart": cart(json!([{"unit_price": 900}]))});
        let plain = self.post("/v1/redemptions", "", plain).await;
        self.act("/v1/redemptions/{id}/release", &id_of(&plain)).await;

        let lines = json!([
            {"shop_id": "acme", "sku": "A", "unit_price": 700, "quantity": 3, "kind": "goods"},
            {"shop_id": "acme", "unit_price": 400, "kind": "shipping"},
        ]);
        let full = json!({
            "order_id": "full", "customer_id": "ann", "cart": cart(lines), "coupon_ids": [coupon["id"]],
            "codes": ["Spring"], "hold_seconds": 600, "metadata": {"z": 1.5, "a": [null, "é"]},
        });
        let full = id_of(&self.post("/v1/redemptions", "", full).await);
        self.act("/v1/redemptions/{id}/confirm", &full).await;
        let some = json!({"refund_id": "some", "lines": [{"id": "1", "quantity": 1}, {"id": "0", "quantity": 2}]});
        self.post("/v1/redemptions/{id}/refunds", &full, some).await;
        self.post("/v1/redemptions/{id}/refunds", &full, json!({"refund_id": "rest"})).await;
    }
}

/// Every field of a new template, none with its default value, and `changes` laid over them.
pub fn every_term(changes: Value) -> Value {
    let mut terms = json!({
        "name": "Été \"50\" \\ 'off' 🎁", "description": "Two\nlines", "currency": "JPY",
        "discount": {"type": "percent_off", "basis_points": 1500, "max_amount": 9_007_199_254_740_991_i64},
        "applies_to": "shipping", "skus": ["B", "A"], "min_spend": 9_007_199_254_740_990_i64, "stock": 7,
        "per_customer_limit": 3, "budget": 5000, "claimable": false, "pinned": true,
        "starts_at": "1970-01-01T02:00:00.000001+02:00", "ends_at": LATER, "valid_for_seconds": 3600,
        "restore_on_refund": false, "metadata": {"z": 1.5, "a": [null, "é"]},
    });
    terms.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    terms
}

impl KeyedRequests {
    pub async fn send(fleet: &Fleet) -> Self {
        let mut sender = Sender { fleet, caller: OPERATOR_KEY.to_owned(), sent: Vec::new() };
        let [shop_key, checkout_key] = sender.shops_and_keys().await;
        sender.caller = shop_key;
        let sale = sender.templates().await;
        sender.distributions().await;
        sender.caller = checkout_key;
        sender.orders(&sale).await;
        Self(sender.sent)
    }

    /// Checks that each retry gets the first reply, byte for byte.
    pub async fn retry(&self, fleet: &Fleet, backing: &Backing) {
        let (sql, records) = (backing.sql().await, "SELECT count(*) FROM idempotency_records");
        assert_eq!(count(&sql, records).await, self.0.len() as i64);
        for exchange in &self.0 {
            let reply = exchange.send(fleet).await;
            assert_eq!((reply.status, &reply.text), (exchange.status, &exchange.reply), "{}", exchange.path);
            // Some requests get the same reply without their record, but they would then leave a second one.
            assert_eq!(count(&sql, records).await, self.0.len() as i64, "{}", exchange.path);
        }
    }

    /// Checks that these are all the routes that take a key, by the fleet's own description of its APIs.
    pub async fn assert_cover(&self, fleet: &Fleet) {
        let mut keyed = BTreeSet::new();
        for service in [&fleet.admin, &fleet.engine] {
            let paths = service.get("/openapi.json").await.is(200)["paths"].take();
            let takes_key = |operations: &Value| operations.to_string().contains(r#""name":"Idempotency-Key""#);
            keyed.extend(
                paths.as_object().unwrap().iter().filter(|(_, it)| takes_key(it)).map(|(route, _)| route.clone()),
            );
        }
        assert_eq!(self.0.iter().map(|exchange| exchange.route.clone()).collect::<BTreeSet<_>>(), keyed);
    }
}
