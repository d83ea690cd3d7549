use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;
use testkit::app::{App, Backing, Process, Tier};
use testkit::{eventually, on_both_tiers};
use uuid::{Builder, Uuid};

use crate::{count_status, send_all};

on_both_tiers!(
    many_templates_are_looked_up_at_once,
    unknown_ids_almost_never_reach_sql,
    a_wrong_shop_id_changes_nothing_for_anyone_else
);

fn id_dated(seconds_ago: u64) -> String {
    let unix_ms = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64 - seconds_ago * 1000;
    let random = Uuid::new_v4().as_bytes()[6..].try_into().unwrap();
    Builder::from_unix_timestamp_millis(unix_ms, &random).into_uuid().to_string()
}

/// Waits until a round of unknown ids, enough to touch most shards, costs no read.
pub async fn filter_is_built(engine: &Process) {
    let client = engine.client("engine");
    eventually("the filter", async || {
        let before = engine.template_loads().await;
        send_all((0..500).map(|_| client.look_up(&id_dated(3600))), 4).await;
        engine.template_loads().await == before
    })
    .await;
}

async fn unknown_ids_almost_never_reach_sql(tier: Tier) {
    // A filter that is as full as it was planned to be, so that it has false positives to count.
    let app = App::start_with(tier, &[("CACHE__FILTER_KEYS", "500")]).await;
    let create = || app.admin.post("/admin/v1/templates", testkit::app::template_body(json!({})));
    assert_eq!(count_status(&send_all((0..500).map(|_| create()), 4).await, 201), 500);
    let engine = app.engine_process();
    filter_is_built(engine).await;
    let before = engine.template_loads().await;

    let ids = (0..40_000).map(|n| if n % 2 == 0 { id_dated(60 + n) } else { Uuid::new_v4().to_string() });
    let replies = send_all(ids.map(|id| app.engine.look_up(&id)), 32).await;

    assert_eq!(count_status(&replies, 404), 40_000);
    let reads = engine.template_loads().await - before;
    assert!(reads < 80, "{reads} of 40,000 reached SQL");
}

async fn a_wrong_shop_id_changes_nothing_for_anyone_else(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.shop("acme").await.template(json!({})).await;
    let app = app.crash_and_restart().await;

    app.engine.look_up(&id).query("shop_id", "other").await.is_problem(404, "template_not_found");

    app.engine.look_up(&id).await.is(200);
    app.engine.look_up(&id).query("shop_id", "acme").query("utm_source", "mail").await.is(200);
}

async fn many_templates_are_looked_up_at_once(tier: Tier) {
    let app = App::start(tier).await;
    let (first, second) = (app.admin.template(json!({})).await, app.admin.template(json!({"stock": 7})).await);
    let ended = app.admin.template(json!({})).await;
    app.admin.change_template(&ended, "end").await;
    let look_up = |ids: String| app.engine.anonymous().get("/v1/templates").query("ids", &ids);

    let found = look_up(format!("{second},{ended},nonsense, {first},{}", id_dated(60))).await.is(200);

    let each = [app.engine.look_up(&second).await.json(), app.engine.look_up(&first).await.json()];
    assert_eq!(found, json!({"data": each, "next_cursor": null}));
    look_up(vec![first; 101].join(",")).await.is_invalid("ids");
}

#[tokio::test]
async fn a_filter_is_planned_with_nothing_running() {
    let backing = Backing::new(Tier::Embedded).await;
    for (keys, memory) in [("100000000", "171.7 MiB"), ("30000000000", "50.2 GiB")] {
        let plan = backing.output(&["cache", "plan", "--keys", keys, "--false-positive-rate", "0.001"]).await;
        assert!(plan.contains(memory), "{plan}");
    }
    assert!(!backing.command(&["cache", "plan", "--false-positive-rate", "2"]).await.status.success());
}
