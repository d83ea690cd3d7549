//! An installation with some of everything, for the tests of backups and upgrades.

use std::collections::BTreeMap;

use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testkit::app::{App, OPERATOR_KEY, Request, Tier, WITH_DISCOVERY, cart, id_of};
use testkit::eventually;

use crate::count;

/// The customer, order and file whose work is under way, and so may have moved on by the time it is read again.
const UNDER_WAY: &str = "under way";

/// What the installation said, and what its clients kept.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// By path.
    replies: BTreeMap<String, Value>,
    shop_key: String,
    sale: String,
    paused: String,
    order: Value,
    hold: Value,
    first_claim: Value,
    unfinished_file: String,
}

fn first_claim(app: &App, sale: &str) -> Request {
    app.engine.claim(sale, "Zoë 山田").idempotency_key("first")
}

impl Sample {
    /// On the cluster tier it ends with the distribution service stopped, and messages of each kind in the outbox.
    pub async fn fill(app: &mut App) -> Self {
        let (admin, engine) = (&app.admin.clone(), &app.engine.clone());
        app.shop("acme").await;
        let shop_key = app.key(json!({"role": "shop", "shop_id": "acme", "name": "Kept"})).await;
        let shop = admin.with_key(&shop_key);
        let lost = admin.post("/admin/v1/keys", json!({"role": "checkout"})).await.is(201);
        admin.request("DELETE", &format!("/admin/v1/keys/{}", id_of(&lost))).await.is(204);
        crate::browsers::token(app, "ann").await;
        admin.anonymous().act("/admin/sign-in").body(format!("key={shop_key}&time_zone=UTC")).await.is(303);

        let percent = json!({"type": "percent_off", "basis_points": 1500, "max_amount": 2000});
        let terms = json!({"name": "Été \"50\" 'off'", "discount": percent, "skus": ["A", "B"], "budget": 90_000});
        let sale = shop.template(terms).await;
        let platform = admin.template(json!({"stock": null, "pinned": true, "metadata": {"a": [1, null]}})).await;
        let (paused, ended) = (admin.template(json!({})).await, admin.template(json!({"currency": "JPY"})).await);
        admin.revoke(&id_of(&admin.grant(&ended, "bob").await.is(201))).await.is(200);
        admin.change_template(&ended, "end").await;

        admin.create_code(&platform, "WELCOME").await.is(201);
        let batch = id_of(&shop.post(&format!("/admin/v1/templates/{sale}/codes"), json!({"count": 3})).await.is(202));
        let codes = format!("/admin/v1/templates/{sale}/codes");
        eventually("the codes", async || admin.list(&codes).await.len() == 3).await;
        engine.claim_code(admin.list(&codes).await[0]["code"].as_str().unwrap(), "bob").await.is(201);
        shop.distribute(shop.upload(&sale, "customer_id\nann\ncat\nann\n1.23457E+17\n")).await;

        let first_claim = first_claim(app, &sale).await.is(201);
        let lines =
            cart(json!([{"shop_id": "acme", "sku": "A", "unit_price": 700, "quantity": 3}, {"unit_price": 990}]));
        let request = json!({"coupon_ids": [first_claim["id"]], "codes": ["WELCOME"], "cart": lines});
        let order = engine.buy("1042", "Zoë 山田", request).await;
        engine.refund(&order, json!({"refund_id": "1", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);
        engine.release(&engine.hold("1043", "dan", json!({"codes": ["WELCOME"]})).await.is(201)).await.is(200);

        let later_paths = add_promotions_imports_and_webhooks(app).await;
        let discovery_paths = add_discovery(app, &platform).await;

        admin.change_template(&paused, "pause").await;
        let sql = app.backing.sql().await;
        if app.backing.tier == Tier::Cluster {
            let grant = crate::grants_cluster::grant("waiting", &paused, "gus");
            app.backing.topic("grants.v1").await.send("k", [grant]).await;
            eventually("the grant", async || count(&sql, "SELECT count(*) FROM waiting_grants").await == 1).await;
            app.processes.pop();
        }
        let coupon = engine.coupon(&platform, UNDER_WAY).await;
        let hold = engine.hold(UNDER_WAY, UNDER_WAY, json!({"coupon_ids": [coupon]})).await.is(201);
        let unfinished_file = id_of(&admin.upload(&paused, "eve\nfay\n").query("name", UNDER_WAY).await.is(202));
        // Or they would be cleared a day later.
        sql.execute_unprepared("UPDATE idempotency_records SET created_at = '2999-01-01T00:00:00+00:00'")
            .await
            .unwrap();

        // A lookup's count follows a moment behind the database's.
        for template in admin.list("/admin/v1/templates").await.iter().filter(|template| id_of(template) != ended) {
            engine.lookup_shows(&id_of(template), "issued", template["issued"].clone()).await;
        }
        let mut replies = BTreeMap::new();
        for path in paths(app, &batch).await.into_iter().chain(later_paths).chain(discovery_paths.map(String::from)) {
            replies.insert(path.clone(), read(app, &path).await);
        }
        Self { replies, shop_key, sale, paused, order, hold, first_claim, unfinished_file }
    }

    /// Checks that the installation says all that it said before, and carries on with what it had begun.
    pub async fn check(&self, app: &App) {
        for (path, before) in &self.replies {
            assert_still_has(before, &read(app, path).await, path);
        }
        app.verify().await;

        let (shop, engine) = (app.admin.with_key(&self.shop_key), &app.engine);
        assert_still_has(&self.first_claim, &first_claim(app, &self.sale).await.is(201), "the retried claim");
        engine.claim(&self.sale, "ann").await.is_problem(409, "customer_limit_reached");
        shop.grant(&self.sale, "newcomer").await.is(201);
        engine.claim_code("welcome", "newcomer").await.is(201);
        engine.confirm(&self.hold).await.is(200);
        let refund = async |id: &str, lines: Value| {
            let refund = engine.refund(&self.order, json!({"refund_id": id, "lines": lines})).await.is(201);
            refund["amount"].as_i64().unwrap()
        };
        let repaid = refund("1", json!([{"id": "0", "quantity": 1}])).await + refund("2", Value::Null).await;
        assert_eq!(self.order["total"], repaid);

        app.admin.change_template(&self.paused, "resume").await;
        assert_eq!(app.admin.distribution_once(&self.unfinished_file, "completed").await["granted"], 2);
        let sql = app.backing.sql().await;
        let waiting = "SELECT (SELECT count(*) FROM outbox) + (SELECT count(*) FROM waiting_grants)";
        eventually("the waiting work", async || count(&sql, waiting).await == 0).await;
        if app.backing.tier == Tier::Cluster {
            assert_eq!(engine.wallet("gus").await[0]["grant_id"], "waiting");
            assert!(app.backing.topic("dead-letters.v1").await.read().await.is_empty());
        }
        app.verify().await;
    }
}

/// Gives the paths at which they are read.
async fn add_promotions_imports_and_webhooks(app: &App) -> [String; 3] {
    let (admin, engine) = (&app.admin, &app.engine);
    let three_for_two = json!({
        "automatic": true, "discount": {"type": "percent_off", "basis_points": 10_000}, "sets": {"buy": 2, "get": 1},
        "line_tags": {"any": ["socks"]}, "stack_group": "sets", "priority": 1,
    });
    let (automatic, coded) =
        (admin.template(three_for_two).await, admin.template(json!({"remind_before_seconds": 60})).await);
    let import = admin.act(&format!("/admin/v1/templates/{coded}/code-imports"));
    let import = id_of(&import.body("code,customer_id,max_uses\nçok10,,5\nHERS,ann,\nno good,,\n").await.is(202));
    let import = format!("/admin/v1/code-imports/{import}");
    eventually("the import", async || admin.get(&import).await.is(200)["status"] == "completed").await;
    let socks = cart(json!([{"unit_price": 700, "quantity": 3, "tags": ["socks"]}]));
    let order =
        engine.buy("1044", "guest", json!({"template_ids": [automatic], "codes": ["ÇOK10"], "cart": socks})).await;
    engine.refund(&order, json!({"refund_id": "1", "lines": [{"id": "0", "amount": 100}]})).await.is(201);
    admin.post("/admin/v1/customers/guest/merge", json!({"into": "hal"})).await.is(200);
    // Nothing here causes this type, and the address would be refused.
    let webhook = json!({"url": "http://localhost/", "types": ["couponry.coupon.expiring"]});
    admin.post("/admin/v1/webhooks", webhook).await.is(201);
    [format!("{import}/report"), import, "/admin/v1/webhooks".to_owned()]
}

/// Gives the paths at which it is read.
async fn add_discovery(app: &App, template: &str) -> [&'static str; 3] {
    let program = if app.backing.tier == Tier::Cluster { "couponry-discovery" } else { "couponry" };
    let mut process = app.backing.spawn_with(program, &[WITH_DISCOVERY]).await;
    let (admin, discovery) = (&app.admin, process.client("discovery").with_key(OPERATOR_KEY));
    let location = json!({"name": "Café", "category": "café", "latitude": 0.1 + 0.2, "longitude": -180});
    admin.post("/admin/v1/shops/acme/locations", location).await.is(201);
    let rewards = json!({"time_zone": "Asia/Tokyo", "rewards": [{"streak": 1, "template_id": template}]});
    admin.request("PUT", "/admin/v1/check-in-rewards").json(&rewards).await.is(200);
    for path in ["follows/acme".to_owned(), format!("likes/{template}")] {
        discovery.request("PUT", &format!("/v1/customers/ivy/{path}")).await.is(204);
    }
    discovery.act("/v1/customers/ivy/check-ins").await.is(200);
    discovery.post(&format!("/v1/templates/{template}/views"), json!({"visitor_id": "ivy"})).await.is(204);
    assert!(process.terminate().await.success());
    ["/admin/v1/shops/acme/locations", "/admin/v1/check-in-rewards", "/admin/v1/customers/ivy"]
}

async fn paths(app: &App, code_batch: &str) -> Vec<String> {
    let lists = ["shops", "keys", "templates", "coupons", "distributions", "redemptions", "ledger", "audit"];
    let mut paths = lists.map(|list| format!("/admin/v1/{list}?limit=200")).to_vec();
    paths.extend([format!("/admin/v1/code-batches/{code_batch}"), "/v1/customers/bob/coupons".to_owned()]);
    for id in app.admin.list("/admin/v1/templates").await.iter().map(id_of) {
        paths.extend(["skus", "codes", "stats"].map(|part| format!("/admin/v1/templates/{id}/{part}")));
        paths.push(format!("/v1/templates?ids={id}"));
    }
    for file in app.admin.list("/admin/v1/distributions").await {
        paths.push(format!("/admin/v1/distributions/{}/report", id_of(&file)));
    }
    paths
}

async fn read(app: &App, path: &str) -> Value {
    let reply = if path.starts_with("/admin") { &app.admin } else { &app.engine }.get(path).await;
    let mut body = reply.is(200);
    if let Some(items) = body.get_mut("data").and_then(Value::as_array_mut) {
        items.retain(|item| item["customer_id"] != UNDER_WAY && item["name"] != UNDER_WAY);
    }
    if body.is_null() { Value::String(reply.text) } else { body }
}

/// Replies may gain fields, and nothing else may differ.
pub fn assert_still_has(before: &Value, now: &Value, place: &str) {
    match (before, now) {
        (Value::Object(before), Value::Object(now)) => {
            // Reading with a key is a use of it.
            for (name, before) in before.iter().filter(|(name, _)| *name != "last_used_at") {
                let place = format!("{place}.{name}");
                assert_still_has(before, now.get(name).unwrap_or_else(|| panic!("{place} has gone")), &place);
            }
        }
        (Value::Array(before), Value::Array(now)) if before.len() == now.len() => {
            before.iter().zip(now).for_each(|(before, now)| assert_still_has(before, now, &format!("{place}[]")));
        }
        _ => assert_eq!(before, now, "{place}"),
    }
}
