//! Walks every route in the OpenAPI documents, so that a new route is covered without being listed here.

use serde_json::json;
use testkit::app::{App, Client, LOCAL_RECEIVERS, Tier, WITH_DISCOVERY, id_of};
use testkit::{eventually, on_both_tiers};

use crate::victim::{Victim, state};

on_both_tiers!(
    every_route_refuses_every_wrong_credential,
    no_shop_can_read_or_change_anothers_anything,
    a_revoked_key_stops_working_everywhere,
);

struct Route {
    method: String,
    path: String,
    is_public: bool,
}

impl Route {
    fn is_for_operators(&self) -> bool {
        let is_under = |collection: &str| self.path.starts_with(&format!("/admin/v1/{collection}"));
        ["keys", "people", "customers", "erasures", "check-in-rewards", "platform"].into_iter().any(is_under)
            || (self.method == "POST" && self.path == "/admin/v1/shops")
            || (self.method == "PATCH" && is_under("shops"))
    }
}

async fn routes(service: &Client) -> Vec<Route> {
    let document = service.anonymous().get("/openapi.json").await.is(200);
    let mut routes = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let is_public = operation["security"] == json!([{}]);
            routes.push(Route { method: method.to_uppercase(), path: path.clone(), is_public });
        }
    }
    routes
}

async fn every_route_refuses_every_wrong_credential(tier: Tier) {
    let app = App::start_with(tier, &[LOCAL_RECEIVERS, WITH_DISCOVERY]).await;
    let victim = Victim::new(&app).await;
    let checkout = app.key(json!({"role": "checkout"})).await;
    let shop = app.key(json!({"role": "shop", "shop_id": "victim"})).await;
    let token = crate::browsers::token(&app, "thief").await;
    let revoked = app.admin.post("/admin/v1/keys", json!({"role": "operator"})).await.is(201);
    app.admin.request("DELETE", &format!("/admin/v1/keys/{}", id_of(&revoked))).await.is(204);
    let before = state(&app).await;

    for (service, wrong_role) in [(&app.admin, checkout), (&app.engine, shop.clone()), (&app.discovery(), shop)] {
        let routes = routes(service).await;
        assert!(routes.len() >= 3);
        for route in routes {
            if route.is_public {
                let is_a_read =
                    route.method == "GET" && route.path.starts_with("/v1/") && !route.path.contains("/customers/");
                assert!(is_a_read || route.path.starts_with("/v1/sign-in") || route.path.ends_with("/views"));
                continue;
            }
            // It answers alike for any token that looks like a session's, and has tests of its own.
            if route.path == "/v1/sign-out" {
                continue;
            }
            let strangers =
                [service.anonymous(), service.with_key("guess"), service.with_key(revoked["secret"].as_str().unwrap())];
            for stranger in strangers {
                victim.request(&stranger, &route.method, &route.path).await.is_problem(401, "unauthenticated");
            }
            for credential in [&wrong_role, &token] {
                victim
                    .request(&service.with_key(credential), &route.method, &route.path)
                    .await
                    .is_problem(403, "forbidden");
            }
        }
    }

    assert_eq!(state(&app).await, before);
}

async fn no_shop_can_read_or_change_anothers_anything(tier: Tier) {
    let app = App::start_with(tier, &[LOCAL_RECEIVERS]).await;
    let victim = Victim::new(&app).await;
    let platform_template = app.admin.template(json!({"name": "victim too"})).await;
    let thief = app.shop("thief").await;
    let before = state(&app).await;

    let mut routes = routes(&app.admin).await;
    for route in &routes {
        let reply = victim.request(&thief, &route.method, &route.path).await;
        let label = format!("{} {}: {}", route.method, route.path, reply.text);
        let is_list = route.method == "GET" && !route.path.contains("{id}");
        assert_eq!(
            reply.status,
            if route.is_for_operators() {
                403
            } else if is_list {
                200
            } else {
                404
            },
            "{label}"
        );
        let as_csv = victim.request(&thief, &route.method, &route.path).header("Accept", "text/csv").await;
        for text in [&reply.text, &as_csv.text] {
            assert!(victim.ids.iter().all(|(_, id)| !text.contains(id)), "{label}");
        }
    }
    thief.get(&format!("/admin/v1/templates/{platform_template}")).await.is(404);
    for search in ["templates?shop_id", "ledger?shop_id", "coupons?customer_id", "coupons?code", "redemptions?order_id"]
    {
        let path = format!("/admin/v1/{search}=victim");
        assert_eq!((thief.list(&path).await.len(), victim.client.list(&path).await.len()), (0, 1), "{path}");
    }
    assert_eq!(state(&app).await, before);

    // The refusals were about the caller, not the requests: the owner finds everything.
    routes.sort_by_key(|route| route.method == "DELETE");
    for route in routes.iter().filter(|route| route.path.contains("{id}") && !route.is_for_operators()) {
        let reply = victim.request(&victim.client, &route.method, &route.path).await;
        assert!(reply.status < 300 || reply.status == 409, "{} {}: {}", route.method, route.path, reply.text);
    }
}

async fn a_revoked_key_stops_working_everywhere(tier: Tier) {
    let app = App::start(tier).await;
    let only_operator = id_of(&app.admin.list("/admin/v1/keys").await[0]);
    let key = app.admin.post("/admin/v1/keys", json!({"role": "checkout"})).await.is(201);
    let checkout = app.engine.with_key(key["secret"].as_str().unwrap());
    checkout.get("/v1/customers/ann/coupons").await.is(200);

    app.admin.request("DELETE", &format!("/admin/v1/keys/{}", id_of(&key))).await.is(204);

    eventually("the revocation", async || checkout.get("/v1/customers/ann/coupons").await.status == 401).await;
    app.admin.request("DELETE", &format!("/admin/v1/keys/{only_operator}")).await.is_problem(409, "last_operator_key");
}
