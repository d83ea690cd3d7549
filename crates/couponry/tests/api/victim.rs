//! A shop with one of everything, and a well-formed request for each route that would reach it.

use serde_json::{Value, json};
use testkit::app::{App, Client, Request, WebhookReceiver, cart, id_of, template_body};

/// One of everything, all belonging to one shop. Every name in it has the word `victim`.
pub struct Victim {
    pub client: Client,
    /// The id to use after each collection's name in a path.
    pub ids: Vec<(&'static str, String)>,
    receiver: WebhookReceiver,
}

impl Victim {
    pub async fn new(app: &App) -> Self {
        let client = app.shop("victim").await;
        let template = client.template(json!({"name": "victim", "skus": ["victim"], "budget": 10_000})).await;
        let distribution = id_of(&client.distribute(client.upload(&template, "customer_id\nvictim\nvictim\n")).await);
        let key = id_of(&app.admin.list("/admin/v1/keys").await[0]);
        let code = id_of(&client.create_code(&template, "VICTIM").await.is(201));
        let codes = format!("/admin/v1/templates/{template}/codes");
        let batch = id_of(&client.post(&codes, json!({"count": 1})).await.is(202));
        let request = json!({"codes": ["VICTIM"], "cart": cart(json!([{"shop_id": "victim", "sku": "victim", "unit_price": 900}]))});
        let order = app.engine.buy("victim", "buyer", request).await;
        let import = id_of(
            &client.act(&format!("/admin/v1/templates/{template}/code-imports")).body("code\nIMPORTED\n").await.is(202),
        );
        client.act(&format!("/admin/v1/codes/{code}/revoke")).await.is(202);
        let erasure = id_of(&app.admin.act("/admin/v1/customers/nobody/erase").await.is(202));
        let receiver = WebhookReceiver::start();
        let webhook = id_of(&client.post("/admin/v1/webhooks", json!({"url": receiver.url})).await.is(201));
        let location = id_of(&client.post("/admin/v1/shops/victim/locations", location()).await.is(201));
        let invitation = json!({"email": "victim@example.com", "role": "viewer", "shop_id": "victim"});
        let person = id_of(&app.admin.post("/admin/v1/people", invitation).await.is(201));
        let forecast = id_of(&client.post("/admin/v1/forecasts", forecast()).await.is(202));
        let automation =
            json!({"name": "victim", "template_id": template, "trigger": {"type": "event", "name": "victim"}});
        let automation = id_of(&client.post("/admin/v1/automations", automation).await.is(201));
        let ids = vec![
            ("codes", code),
            ("code-batches", batch),
            ("coupons", order["applied"][0]["coupon_id"].as_str().unwrap().to_owned()),
            ("redemptions", id_of(&order)),
            ("templates", template.clone()),
            ("campaigns", template),
            ("distributions", distribution),
            ("keys", key),
            ("automations", automation),
            ("code-imports", import),
            ("erasures", erasure),
            ("webhooks", webhook),
            ("locations", location),
            ("people", person),
            ("forecasts", forecast),
            ("customers", "victim".to_owned()),
            ("shops", "victim".to_owned()),
            ("orders", "unsold".to_owned()),
        ];
        Self { client, ids, receiver }
    }

    pub fn path(&self, pattern: &str) -> String {
        let path = (self.ids.iter()).fold(pattern.to_owned(), |path, (name, id)| {
            path.replace(&format!("{name}/{{id}}"), &format!("{name}/{id}")).replace(&format!("{{{name}}}"), id)
        });
        let path = path
            .replace("{shop_id}", "victim")
            .replace("{template_id}", &self.ids[4].1)
            .replace("{coupon_id}", &self.ids[2].1);
        assert!(!path.contains('{'), "the victim needs a resource for {path}");
        path
    }

    /// A request that would succeed with the right key.
    pub fn request(&self, caller: &Client, method: &str, pattern: &str) -> Request {
        let path = self.path(pattern);
        let request = caller.request(method, &path);
        match (method, path.rsplit('/').next().unwrap()) {
            ("POST", "shops") => request.json(&json!({"id": "new", "name": "New"})),
            ("POST", "keys") => request.json(&json!({"role": "shop", "shop_id": "victim"})),
            ("POST", "people") => {
                request.json(&json!({"email": "new@example.com", "role": "owner", "shop_id": "victim"}))
            }
            ("POST", "refunds") => request.json(&json!({"refund_id": "taken"})),
            ("POST", "amendments") => request
                .json(&json!({"amendment_id": "taken", "cart": cart(json!([{"shop_id": "thief", "unit_price": 1}]))})),
            ("POST", "automations") => request.json(&json!({"name": "Taken", "shop_id": "victim", "template_id": self.ids[4].1, "trigger": {"type": "order"}})),
("POST", "publish") => request.json(&json!({})),
            ("POST", "templates" | "replace") => request.json(&template_body(json!({"shop_id": "victim"}))),
            ("POST", "stock" | "budget") => request.json(&json!({"add": 1})),
            ("POST", "codes") => request.json(&json!({"code": "THIEF"})),
            ("POST", "grants") => request.json(&json!({"customer_id": "thief"})),
            ("POST", "distributions") => request.body("thief\n"),
            ("POST", "code-imports") => request.body("code\nSTOLEN\n"),
            ("POST", "merge") => request.json(&json!({"into": "thief"})),
            ("POST", "trials") => request.json(&json!({"cart": cart(json!([])), "template_ids": [self.ids[4].1]})),
            ("POST", "webhooks") => request.json(&json!({"url": self.receiver.url, "shop_id": "victim"})),
            ("POST", "forecasts") => request.json(&forecast()),
            ("POST", "locations") => request.json(&location()),
            ("PUT", "check-in-rewards") => request.json(&json!({"time_zone": "UTC", "rewards": []})),
            ("PUT", _) => request.json(&template_body(json!({}))),
            ("PATCH", "victim" | "platform") => request.json(&json!({"needs_approval": true})),
            ("POST", "replay") => request.json(&json!({"from": "2020-01-01T00:00:00Z"})),
            ("PATCH", _) if path.contains("webhooks") => request.json(&json!({"status": "disabled"})),
            ("PATCH", _) => request.json(&json!({"name": "Taken"})),
            _ => request,
        }
    }
}

fn forecast() -> Value {
    crate::forecasts::request(json!({"name": "victim", "shop_id": "victim"}))
}

fn location() -> Value {
    json!({"name": "victim", "category": "victim", "latitude": 1, "longitude": 1})
}

/// The audit trail has every change, and the templates have every counter.
pub async fn state(app: &App) -> (Vec<Value>, Vec<Value>) {
    (app.admin.list("/admin/v1/audit").await, app.admin.list("/admin/v1/templates").await)
}
