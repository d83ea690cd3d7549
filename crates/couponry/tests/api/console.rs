//! The console's sessions, guards and forms, over plain HTTP.

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Backing, OPERATOR_KEY, PrivateServer, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_shows, between, form, sign_in};

on_both_tiers!(
    a_session_ends_with_its_key_its_time_or_signing_out,
    a_shop_sees_and_changes_only_its_own,
    a_form_sent_twice_acts_once,
    the_demo_fills_only_an_empty_database,
);

async fn a_session_ends_with_its_key_its_time_or_signing_out(tier: Tier) {
    let app = App::start(tier).await;
    let key = app.admin.post("/admin/v1/keys", json!({"role": "operator"})).await.is(201);
    let revoked = Visitor::new(&app, key["secret"].as_str().unwrap()).await;
    let (leaving, staying) = (Visitor::new(&app, OPERATOR_KEY).await, Visitor::new(&app, OPERATOR_KEY).await);

    app.admin.request("DELETE", &format!("/admin/v1/keys/{}", id_of(&key))).await.is(204);
    leaving.send("/admin/sign-out", &[]).await.is(303);

    assert_eq!(
        [revoked.is_signed_in().await, leaving.is_signed_in().await, staying.is_signed_in().await],
        [false, false, true]
    );
    staying.get("/admin/v1/keys").await.is_problem(401, "unauthenticated");
    let expire = "UPDATE console_sessions SET expires_at = (SELECT min(created_at) FROM api_keys)";
    app.backing.sql().await.execute_unprepared(expire).await.unwrap();
    assert_eq!(staying.get("/admin/keys?a=b").await.header("location"), "/admin/sign-in?next=%2Fadmin%2Fkeys%3Fa%3Db");
}

#[tokio::test]
async fn signing_in_sets_a_guarded_cookie_and_leads_only_into_the_console() {
    let app = App::start(Tier::Embedded).await;
    let plain = sign_in(&app.admin, &format!(" {OPERATOR_KEY}\n")).await;
    let cookie = plain.header("set-cookie");
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    assert!(!cookie.contains("Secure") && !cookie.contains(OPERATOR_KEY), "{cookie}");
    assert!(plain.header("content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
    let proxied = sign_in(&app.admin, OPERATOR_KEY)
        .header("Origin", "https://shop.example")
        .header("Sec-Fetch-Site", "same-origin");
    assert!(proxied.await.header("set-cookie").contains("Secure"));

    for (next, reached) in
        [("/admin/keys", "/admin/keys"), ("//shop.example", "/admin/home"), ("/admin/\n\nx", "/admin/home")]
    {
        let fields = [("key", OPERATOR_KEY), ("time_zone", "UTC"), ("next", next)];
        assert_eq!(form(&app.admin, "/admin/sign-in", &fields).await.header("location"), reached);
    }
    let wrong = sign_in(&app.admin, "a-mistyped-secret").await;
    assert_shows(&wrong, 422, "unknown or revoked");
    assert!(!wrong.text.contains("a-mistyped-secret"));
    assert_shows(&sign_in(&app.admin, &app.key(json!({"role": "checkout"})).await).await, 422, "checkout key");
}

#[tokio::test]
async fn no_form_is_taken_without_its_token_or_from_another_site() {
    let app = App::start(Tier::Embedded).await;
    let (visitor, other) = (Visitor::new(&app, OPERATOR_KEY).await, Visitor::new(&app, OPERATOR_KEY).await);
    let template = format!("templates/{}", app.admin.template(json!({})).await);
    let tabs = ["", "/edit", "/codes", "/distributions"].map(|tab| format!("{template}{tab}"));
    let distribution = template.replace("templates", "distributions");
    let others = [&distribution, "customers", "shops", "keys", "sign-out"];

    for path in tabs.iter().map(String::as_str).chain(others).map(|path| format!("/admin/{path}")) {
        let with = |token| {
            form(&app.admin, &path, &[("form_token", token), ("action", "end")]).header("Cookie", &visitor.cookie)
        };
        with("").await.is(403);
        with(&other.form_token).await.is(403);
        assert_shows(&with(&visitor.form_token).header("Sec-Fetch-Site", "same-site").await, 403, "another site");
    }
    let draft = [
        ("form_token", &*other.form_token),
        ("name", "Kept"),
        ("currency", "EUR"),
        ("delivery", "claim"),
        ("percent", "5"),
        ("stock", "1"),
        ("ends_at", "2099-01-01T00:00"),
        ("time_zone", "UTC"),
    ];
    assert_shows(&visitor.send("/admin/templates/new", &draft).await, 403, r#"value="Kept""#);
    let templates = app.admin.list("/admin/v1/templates").await;
    assert_eq!((templates.len(), &templates[0]["status"]), (1, &json!("active")));
    assert!(visitor.is_signed_in().await);
    assert_shows(&sign_in(&app.admin, OPERATOR_KEY).header("Origin", "http://shop.example").await, 403, "another site");
    sign_in(&app.admin, OPERATOR_KEY).header("Origin", &app.admin.base_url).await.is(303);
}

async fn a_shop_sees_and_changes_only_its_own(tier: Tier) {
    let app = App::start(tier).await;
    let (_, rival) = (app.shop("acme").await, app.shop("rival").await);
    let template = rival.template(json!({"name": "Hidden"})).await;
    let coupon = id_of(&rival.grant(&template, "ann").await.is(201));
    let code = id_of(&rival.create_code(&template, "SECRET").await.is(201));
    let distribution = id_of(&rival.distribute(rival.upload(&template, "customer_id\nbob\n")).await);
    let own = app.admin.template(json!({"shop_id": "acme"})).await;
    let acme = Visitor::new(&app, &app.key(json!({"role": "shop", "shop_id": "acme"})).await).await;
    let changes = app.admin.list("/admin/v1/audit").await.len();

    let (template, distribution) =
        (format!("/admin/templates/{template}"), format!("/admin/distributions/{distribution}"));
    let tabs = ["", "/edit", "/codes", "/codes/export", "/skus.csv", "/activity", "/distributions"]
        .map(|tab| format!("{template}{tab}"));
    for path in tabs.iter().chain([&distribution, &format!("{distribution}/report")]) {
        assert_shows(&acme.get(path).await, 404, "Not found");
    }
    for list in
        ["templates", "templates?shop_id=rival", "templates/new?once=a", "distributions", "customers?customer_id=ann"]
    {
        let page = acme.get(&format!("/admin/{list}")).await;
        assert!(page.status == 200 && !page.text.contains("Hidden") && !page.text.contains(">rival<"), "{list}");
    }
    for page in ["/admin/shops", "/admin/keys", "/admin/health"] {
        assert_shows(&acme.get(page).await, 403, "Not for your role");
    }
    acme.send(&template, &[("action", "end")]).await.is(404);
    acme.send(&format!("{template}/edit"), &[("name", "Mine")]).await.is(404);
    acme.send(&format!("{template}/codes"), &[("action", "share"), ("code", "MINE")]).await.is(404);
    acme.send(&format!("/admin/templates/{own}/codes"), &[("action", "disable"), ("code_id", &code)]).await.is(404);
    let revoking = [("action", "disable"), ("code_id", &code), ("revoke", "on")];
    acme.send(&format!("/admin/templates/{own}/codes"), &revoking).await.is(404);
    acme.send(&distribution, &[("action", "revoke")]).await.is(404);
    acme.send("/admin/customers", &[("coupon_id", &coupon)]).await.is(404);
    acme.send("/admin/keys", &[("action", "create"), ("role", "operator")]).await.is(403);
    assert_eq!(app.admin.list("/admin/v1/audit").await.len(), changes);
}

async fn a_form_sent_twice_acts_once(tier: Tier) {
    let app = App::start(tier).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let twice = async |path: &str, fields: &[(&str, &str)]| {
        let fields = [&[("once", "the-page")], fields].concat();
        (visitor.send(path, &fields).await, visitor.send(path, &fields).await)
    };

    let draft = [("name", "Once"), ("currency", "jpy"), ("percent", "12,5"), ("stock", "1"), ("budget", "1,000")];
    let dates = [
        ("delivery", "claim"),
        ("ends_at", "2099-01-01T09:00"),
        ("time_zone", "Asia/Tokyo"),
        ("skus", "A\r\n\r\n B \r\n"),
    ];
    let (first, second) = twice("/admin/templates/new", &[&draft[..], &dates].concat()).await;
    assert_eq!(format!("{}_before", first.header("location")), second.header("location"));
    let id = between(first.header("location"), "/admin/templates/", '?');
    let page = format!("/admin/templates/{id}");
    twice(&page, &[("action", "stock"), ("stock", "10")]).await;
    twice(&page, &[("action", "stock"), ("stock", "20")]).await;
    twice(&page, &[("action", "budget"), ("budget", "500")]).await;
    twice(&page, &[("action", "grant"), ("customer_id", "ann")]).await;
    for action in ["pause", "resume", "pause"] {
        twice(&page, &[("action", action)]).await;
    }

    let stored = app.admin.read_template(id).await;
    let facts = ["stock", "budget", "issued", "status", "sku_count", "ends_at"].map(|name| &stored[name]);
    assert_eq!(json!(facts), json!([31, 1500, 1, "paused", 2, "2099-01-01T00:00:00Z"]));
    let (first, second) = twice("/admin/keys", &[("action", "create"), ("role", "checkout")]).await;
    app.engine.with_key(between(&first.text, r#"class="secret" value=""#, '"')).wallet("ann").await;
    assert_shows(&second, 422, "made already");
}

#[tokio::test]
async fn each_form_does_its_job_or_names_the_field_at_fault() {
    let app = App::start(Tier::Embedded).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    visitor.send("/admin/shops", &[("id", "acme"), ("name", "Acme")]).await.is(303);
    let id = app.admin.template(json!({"shop_id": "acme", "ends_at": "2099-01-01T00:00:30Z"})).await;
    let [page, edit, codes] = ["", "/edit", "/codes"].map(|tab| format!("/admin/templates/{id}{tab}"));

    let rename = |name| visitor.send(&edit, &[("was_name", "Spring"), ("name", name)]);
    rename("Renamed").await.is(303);
    rename("Renamed").await.is(303);
    assert_shows(&rename("From an older tab").await, 422, "Somebody changed this to “Renamed”");
    assert_shows(&visitor.get("/admin/ledger?download=csv&shop_id=Acme").await, 422, "no such shop");
    assert_eq!(app.admin.list("/admin/v1/audit").await[0]["details"], json!({"name": "Renamed"}));
    visitor.send(&page, &[("action", "grant"), ("customer_id", "ann")]).await.is(303);
    visitor.send(&codes, &[("action", "share"), ("code", "spring")]).await.is(303);
    visitor.send(&codes, &[("action", "generate"), ("count", "60")]).await.is(303);
    eventually("the codes", async || visitor.get(&format!("{codes}/export")).await.text.lines().count() == 62).await;
    let older = between(&visitor.get(&codes).await.text, "?cursor=", '"').to_owned();
    let rows = async |path: &str| visitor.get(path).await.text.matches("One use").count();
    assert_eq!([rows(&codes).await, rows(&format!("{codes}?cursor={older}")).await], [50, 10]);

    let draft = |name, value| {
        vec![
            ("name", "A"),
            ("currency", "EUR"),
            ("delivery", "claim"),
            ("percent", "5"),
            ("stock", "1"),
            ("ends_at", "2099-01-01T00:00"),
            ("time_zone", "Europe/Berlin"),
            (name, value),
        ]
    };
    let was_end = ("was_ends_at", "2099-01-01T09:00");
    for (path, fields, field, reason) in [
        ("/admin/shops", vec![("id", "acme"), ("name", "Again")], "id", "already exists"),
        ("/admin/keys", vec![("action", "create"), ("role", "shop"), ("shop_id", "none")], "shop_id", "no such shop"),
        (&edit, vec![was_end, ("ends_at", "2008-01-01T00:00")], "ends_at", "must be in the future"),
        (&edit, vec![was_end, ("ends_at", "")], "ends_at", "tick “No end”"),
        (&page, vec![("action", "stock"), ("stock", "0")], "stock", "more than 0"),
        (&page, vec![("action", "grant"), ("customer_id", "ann")], "customer_id", "as much of this offer"),
        (&codes, vec![("action", "share"), ("code", "Spring")], "code", "has this code already"),
        ("/admin/templates/new", draft("shop_id", "none"), "shop_id", "no such shop"),
        ("/admin/templates/new", draft("currency", "Euro"), "currency", "ISO 4217"),
        ("/admin/templates/new", draft("budget", "0"), "budget", "Leave it empty"),
        ("/admin/templates/new", draft("skus", "A, B"), "skus", "a line of its own"),
        ("/admin/templates/new", draft("starts_at", "2099-06-01T00:00"), "ends_at", "after the start"),
        ("/admin/templates/new", draft("starts_at", "2031-03-30T02:30"), "starts_at", "skip this time"),
    ] {
        let reply = visitor.send(path, &fields).await;
        let error = between(&reply.text, &format!(r#"<div id="{field}-about"><p class="error">"#), '<');
        assert!(reply.status == 422 && error.contains(reason), "{field}: {error}");
    }
}

#[tokio::test]
async fn a_dry_run_shows_rejected_rows_before_duplicates_and_says_when_it_is_too_old() {
    let app = App::start(Tier::Embedded).await;
    let file = format!("customer_id\n{}1.2E+17\n", "ann\n".repeat(5000));
    let upload = app.admin.upload(&app.admin.template(json!({})).await, file).query("dry_run", "true");
    let page = format!("/admin/distributions/{}", id_of(&app.admin.distribute(upload).await));
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;

    assert_shows(&visitor.get(&page).await, 200, "A spreadsheet has rounded or padded this id");
    app.backing.sql().await.execute_unprepared("UPDATE distributions SET due_at = created_at").await.unwrap();
    assert_shows(&visitor.get(&page).await, 200, "over 7 days old");
}

#[tokio::test]
async fn the_ledger_is_exported_by_the_days_of_the_sessions_zone() {
    let app = App::start(Tier::Embedded).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;
    app.engine.buy("order-1", "ann", json!({"coupon_ids": [coupon]})).await;
    let entry = &app.admin.list("/admin/v1/ledger").await[0];
    let time: chrono::DateTime<chrono::Utc> = entry["occurred_at"].as_str().unwrap().parse().unwrap();
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;

    for (first, last, has_it) in [(0, 0, true), (-3, -1, false), (1, 2, false)] {
        let in_tokyo = |days: i64| (time + chrono::TimeDelta::hours(9 + 24 * days)).date_naive();
        let file = visitor
            .get(&format!("/admin/ledger?download=csv&first_day={}&last_day={}", in_tokyo(first), in_tokyo(last)))
            .await;
        assert_eq!((file.header("content-type"), file.text.contains("order-1")), ("text/csv; charset=utf-8", has_it));
    }
}

async fn the_demo_fills_only_an_empty_database(tier: Tier) {
    let backing = Backing::new(tier).await;
    let first = backing.spawn("couponry serve --demo").await;
    let key = first.banner.split_whitespace().find(|word| word.starts_with("cpn_shop_")).unwrap().to_owned();
    drop(first);

    let second = backing.spawn("couponry serve --demo").await;

    assert!(second.banner.contains("--demo added none"), "{}", second.banner);
    let admin = second.client("admin");
    assert_eq!(admin.with_key(&key).list("/admin/v1/templates").await.len(), 15);
    let regulars = id_of(&admin.with_key(&key).list("/admin/v1/templates?name=regulars").await[0]);
    let results = crate::results::results(&admin.with_key(&key), &regulars, "").await;
    assert_eq!(["data", "best_codes"].map(|list| results[list].as_array().unwrap().len()), [59, 3]);
    assert!(results["pace"]["budget_runs_out_at"].is_string(), "{results}");
    assert_eq!(admin.with_key(OPERATOR_KEY).list("/admin/v1/keys").await.len(), 2);
    backing.output(&["verify"]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn health_shows_dead_letters_from_kafka_and_what_to_do_in_an_outage() {
    let postgres = PrivateServer::start("postgres").await;
    let mut app = App::start_with(Tier::Cluster, &[("DATABASE__URL", &postgres.address)]).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let health_shows = async |words: &str| {
        eventually(words, async || visitor.get("/admin/health").await.text.contains(words)).await;
    };
    health_shows("It keeps lookups of unknown ids away").await;
    health_shows("None. A Kafka message").await;

    app.backing.topic("grants.v1").await.send("key", ["<b>no grant</b>".to_owned()]).await;
    health_shows("1 message could not be served").await;
    app.processes.pop();
    app.admin.template(json!({})).await;
    health_shows("1 waiting, since").await;
    app.backing.redis = None;
    health_shows("Check that Redis is running").await;

    postgres.crash().await;
    let page = visitor.get("/admin/templates").await;
    assert_shows(&page, 503, "Reload this page in a moment");
    visitor.get(between(&page.text, r#"rel="stylesheet" href=""#, '"')).await.is(200);
}
