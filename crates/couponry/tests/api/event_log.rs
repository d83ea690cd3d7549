//! The retained log of events, and the events that the clock and the counters cause.

use std::collections::HashSet;

use chrono::TimeDelta;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, cart, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::distributions::file_of;
use crate::send_all;

on_both_tiers!(
    a_poller_misses_nothing_while_many_write,
    a_bulk_grant_is_read_in_pages_and_by_type,
    a_shop_sees_its_own_events_and_its_own_lines,
    a_cursor_of_deleted_events_is_refused,
    the_clock_announces_each_start_and_end_once,
    running_out_is_announced_each_time,
    only_an_unused_coupon_gets_a_reminder,
);

fn subjects(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["subject"].as_str().unwrap()).collect()
}

/// With a second process that runs the background jobs.
async fn with_two_workers(tier: Tier) -> App {
    let mut app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    if tier == Tier::Cluster {
        app.processes.push(app.backing.spawn("couponry-distribution").await);
    }
    app
}

async fn a_poller_misses_nothing_while_many_write(tier: Tier) {
    let app = with_two_workers(tier).await;
    let mut templates = Vec::new();
    for _ in 0..6 {
        templates.push(app.admin.template(json!({})).await);
    }
    let claims = (0..240).map(|number| app.engine.claim(&templates[number % 6], &format!("c{number}")));
    let poll = async {
        let (mut seen, mut cursor) = (Vec::new(), String::new());
        eventually("every claim's event", async || {
            let page = app.admin.get(&format!("/admin/v1/events?type=coupon.issued{cursor}")).await.is(200);
            seen.extend(page["data"].as_array().unwrap().clone());
            cursor = format!("&cursor={}", page["next_cursor"].as_str().unwrap());
            seen.len() >= 240
        })
        .await;
        seen
    };

    let (replies, seen) = tokio::join!(send_all(claims, 24), poll);

    let claimed: HashSet<String> = replies.iter().map(|reply| id_of(&reply.is(201))).collect();
    assert_eq!(subjects(&seen).into_iter().map(String::from).collect::<HashSet<_>>(), claimed);
    assert_eq!(app.admin.events("type=coupon.issued").await, seen);
    if tier == Tier::Cluster {
        let is_claim = crate::events_cluster::of_type("coupon.issued");
        let sent = app.backing.topic("events.v1").await.await_records(240, is_claim).await;
        assert!(sent.iter().all(|record| seen.contains(&record.json())));
    }
}

async fn a_bulk_grant_is_read_in_pages_and_by_type(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": null})).await;
    app.admin.distribute(app.admin.upload(&template, file_of(250))).await;
    app.admin.await_events("type=couponry.distribution.*", 1).await;

    let issued = app.admin.events("type=couponry.coupon.issued&limit=7").await;

    assert_eq!(issued.iter().map(id_of).collect::<HashSet<_>>().len(), 250);
    assert_eq!(issued, app.admin.events("type=couponry.coupon.*&limit=100").await);
    let entries = "SELECT count(*) FROM event_log WHERE name = 'coupon.issued'";
    assert_eq!(crate::count(&app.backing.sql().await, entries).await, 1);
    app.admin.get("/admin/v1/events?type=couponry.cupon.*").await.is_invalid("type");
    app.admin.get("/admin/v1/events?cursor=yesterday").await.is_invalid("cursor");
    app.admin.get("/admin/v1/events?cursor=9000-0").await.is_invalid("cursor");
    app.verify().await;
    app.backing.sql().await.execute_unprepared("DELETE FROM event_log WHERE position = 2").await.unwrap();
    assert!(String::from_utf8(app.backing.command(&["verify"]).await.stdout).unwrap().contains("DIFFERS  event log"));
}

async fn a_shop_sees_its_own_events_and_its_own_lines(tier: Tier) {
    let app = App::start(tier).await;
    let (acme, rival) = (app.shop("acme").await, app.shop("rival").await);
    let coupon = app.engine.coupon(&rival.template(json!({})).await, "ann").await;
    let lines =
        json!([{"shop_id": "acme", "unit_price": 1000}, {"shop_id": "rival", "sku": "secret", "unit_price": 3000}]);
    let request = json!({"coupon_ids": [coupon], "cart": cart(lines), "metadata": {"note": "secret"}});
    let order = app.engine.buy("A", "ann", request).await;
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);

    let refunds = [&acme, &rival, &app.admin].map(|reader| reader.await_events("type=refund.created", 1));
    let amounts: Vec<_> =
        futures_util::future::join_all(refunds).await.iter().map(|it| it[0]["data"]["amount"].clone()).collect();

    assert_eq!(amounts, [1000, 2500, 3500]);
    let seen = acme.events("").await;
    assert_eq!(
        seen.iter().map(|event| &event["type"]).collect::<Vec<_>>(),
        ["couponry.redemption.held", "couponry.redemption.confirmed", "couponry.refund.created"]
    );
    let text = json!(seen).to_string();
    assert!(!text.contains("secret") && !text.contains("rival") && !text.contains(&coupon), "{text}");
}

async fn a_cursor_of_deleted_events_is_refused(tier: Tier) {
    let app = App::start(tier).await;
    let first = app.admin.get("/admin/v1/events").await.is(200)["next_cursor"].as_str().unwrap().to_owned();
    let old = app.admin.template(json!({})).await;
    app.admin.await_events("type=template.started", 1).await;
    let (sql, unsent) =
        (app.backing.sql().await, "SELECT count(DISTINCT position) FROM event_log_marks WHERE name <> 'cleared'");
    eventually("Kafka to have them", async || crate::count(&sql, unsent).await == 1).await;
    let last = app.admin.get("/admin/v1/events").await.is(200)["next_cursor"].as_str().unwrap().to_owned();
    sql.execute_unprepared("UPDATE event_log SET logged_at = '2020-01-01 00:00:00+00:00'").await.unwrap();

    let app = app.crash_and_restart().await;

    let after = async |cursor: &str| app.admin.get(&format!("/admin/v1/events?cursor={cursor}")).await;
    eventually("the old events to go", async || after(&first).await.status != 200).await;
    after(&first).await.is_problem(410, "cursor_expired");
    app.admin.change_template(&old, "pause").await;
    let kept = app.admin.await_events("", 1).await;
    assert_eq!(kept[0]["type"], "couponry.template.paused");
    assert_eq!(after(&last).await.is(200)["data"], json!(kept));
}

async fn the_clock_announces_each_start_and_end_once(tier: Tier) {
    let app = with_two_workers(tier).await;
    let called_off = app.admin.template(json!({"starts_at": from_now(120), "ends_at": from_now(240)})).await;
    app.admin.change_template(&called_off, "end").await;
    let sale = app.admin.template(json!({"starts_at": from_now(120), "ends_at": from_now(240)})).await;

    app.advance_clock(TimeDelta::seconds(120));
    app.admin.await_events("type=template.started", 1).await;
    app.advance_clock(TimeDelta::seconds(120));
    let expired = app.admin.await_events("type=template.expired", 1).await;
    assert_eq!(expired[0]["data"]["status"], "ended");
    let later_end = json!({"ends_at": app.now() + TimeDelta::seconds(120)});
    app.admin.request("PATCH", &format!("/admin/v1/templates/{sale}")).json(&later_end).await.is(200);
    app.advance_clock(TimeDelta::seconds(120));

    assert_eq!(subjects(&app.admin.await_events("type=template.expired", 2).await), [&sale, &sale]);
    assert_eq!(subjects(&app.admin.events("type=template.started").await), [&sale]);
}

#[tokio::test]
async fn an_end_is_announced_even_if_the_template_is_revived_at_once() {
    let app = App::start_with(Tier::Embedded, &[MOVABLE_CLOCK]).await;
    let sale = app.admin.template(json!({"ends_at": from_now(120)})).await;
    app.admin.await_events("type=template.started", 1).await;
    app.advance_clock(TimeDelta::seconds(120));
    assert_eq!(app.admin.read_template(&sale).await["status"], "ended");

    app.admin
        .request("PATCH", &format!("/admin/v1/templates/{sale}"))
        .json(&json!({"ends_at": from_now(600)}))
        .await
        .is(200);

    let events = app.admin.await_events("", 4).await;
    assert_eq!([&events[2]["type"], &events[3]["type"]], ["couponry.template.expired", "couponry.template.updated"]);
}

async fn running_out_is_announced_each_time(tier: Tier) {
    let app = App::start(tier).await;
    let scarce = app.admin.template(json!({"stock": 2})).await;
    let claims = |from: u32| (from..from + 8).map(|number| app.engine.claim(&scarce, &number.to_string()));
    send_all(claims(0), 8).await;
    app.admin.post(&format!("/admin/v1/templates/{scarce}/stock"), json!({"add": 1})).await.is(200);
    eventually("a claim of the new stock", async || app.engine.claim(&scarce, "late").await.status == 201).await;
    send_all(claims(10), 8).await;
    let funded = app.admin.template(json!({"budget": 500})).await;
    app.admin.create_code(&funded, "LAST").await.is(201);
    let hold = app.engine.hold("A", "ann", json!({"codes": ["LAST"]})).await.is(201);
    app.engine.release(&hold).await.is(200);
    app.engine.buy("B", "bob", json!({"codes": ["LAST"]})).await;

    app.admin.await_events("type=redemption.confirmed", 1).await;

    assert_eq!(subjects(&app.admin.events("type=template.sold_out").await), [&scarce, &scarce]);
    assert_eq!(subjects(&app.admin.events("type=template.budget_exhausted").await), [&funded, &funded]);
}

async fn only_an_unused_coupon_gets_a_reminder(tier: Tier) {
    let app = with_two_workers(tier).await;
    let template = app.admin.template(json!({"valid_for_seconds": 720, "remind_before_seconds": 600})).await;
    let spent = app.engine.coupon(&template, "ann").await;
    let order = app.engine.buy("A", "ann", json!({"coupon_ids": [spent]})).await;
    let claimed = app.engine.coupon(&template, "bob").await;
    app.admin.distribute(app.admin.upload(&template, "customer_id\ncat\n")).await;
    let granted = id_of(&app.engine.wallet("cat").await[0]);
    app.advance_clock(TimeDelta::seconds(120));
    app.admin.await_events("type=coupon.expiring", 2).await;
    let later = app.engine.coupon(&template, "dan").await;
    app.advance_clock(TimeDelta::seconds(120));

    let mut reminders = app.admin.await_events("type=coupon.expiring", 3).await;

    reminders.sort_by_key(|event| event["data"]["customer_id"].to_string());
    assert_eq!(subjects(&reminders), [&claimed, &granted, &later]);
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(app.admin.await_events("type=coupon.expiring", 4).await[3]["subject"], spent);
}

#[test]
fn the_types_that_can_be_asked_for_are_those_of_the_contract() {
    let schema = crate::contracts::read_contract("event.schema.json");
    let types_of = |rule: &Value| rule["if"]["properties"]["type"]["enum"].as_array().unwrap().clone();
    let recorded: HashSet<Value> = schema["allOf"].as_array().unwrap().iter().flat_map(types_of).collect();
    assert_eq!(
        recorded,
        domain::events::event_log::NAMES.iter().map(|name| json!(format!("couponry.{name}"))).collect()
    );
}
