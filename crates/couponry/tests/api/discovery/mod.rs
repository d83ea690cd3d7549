//! The discovery service's API. Its page is tested in `discovery_chromium`.

mod check_ins;
mod console;
mod customers;
mod follows;
mod likes;
mod nearby;
mod sign_in;
mod views;

use serde_json::{Value, json};
use testkit::app::{App, Client, OPERATOR_KEY, Process, Request, Tier, WITH_DISCOVERY, id_of};

async fn start(tier: Tier) -> (App, Client) {
    let app = App::start_with(tier, &[WITH_DISCOVERY]).await;
    let discovery = app.discovery();
    (app, discovery)
}

/// A second process on the same database.
async fn another_process(app: &App) -> (Process, Client) {
    let process =
        app.backing.spawn(if app.backing.tier == Tier::Cluster { "couponry-discovery" } else { "couponry" }).await;
    let client = process.client("discovery").with_key(OPERATOR_KEY);
    (process, client)
}

fn put(discovery: &Client, customer: &str, what: &str) -> Request {
    discovery.request("PUT", &format!("/v1/customers/{customer}/{what}"))
}

fn delete(discovery: &Client, customer: &str, what: &str) -> Request {
    discovery.request("DELETE", &format!("/v1/customers/{customer}/{what}"))
}

fn check_in(discovery: &Client, customer: &str) -> Request {
    discovery.act(&format!("/v1/customers/{customer}/check-ins"))
}

fn set_rewards(app: &App, time_zone: &str, rewards: &[(u32, &str)]) -> Request {
    let rewards: Vec<_> = rewards.iter().map(|(streak, id)| json!({"streak": streak, "template_id": id})).collect();
    app.admin.request("PUT", "/admin/v1/check-in-rewards").json(&json!({"time_zone": time_zone, "rewards": rewards}))
}

fn ids(items: &[Value]) -> Vec<String> {
    items.iter().map(id_of).collect()
}

/// One field of each item.
fn each<'v>(items: &'v [Value], field: &str) -> Vec<&'v Value> {
    items.iter().map(|item| &item[field]).collect()
}

/// A zone in which it is about noon, so that no test meets a midnight.
fn zone_at_noon() -> (String, chrono::NaiveDate) {
    let now = chrono::Utc::now();
    let hours_ahead = 12 - i64::from(chrono::Timelike::hour(&now));
    // The sign in these names is the opposite of the usual one.
    (format!("Etc/GMT{:+}", -hours_ahead), (now + chrono::TimeDelta::hours(hours_ahead)).date_naive())
}

/// Records check-ins as if they had been made on those days.
async fn checked_in_on(app: &App, customer: &str, days: impl IntoIterator<Item = chrono::NaiveDate>) {
    use chrono::Datelike;
    use sea_orm::ConnectionTrait;
    let sql = app.backing.sql().await;
    for day in days {
        let (month, bit) = (&day.to_string()[..7], 1_i64 << day.day0());
        let row = format!("INSERT INTO check_ins VALUES ('{customer}', '{month}', {bit})");
        let upsert = format!("{row} ON CONFLICT (customer_id, month) DO UPDATE SET days = check_ins.days | {bit}");
        sql.execute_unprepared(&upsert).await.unwrap();
    }
}

#[tokio::test]
async fn it_is_off_until_it_is_given_an_address() {
    let app = App::start(Tier::Embedded).await;

    assert_eq!(app.processes[0].url("discovery"), None);
}

#[tokio::test]
async fn the_page_takes_the_operators_name_logo_and_colour_and_a_wrong_one_is_named() {
    let mut backing = testkit::app::Backing::new(Tier::Embedded).await;
    let logo = backing.dir.path().join("Logo.SVG");
    std::fs::write(&logo, "<svg/>").unwrap();
    backing.set(WITH_DISCOVERY.0, WITH_DISCOVERY.1);
    let wrong = [
        ("COLOUR", "red;}"),
        ("LOGO_FILE", "missing.png"),
        ("CENTRE", "91,0"),
        ("COUNTRIES", "DE,XY"),
        ("SIGN_IN_WEBHOOK", "gateway"),
        ("ENGINE_URL", "engine:8080"),
    ];
    for (name, value) in wrong {
        let failure =
            backing.try_spawn_with("couponry", &[(&format!("DISCOVERY__{name}"), value)], &[]).await.err().unwrap();
        assert!(failure.contains(&format!("discovery.{}", name.to_lowercase())), "{failure}");
    }

    let own = [
        ("DISCOVERY__NAME", "<b>Old Town"),
        ("DISCOVERY__COLOUR", "#123abc"),
        ("DISCOVERY__LOGO_FILE", logo.to_str().unwrap()),
    ];
    let process = backing.spawn_with("couponry", &own).await;

    let site = process.client("discovery");
    let (page, logo) = (site.get("/").await, site.get("/assets/logo").await);
    assert!(page.text.contains("Old Town") && !page.text.contains("<b>"));
    assert!(site.get("/assets/theme.css").await.text.contains("#123abc"));
    assert_eq!((logo.header("content-type"), logo.text.as_str()), ("image/svg+xml", "<svg/>"));
    site.get("/assets/logo").header("If-None-Match", logo.header("etag")).await.is(304);
}

#[tokio::test]
async fn another_origin_may_follow_and_claim_once_it_is_listed() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY, ("ENGINE__CORS_ORIGINS", "https://app.example")]).await;

    for (method, path) in [("PUT", "follows/acme"), ("POST", "coupons")] {
        let preflight = app.discovery().request("OPTIONS", &format!("/v1/customers/ann/{path}"));
        let reply =
            preflight.header("Origin", "https://app.example").header("Access-Control-Request-Method", method).await;
        assert_eq!((reply.status, reply.header("access-control-allow-origin")), (200, "https://app.example"));
    }
}
