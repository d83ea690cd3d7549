//! Tries every route and page, with every kind of caller and with another shop's ids, against `expectations`.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use testkit::app::{App, Client, LOCAL_RECEIVERS, OPERATOR_KEY, Reply, Tier, WITH_DISCOVERY, id_of};
use testkit::{eventually, on_both_tiers};

use super::colleague;
use super::expectations::{self, Expectation};
use crate::routes::{all_pages, all_routes, path_of};
use crate::victim::{Victim, state};
use crate::visitor::{Visitor, between, unescaped};

on_both_tiers!(every_route_and_page_admits_exactly_its_roles_and_keeps_to_their_shop);

/// One caller of every kind: the platform's, and one shop's.
struct Callers {
    secrets: Vec<(String, String)>,
    visitors: Vec<(String, Visitor)>,
}

impl Callers {
    async fn new(app: &App, shop: &str) -> Self {
        let (mut secrets, mut visitors) = (vec![("operator-key".to_owned(), OPERATOR_KEY.to_owned())], Vec::new());
        secrets.push(("shop-key".to_owned(), app.key(json!({"role": "shop", "shop_id": shop})).await));
        for (prefix, shop_id) in [("", None), ("shop-", Some(shop))] {
            for role in ["viewer", "checkout"] {
                secrets.push((format!("{prefix}{role}-key"), app.key(json!({"role": role, "shop_id": shop_id})).await));
            }
            for role in ["owner", "marketer", "support", "viewer"] {
                let kind = format!("{prefix}{role}");
                visitors.push((kind.clone(), colleague(app, &format!("{kind}@example.com"), role, shop_id).await.1));
            }
        }
        visitors
            .push(("shop-cashier".to_owned(), colleague(app, "cashier@example.com", "cashier", Some(shop)).await.1));
        for (kind, secret) in secrets.iter().filter(|(kind, _)| !kind.contains("checkout")) {
            visitors.push((kind.clone(), Visitor::new(app, secret).await));
        }
        secrets.push(("token".to_owned(), crate::browsers::token(app, &path_of("{id}")).await));
        Self { secrets, visitors }
    }
}

/// `fill` puts ids in place of the names in braces.
async fn visit(visitor: &Visitor, page: &Expectation, fill: impl Fn(&str) -> String) -> Reply {
    let path = fill(&page.pattern.replace("{service}", "engine").replace("{version}/{name}", "1/icon.svg"));
    match (page.method.as_str(), page.sends) {
        ("GET", _) => visitor.get(&path).await,
        (_, "file") => visitor.upload(&path, "code,customer_id\nTAKEN,thief\n").await,
        (_, fields) => {
            let fields = fill(fields);
            visitor.send(&path, &fields.split('&').filter_map(|field| field.split_once('=')).collect::<Vec<_>>()).await
        }
    }
}

/// With ids that nothing has, so that those who are admitted change nothing.
fn with_unknown_ids(text: &str) -> String {
    let parts = text.split(['{', '}']).enumerate();
    parts.map(|(place, part)| if place % 2 == 0 { part.to_owned() } else { path_of("{id}") }).collect()
}

async fn every_route_and_page_admits_exactly_its_roles_and_keeps_to_their_shop(tier: Tier) {
    let app = App::start_with(tier, &[LOCAL_RECEIVERS, WITH_DISCOVERY]).await;
    let routes = all_routes(&app).await;
    let api: Vec<_> = routes.iter().map(expectations::of_route).collect();
    let services: HashMap<String, Client> = routes.into_iter().map(|route| (route.name(), route.service)).collect();
    let mut console = expectations::of_pages(all_pages());
    console.sort_by_key(|page| page.pattern == "/admin/sign-out");
    let victim = Victim::new(&app).await;
    app.shop("thief").await;
    let callers = Callers::new(&app, "thief").await;

    let before = state(&app).await;
    let mut faults = try_another_shops_ids(&victim, &callers, &services, &api, &console).await;
    assert_eq!(state(&app).await, before, "{faults:#?}");

    for route in &api {
        let (service, path) = (&services[&route.route()], with_unknown_ids(&route.pattern));
        let with_session =
            service.anonymous().request(&route.method, &path).header("Cookie", &callers.visitors[0].1.cookie);
        assert_eq!(with_session.await.status != 401, route.is_public(), "a session on {}", route.route());
        for (kind, secret) in &callers.secrets {
            faults.extend(check_admission(route, kind, &service.with_key(secret).request(&route.method, &path).await));
        }
    }
    for page in &console {
        if page.method == "GET" && !page.is_public() {
            let stranger = app.admin.anonymous().get(&with_unknown_ids(&page.pattern)).await;
            assert!(stranger.header("location").starts_with("/admin/sign-in"), "a stranger on {}", page.route());
        }
        for (kind, visitor) in &callers.visitors {
            faults.extend(check_admission(page, kind, &visit(visitor, page, with_unknown_ids).await));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// This holds whatever the records say, so it also catches a new handler that asks for too little.
#[tokio::test]
async fn viewers_and_strangers_are_admitted_to_nothing_that_changes_a_shops_data() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    let routes = all_routes(&app).await;
    let all = routes.iter().map(expectations::of_route).chain(expectations::of_pages(all_pages()));

    let open: Vec<_> = all.filter(|it| it.method != "GET" && it.admits("viewer")).map(|it| it.route()).collect();

    assert_eq!(
        open,
        [
            "POST /admin/v1/trials",
            "POST /v1/sign-in",
            "POST /v1/sign-in/codes",
            "POST /v1/templates/{id}/views",
            "POST /admin/account",
            "POST /admin/forgot-password",
            "POST /admin/join",
            "POST /admin/sign-in",
            "POST /admin/sign-out",
        ]
    );
}

fn check_admission(expected: &Expectation, kind: &str, reply: &Reply) -> Option<String> {
    // Signing in leads home, and from there a cashier is sent on.
    let is_refused = reply.status == 403 || (reply.status == 303 && reply.header("location") == "/admin/counter");
    let is_right = reply.status < 500 && reply.status != 401 && is_refused != expected.admits(kind);
    (!is_right).then(|| format!("{kind} got {} for {} {}", reply.status, expected.route(), expected.sends))
}

async fn try_another_shops_ids(
    victim: &Victim,
    callers: &Callers,
    services: &HashMap<String, Client>,
    api: &[Expectation],
    console: &[Expectation],
) -> Vec<String> {
    let mut faults = Vec::new();
    let mut check = |expected: &Expectation, kind: &str, reply: Reply| {
        // A form shows its refusal on its own page.
        let is_not_found = reply.status == 404 || (reply.status == 422 && reply.text.contains("There is no such"));
        let is_refused = if expected.admits(kind) { is_not_found } else { reply.status == 403 };
        // A reply may repeat what it was sent.
        let sent = victim.path(&format!("{} {}", expected.pattern, expected.sends));
        let leaks = victim.ids.iter().any(|(_, id)| reply.text.contains(id) && !sent.contains(id));
        if leaks || (expected.names_a_shops_resource() && !is_refused) {
            faults.push(format!(
                "{kind} got {} for another shop's {} {}",
                reply.status,
                expected.route(),
                expected.sends
            ));
        }
    };
    for route in api.iter().filter(|route| !route.is_public()) {
        for (kind, secret) in callers.secrets.iter().filter(|(kind, _)| kind.starts_with("shop-")) {
            check(
                route,
                kind,
                victim.request(&services[&route.route()].with_key(secret), &route.method, &route.pattern).await,
            );
        }
    }
    for page in console.iter().filter(|page| !page.is_public() && page.pattern != "/admin/sign-out") {
        for (kind, visitor) in callers.visitors.iter().filter(|(kind, _)| kind.starts_with("shop-")) {
            check(page, kind, visit(visitor, page, |text| victim.path(text)).await);
        }
    }
    faults
}

#[tokio::test]
async fn no_page_offers_a_role_a_link_or_a_form_that_it_is_refused() {
    let app = App::start_with(Tier::Embedded, &[LOCAL_RECEIVERS]).await;
    let victim = Victim::new(&app).await;
    let unused = victim.client.template(json!({})).await;
    let checked =
        victim.client.distribute(victim.client.upload(&unused, "customer_id\nann\n").query("dry_run", "true")).await;
    let import =
        victim.client.act(&format!("/admin/v1/templates/{unused}/code-imports?dry_run=true")).body("code\nLATER\n");
    let import = format!("/admin/v1/code-imports/{}", id_of(&import.await.is(202)));
    eventually("the check", async || victim.client.get(&import).await.json()["status"] == "completed").await;
    victim.client.create_code(&unused, "SHARED").await.is(201);
    let ended = victim.client.template(json!({})).await;
    victim.client.change_template(&ended, "end").await;
    let starts = ["templates", "customers?customer_id=victim", "customers?customer_id=buyer", "customers?code=SHARED"];

    for (kind, visitor) in
        Callers::new(&app, "victim").await.visitors.into_iter().filter(|(kind, _)| kind != "shop-cashier")
    {
        let mut left = starts.map(|page| format!("/admin/{page}")).to_vec();
        let (mut seen, mut forms) = (BTreeSet::new(), BTreeSet::new());
        while let Some(address) = left.pop() {
            let page = visitor.get(&address).await;
            assert!(page.status < 400, "{kind} is offered {address}, and gets {}", page.status);
            let path = address.split('?').next().unwrap();
            let links = page.text.split("<a ").skip(1).map(|tag| unescaped(between(tag, "href=\"", '"')));
            // The calendar's links to other months have no end, and are the only ones with no path.
            left.extend(links.filter(|link| {
                link.starts_with("/admin/") && !link.contains("/reference/") && seen.insert(link.clone())
            }));
            forms.extend(
                page.text.split("<form").skip(1).filter_map(|form| target_of(path, form.split("</form>").next()?)),
            );
        }
        let may_report = !kind.ends_with("support");
        assert_eq!(seen.contains(&format!("/admin/distributions/{}", id_of(&checked))), may_report, "{kind}");
        assert!(
            seen.contains(&format!("/admin/templates/{ended}")) && forms.remove(&("/admin/sign-out".into(), "".into()))
        );
        for (path, action) in forms {
            let reply = visitor.send(&path, &[("action", &action)]).await;
            let is_refused = reply.text.contains("Not for your role");
            assert!(!is_refused, "{kind} is offered the form “{action}” of {path}");
        }
    }
}

/// Where a form that changes something is sent, with an id that nothing has, and its action.
fn target_of(page: &str, form: &str) -> Option<(String, String)> {
    let tag = form.split('>').next().filter(|tag| tag.contains("method=\"post\"") || tag.contains("data-upload"))?;
    let value = |text: &str, start| text.contains(start).then(|| between(text, start, '"').to_owned());
    let address = value(tag, " action=\"").unwrap_or(page.to_owned());
    let segments = address.split(['?', '#']).next()?.split('/').map(|it| if it.len() == 36 { "{id}" } else { it });
    Some((
        path_of(&segments.collect::<Vec<_>>().join("/")),
        value(form, "name=\"action\" value=\"").unwrap_or_default(),
    ))
}
