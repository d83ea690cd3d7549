//! What must hold of every route, checked by walking the OpenAPI documents.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use testkit::app::{App, Client, LOCAL_RECEIVERS, OPERATOR_KEY, Tier, WITH_DISCOVERY, WebhookReceiver};
use testkit::{eventually, free_port};

use crate::visitor::{between, unescaped};

const SOME_ID: &str = "01900000-0000-7000-8000-000000000001";

/// What the console's reference says of each route, in the order in which the examples build on each other.
fn guides() -> Vec<Value> {
    serde_json::from_str(include_str!("../../../../services/admin/src/reference/routes.json")).unwrap()
}

pub fn path_of(pattern: &str) -> String {
    ["{id}", "{shop_id}", "{template_id}"].iter().fold(pattern.to_owned(), |path, name| path.replace(name, SOME_ID))
}

/// Each route's service, method and pattern.
pub async fn all_routes(app: &App) -> Vec<(Client, String, String)> {
    let mut routes = Vec::new();
    for service in [&app.admin, &app.engine, &app.discovery()] {
        for (pattern, methods) in service.get("/openapi.json").await.is(200)["paths"].as_object().unwrap() {
            routes.extend(
                methods
                    .as_object()
                    .unwrap()
                    .keys()
                    .map(|method| (service.clone(), method.to_uppercase(), pattern.clone())),
            );
        }
    }
    routes
}

#[tokio::test]
async fn every_route_but_the_public_ones_refuses_an_unknown_query_parameter() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    let mut tolerant = BTreeSet::new();
    for (service, method, pattern) in all_routes(&app).await {
        let path = format!("{}?dryrun=true", path_of(&pattern));
        let reply = service.request(&method, &path).await;
        if reply.json()["field"] == "dryrun" {
            reply.is_invalid("dryrun");
            let is_public =
                guides().iter().any(|it| it["route"] == format!("{method} {pattern}") && it["callers"] == json!([]));
            assert_eq!(service.anonymous().request(&method, &path).await.status, if is_public { 422 } else { 401 });
        } else {
            tolerant.insert(pattern);
        }
    }
    assert_eq!(
        Vec::from_iter(tolerant),
        [
            "/v1/offers",
            "/v1/offers/{id}",
            "/v1/popular",
            "/v1/shops/{id}",
            "/v1/shops/{id}/templates",
            "/v1/sign-in",
            "/v1/sign-in/codes",
            "/v1/templates",
            "/v1/templates/{id}",
            "/v1/templates/{id}/views"
        ]
    );

    let template = app.admin.template(json!({})).await;
    app.admin.act(&format!("/admin/v1/templates/{template}/end?dry_run=true")).await.is_invalid("dry_run");
    assert_eq!(app.admin.read_template(&template).await["status"], "active");
}

#[tokio::test]
async fn the_reference_names_exactly_those_who_may_call_each_route() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    app.shop("acme").await;
    let token = app.engine.act(&format!("/v1/customers/{SOME_ID}/tokens")).await.is(201);
    let callers = [
        ("operator", OPERATOR_KEY.to_owned()),
        ("shop", app.key(json!({"role": "shop", "shop_id": "acme"})).await),
        ("viewer", app.key(json!({"role": "viewer"})).await),
        ("checkout", app.key(json!({"role": "checkout"})).await),
        ("token", token["token"].as_str().unwrap().to_owned()),
    ];
    let callers_of =
        |guide: &Value| if guide["callers"] == json!(["session"]) { json!([]) } else { guide["callers"].clone() };
    let (routes, guides) = (all_routes(&app).await, guides());
    assert_eq!(routes.len(), guides.len());
    for (service, method, pattern) in routes {
        let (path, mut admitted) = (path_of(&pattern), Vec::<&&str>::new());
        if service.anonymous().request(&method, &path).await.status == 401 {
            for (caller, secret) in &callers {
                admitted
                    .extend((service.with_key(secret).request(&method, &path).await.status != 403).then_some(caller));
            }
        }
        let guide = guides.iter().find(|guide| guide["route"] == format!("{method} {pattern}")).unwrap();
        assert_eq!(callers_of(guide), json!(admitted), "{method} {pattern}");
    }
}

#[tokio::test]
async fn every_example_in_the_reference_runs() {
    let [engine, discovery] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let (receiver, gateway) = (WebhookReceiver::start(), WebhookReceiver::start());
    let settings = [
        ("ENGINE__LISTEN", &*engine),
        ("DISCOVERY__LISTEN", &discovery),
        ("DISCOVERY__SIGN_IN_WEBHOOK", &gateway.url),
        LOCAL_RECEIVERS,
    ];
    let app = App::start_with(Tier::Embedded, &settings).await;
    let mut pages = String::new();
    for service in ["admin", "engine", "discovery"] {
        pages += &app.admin.anonymous().get(&format!("/admin/reference/{service}")).await.text;
    }
    let mut guides = guides();
    // The hold has just been released, so the confirmation needs another.
    let index_of = |route: &str| guides.iter().position(|guide| guide["route"] == route).unwrap();
    let (hold, confirm) = (index_of("POST /v1/redemptions"), index_of("POST /v1/redemptions/{id}/confirm"));
    guides.insert(confirm, guides[hold].clone());

    let mut variables = HashMap::from(
        [("KEY", OPERATOR_KEY), ("YOUR_URL", &receiver.url), ("YOUR_PHONE", "+4915123456789")]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    for guide in guides {
        let route = guide["route"].as_str().unwrap();
        let example = unescaped(between(&pages, &format!(r#"data-route="{route}">"#), '<'));
        let assignments: String = variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        let script = format!("set -u\n{assignments}{example} --silent --show-error --fail-with-body --noproxy '*'");
        // Codes appear in the background, so their list may be empty at first.
        let id = eventually(route, async || {
            let reply: Value = serde_json::from_str(&app.backing.shell(&script).await).unwrap_or_default();
            variables.extend(reply["token"].as_str().map(|token| ("TOKEN".to_owned(), token.to_owned())));
            let id = reply["id"].as_str().or(reply["data"][0]["id"].as_str()).map(String::from);
            (id.is_some() || guide["gives"].is_null()).then_some(id)
        })
        .await;
        variables.extend(guide["gives"].as_str().map(String::from).zip(id));
        let texted = gateway.deliveries().pop().and_then(|text| text.event()["code"].as_str().map(String::from));
        variables.extend(texted.map(|code| ("YOUR_CODE".to_owned(), code)));
    }
    assert_eq!(app.admin.list("/admin/v1/ledger").await.len(), 2);
}

#[tokio::test]
async fn the_reference_shows_the_addresses_that_its_reader_uses() {
    let app = App::start_with(Tier::Embedded, &[("ENGINE__PUBLIC_URL", "https://coupons.example/")]).await;
    let page = async |service: &str, host: &str| {
        let request = app.admin.get(&format!("/admin/reference/{service}")).header("X-Forwarded-Proto", "https");
        request.header("X-Forwarded-Host", host).await.text
    };

    assert!(page("admin", "console.example").await.contains("POST https://console.example/admin/v1/shops"));
    assert!(page("engine", "console.example").await.contains("POST https://coupons.example/v1/quotes"));
    assert!(!page("admin", "$(reboot)").await.contains("reboot"));
}
