//! What Couponry must get right for the caches in front of it, and despite the defaults of what it runs on.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Backing, MOVABLE_CLOCK, Tier, cart};
use testkit::eventually;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::routes::all_pages;
use crate::{count_status, send_all};

const KEPT_BY_A_CDN: &str = "public, max-age=0, s-maxage=1";

#[tokio::test]
async fn no_cache_may_keep_a_lookup_past_its_start_or_its_end() {
    let app = App::start_with(Tier::Embedded, &[MOVABLE_CLOCK]).await;
    let shop = app.shop("acme").await;

    // Only a reply that came in time says anything, so a machine that was too slow for one gets another template.
    eventually("a reply from each path just before each change", async || {
        let changes = [120, 240].map(|seconds| app.now() + TimeDelta::seconds(seconds));
        let id = shop.template(json!({"starts_at": changes[0], "ends_at": changes[1]})).await;
        let paths = [
            format!("/v1/templates/{id}"),
            format!("/v1/templates?ids={id}"),
            "/v1/shops/acme/templates".to_owned(),
            "/v1/offers?shop_id=acme".to_owned(),
        ];
        let mut all_came_in_time = true;
        for change in changes {
            app.advance_clock_past(change - TimeDelta::seconds(2));
            all_came_in_time &= replies_not_to_be_kept_until(&app, &paths, change).await >= paths.len();
            for path in &paths {
                assert_eq!(app.engine.get(path).await.header("cache-control"), KEPT_BY_A_CDN, "{path}");
            }
        }
        all_came_in_time
    })
    .await;
}

/// Asks for the paths in turn until the time, checks each reply that came before it, and counts those.
async fn replies_not_to_be_kept_until(app: &App, paths: &[String], time: DateTime<Utc>) -> usize {
    let mut checked = 0;
    eventually("the change", async || {
        for path in paths {
            let reply = app.engine.get(path).await;
            if app.now() < time {
                assert_eq!(reply.header("cache-control"), "no-cache", "{path}");
                checked += 1;
            }
        }
        app.now() > time
    })
    .await;
    checked
}

#[tokio::test]
async fn what_is_private_is_never_stored() {
    let app = App::start(Tier::Embedded).await;
    let wallet = "/v1/customers/ann/coupons";
    for request in [app.engine.get(wallet), app.engine.anonymous().get(wallet), app.admin.get("/admin/v1/keys")] {
        assert_eq!(request.await.header("cache-control"), "no-store");
    }
}

#[tokio::test]
async fn head_is_get_without_a_body_and_a_refused_method_names_the_others() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({})).await;
    let got = app.engine.look_up(&id).await;
    let mut socket = tokio::net::TcpStream::connect(app.engine.base_url.trim_start_matches("http://")).await.unwrap();
    let (request, mut reply) =
        (format!("HEAD /v1/templates/{id} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"), String::new());

    socket.write_all(request.as_bytes()).await.unwrap();
    socket.read_to_string(&mut reply).await.unwrap();

    assert!(reply.starts_with("HTTP/1.1 200") && reply.ends_with("\r\n\r\n"), "{reply}");
    assert!(reply.contains(got.header("etag")) && reply.contains(&format!("content-length: {}", got.text.len())));
    for (service, path, allowed) in [
        (&app.admin, format!("/admin/v1/templates/{id}"), "GET, PUT, PATCH, DELETE, HEAD"),
        (&app.engine, "/v1/quotes".to_owned(), "POST"),
    ] {
        let refusal = service.request("TRACE", &path).await;
        refusal.is_problem(405, "method_not_allowed");
        assert_eq!(refusal.header("allow"), allowed);
    }
}

#[tokio::test]
async fn every_page_of_the_console_names_its_methods() {
    let app = App::start(Tier::Embedded).await;
    let mut pages: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for page in all_pages() {
        pages.entry(page.pattern).or_default().push(page.method);
    }
    assert!(pages.len() > 20, "{pages:?}");

    for (pattern, methods) in pages {
        let refusal = app.admin.request("PUT", &pattern.replace(['{', '}'], "")).await;
        assert_eq!(refusal.header("allow").trim_end_matches(", HEAD"), methods.join(", "), "{pattern}");
    }
}

#[tokio::test]
async fn a_time_zone_follows_the_rules_of_the_system() {
    // A TZif file whose one rule is nine hours ahead of UTC.
    let counts = [0u32, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
    let rules = [&b"TZif"[..], &[0; 16], &counts, &(9 * 3600u32).to_be_bytes(), b"\0\0NEW\0"].concat();
    let mut backing = Backing::new(Tier::Embedded).await;
    let folder = backing.dir.path().join("zones");
    std::fs::create_dir_all(folder.join("Europe")).unwrap();
    std::fs::write(folder.join("Europe/Berlin"), rules).unwrap();
    backing.settings.push(("TZDIR".to_owned(), folder.display().to_string()));
    let app = App::start_on(backing).await;
    let schedule = json!({"time_zone": "Europe/Berlin", "from": "09:00", "to": "10:00"});
    let id = app.admin.template(json!({"schedule": schedule, "ends_at": "2099-01-01T00:00:00Z"})).await;

    for (at, applies) in [("2098-01-15T00:30:00Z", true), ("2098-01-15T08:30:00Z", false)] {
        let trial = json!({"cart": cart(json!([{"unit_price": 3000}])), "at": at, "template_ids": [id]});
        assert_eq!(app.admin.post("/admin/v1/trials", trial).await.is(200)["discount"] != 0, applies, "{at}");
    }
}

#[tokio::test]
async fn a_service_raises_its_limit_on_open_files() {
    let script = r#"ulimit -Sn 256
        mkfifo banner
        couponry serve >banner &
        read -r _ <banner
        grep 'open files' "/proc/$!/limits"
        kill "$!"
        wait"#;

    let printed = Backing::new(Tier::Embedded).await.shell(script).await;

    let limits: Vec<u64> = printed.split_whitespace().flat_map(str::parse).collect();
    assert!(limits[0] > 256 && limits[0] == limits[1], "{printed}");
}

async fn start_on_a_database_with(setting: &str, value: &str) -> App {
    let backing = Backing::new(Tier::Cluster).await;
    let change = format!(
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET {setting} = %L', current_database(), '{value}'); END $$"
    );
    backing.sql().await.execute_unprepared(&change).await.unwrap();
    App::start_on(backing).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_database_that_defaults_to_escaping_bytes_reads_its_orders() {
    let app = start_on_a_database_with("bytea_output", "escape").await;
    let coupon = app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;

    let hold = app.engine.hold("A", "ann", json!({"coupon_ids": [coupon]})).await.is(201);

    assert_eq!(app.engine.quote("ann", json!({"order_id": "A"})).await.is(200)["discount"], 500);
    assert_eq!(app.engine.confirm(&hold).await.is(200)["discount"], 500);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_database_that_defaults_to_another_isolation_level_keeps_limits() {
    let app = start_on_a_database_with("default_transaction_isolation", "repeatable read").await;
    let id = app.admin.template(json!({"stock": null})).await;

    let replies = send_all((0..120).map(|number| app.admin.grant(&id, &(number / 12).to_string())), 24).await;

    assert_eq!((count_status(&replies, 201), count_status(&replies, 409)), (10, 110));
    app.verify().await;
}
