//! What must hold of every route, checked by walking the OpenAPI documents.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde_json::{Value, json};
use testkit::app::{App, Client, LOCAL_RECEIVERS, OPERATOR_KEY, Tier, WITH_DISCOVERY, WebhookReceiver, id_of};
use testkit::{eventually, free_port};

use crate::visitor::{between, unescaped};

const SOME_ID: &str = "01900000-0000-7000-8000-000000000001";

/// These examples need what an earlier one has done, or spoil what others need, so they run late and in this order.
const LATE_EXAMPLES: [&str; 22] = [
    "POST /admin/v1/code-imports/{id}/start",
    "POST /admin/v1/distributions/{id}/start",
    "POST /admin/v1/distributions/{id}/reschedule",
    "POST /admin/v1/distributions/{id}/cancel",
    "POST /admin/v1/distributions/{id}/revoke",
    "POST /v1/redemptions/{id}/release",
    "POST /v1/redemptions",
    "POST /v1/redemptions/{id}/confirm",
    "POST /v1/redemptions/{id}/refunds",
    "POST /v1/redemptions/{id}/amendments",
    "POST /v1/sign-in/codes",
    "POST /v1/sign-in",
    "POST /v1/sign-out",
    "POST /admin/v1/automations/{id}/pause",
    "POST /admin/v1/automations/{id}/resume",
    "POST /admin/v1/automations/{id}/end",
    "POST /admin/v1/templates/{id}/request-approval",
    "POST /admin/v1/templates/{id}/publish",
    "POST /admin/v1/templates/{id}/pause",
    "POST /admin/v1/templates/{id}/resume",
    "POST /admin/v1/templates/{id}/replace",
    "POST /admin/v1/templates/{id}/end",
];

pub struct Route {
    pub service: Client,
    pub method: String,
    pub pattern: String,
    pub operation: Value,
}

impl Route {
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.pattern)
    }

    /// The variable in which other examples expect the id that this one gets.
    fn gives(&self) -> Option<&str> {
        self.operation["x-example"]["gives"].as_str()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Page {
    pub pattern: String,
    pub method: String,
    /// `marketer` for a handler whose first argument is a `MarketerAccess`, and `anyone` for one that has none.
    pub access: String,
}

pub fn path_of(pattern: &str) -> String {
    ["{id}", "{shop_id}", "{template_id}", "{coupon_id}"]
        .iter()
        .fold(pattern.to_owned(), |path, name| path.replace(name, SOME_ID))
}

pub async fn all_routes(app: &App) -> Vec<Route> {
    let mut routes = Vec::new();
    for service in [&app.admin, &app.engine, &app.discovery()] {
        for (pattern, methods) in service.get("/openapi.json").await.is(200)["paths"].as_object().unwrap() {
            routes.extend(methods.as_object().unwrap().iter().map(|(method, operation)| Route {
                service: service.clone(),
                method: method.to_uppercase(),
                pattern: pattern.clone(),
                operation: operation.clone(),
            }));
        }
    }
    routes
}

/// Actix cannot list the console's pages, so they are read from their handlers' source.
pub fn all_pages() -> Vec<Page> {
    let (mut pages, mut paths) =
        (Vec::new(), vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../../services/admin/src")]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") {
            pages.extend(std::fs::read_to_string(path).unwrap().split("\n\n").filter_map(page_in));
        }
    }
    pages.sort();
    pages
}

fn page_in(item: &str) -> Option<Page> {
    let attribute = |line: &str| {
        let (method, rest) = line.strip_prefix("#[")?.split_once("(\"/")?;
        Some((method.to_uppercase(), format!("/admin/{}", rest.split('"').next()?.trim_start_matches("admin/"))))
    };
    let (method, pattern) = item.lines().find_map(attribute).filter(|_| !item.contains("#[service_kit::route("))?;
    let first_argument = item.split_once("async fn ").unwrap().1.split([',', ')']).next().unwrap();
    let access = first_argument.rsplit([' ', '<']).next().unwrap().strip_suffix("Access").unwrap_or("anyone");
    Some(Page { pattern, method, access: access.to_lowercase() })
}

#[tokio::test]
async fn every_route_but_the_public_ones_refuses_an_unknown_query_parameter() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    let mut tolerant = BTreeSet::new();
    for Route { service, method, pattern, operation } in all_routes(&app).await {
        let path = format!("{}?dryrun=true", path_of(&pattern));
        let reply = service.request(&method, &path).await;
        if reply.json()["field"] == "dryrun" {
            reply.is_invalid("dryrun");
            let is_public = operation["x-callers"].is_null();
            assert_eq!(service.anonymous().request(&method, &path).await.status, if is_public { 422 } else { 401 });
        } else {
            tolerant.insert(pattern);
        }
    }
    assert_eq!(
        Vec::from_iter(tolerant),
        [
            "/v1/locations/{id}",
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
    for Route { service, method, pattern, operation } in all_routes(&app).await {
        let (path, mut admitted) = (path_of(&pattern), Vec::<&&str>::new());
        if service.anonymous().request(&method, &path).await.status == 401 {
            for (caller, secret) in &callers {
                admitted
                    .extend((service.with_key(secret).request(&method, &path).await.status != 403).then_some(caller));
            }
        }
        let named = operation["x-callers"].as_array().into_iter().flatten().filter(|caller| *caller != "session");
        assert_eq!(json!(Vec::from_iter(named)), json!(admitted), "{method} {pattern}");
    }
}

/// First come the examples that give ids, each after those whose ids it needs. What deletes comes last.
fn in_running_order(routes: &[Route]) -> Vec<&Route> {
    let mut routes = Vec::from_iter(routes);
    routes.sort_by_key(|route| route.method == "GET");
    let (mut giving, others): (Vec<&Route>, Vec<&Route>) = routes.iter().partition(|route| route.gives().is_some());
    let needs = |route: &Route, other: &Route| {
        route.operation["x-example"].to_string().contains(&format!("${}", other.gives().unwrap()))
    };
    let mut ordered = Vec::new();
    while !giving.is_empty() {
        let ready = giving.iter().position(|route| !giving.iter().any(|other| needs(route, other)));
        ordered.push(giving.remove(ready.expect("no examples need each other")));
    }
    let (deleting, others): (Vec<&Route>, Vec<&Route>) = others.into_iter().partition(|route| route.method == "DELETE");
    ordered.extend(others.into_iter().filter(|route| !LATE_EXAMPLES.contains(&route.name().as_str())));
    ordered.extend(LATE_EXAMPLES.map(|name| *routes.iter().find(|route| route.name() == name).expect(name)));
    ordered.extend(deleting);
    ordered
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

    let too_small = app.admin.template(json!({"stock": 1})).await;
    let unserved = id_of(&app.admin.distribute(app.admin.upload(&too_small, "c1\nc2\n")).await);
    app.admin.post(&format!("/admin/v1/templates/{too_small}/stock"), json!({"add": 1})).await.is(200);

    let [draft, unwanted] =
        [app.admin.template(json!({"draft": true})).await, app.admin.template(json!({"draft": true})).await];

    let referral = json!({"name": "Friends", "template_id": too_small, "trigger": {"type": "referral", "friend_template_id": too_small}});
    let referral = id_of(&app.admin.post("/admin/v1/automations", referral).await.is(201));

    let tested = app.admin.template(json!({"claimable": false, "control_basis_points": 1000})).await;

    let mut variables = HashMap::from(
        [
            ("KEY", OPERATOR_KEY),
            ("YOUR_URL", &receiver.url),
            ("YOUR_PHONE", "+4915123456789"),
            ("YOUR_DISTRIBUTION", &unserved),
            ("YOUR_DRAFT", &draft),
            ("YOUR_TESTED_TEMPLATE", &tested),
            ("YOUR_REFERRAL_SCHEME", &referral),
            ("YOUR_UNWANTED_DRAFT", &unwanted),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    for route in in_running_order(&all_routes(&app).await) {
        let (gives, route) = (route.gives(), &route.name());
        let example = unescaped(between(&pages, &format!(r#"data-route="{route}">"#), '<'));
        let assignments: String = variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        let script = format!("set -u\n{assignments}{example} --silent --show-error --fail-with-body --noproxy '*'");
        // Codes appear in the background, so their list may be empty at first.
        let id = eventually(route, async || {
            let reply: Value = serde_json::from_str(&app.backing.shell(&script).await).unwrap_or_default();
            variables.extend(reply["token"].as_str().map(|token| ("TOKEN".to_owned(), token.to_owned())));
            let id = reply["id"].as_str().or(reply["data"][0]["id"].as_str()).map(String::from);
            (id.is_some() || gives.is_none()).then_some(id)
        })
        .await;
        variables.extend(gives.map(String::from).zip(id));
        let texted = gateway.deliveries().pop().and_then(|text| text.event()["code"].as_str().map(String::from));
        variables.extend(texted.map(|code| ("YOUR_CODE".to_owned(), code)));
    }
    assert_eq!(app.admin.list("/admin/v1/ledger").await.len(), 4);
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
