use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, from_now, id_of, template_body};
use testkit::on_both_tiers;

on_both_tiers!(
    a_template_takes_the_documented_defaults,
    a_lookup_has_the_terms_and_an_etag_but_nothing_private,
    changes_reach_the_lookup_and_the_audit_trail,
    what_may_not_change_is_refused,
    the_clock_opens_and_ends_a_cached_template,
    lists_are_filtered_and_paged_newest_first,
    skus_count_once_and_are_paged,
);

async fn a_template_takes_the_documented_defaults(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("acme").await;
    let created =
        shop.post("/admin/v1/templates", template_body(json!({"ends_at": "2999-01-01T01:00:00+01:00"}))).await.is(201);

    let expected = json!({
        "id": created["id"], "shop_id": "acme", "name": "Spring", "description": "", "currency": "EUR",
        "discount": {"type": "amount_off", "amount": 500}, "applies_to": "goods", "sku_count": null, "min_spend": 0,
        "stock": 100, "issued": 0, "remaining": 100, "per_customer_limit": 1, "budget": null, "budget_used": 0,
        "claimable": true, "pinned": false, "paused": false, "status": "active", "starts_at": created["created_at"],
        "ends_at": "2999-01-01T00:00:00Z", "ended_at": null, "valid_for_seconds": null, "restore_on_refund": true,
        "alone_in_group": false, "campaign_id": created["id"], "for_support": false,
        "metadata": {}, "archived": false, "budget_exhausted": false, "version": 1, "created_at": created["created_at"],
    });
    assert_eq!(created, expected);
    assert_eq!(shop.read_template(&id_of(&created)).await, expected);
}

async fn a_lookup_has_the_terms_and_an_etag_but_nothing_private(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"budget": 9000, "metadata": {"cost_centre": "secret"}})).await;

    let reply = app.engine.look_up(&id).await;
    assert_eq!((&reply.is(200)["remaining"], &reply.json()["discount"]["amount"]), (&json!(100), &json!(500)));
    assert!(
        ["budget\"", "budget_used", "metadata", "secret", "stale"].iter().all(|word| !reply.text.contains(word)),
        "{}",
        reply.text
    );
    let etag = reply.header("etag");
    app.engine.look_up(&id).header("If-None-Match", &format!("\"other\", W/{etag}")).await.is(304);

    app.engine.claim(&id, "ann").await.is(201);
    app.engine.lookup_shows(&id, "remaining", json!(99)).await;
    app.engine.look_up(&id).header("If-None-Match", etag).await.is(200);
    app.engine.look_up("not-an-id").await.is_problem(404, "template_not_found");
}

async fn changes_reach_the_lookup_and_the_audit_trail(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("=acme").await;
    let id = shop.template(json!({"budget": 1000})).await;
    let path = format!("/admin/v1/templates/{id}");
    app.engine.look_up(&id).await.is(200);

    shop.request("PATCH", &path).json(&json!({"name": "Summer", "ends_at": "3000-01-01T00:00:00Z"})).await.is(200);
    app.engine.lookup_shows(&id, "name", json!("Summer")).await;
    shop.post(&format!("{path}/stock"), json!({"add": 5})).await.is(200);
    app.engine.lookup_shows(&id, "remaining", json!(105)).await;
    assert_eq!(shop.post(&format!("{path}/budget"), json!({"add": 1})).await.is(200)["budget"], 1001);
    for (action, status) in [("pause", "paused"), ("pause", "paused"), ("resume", "active")] {
        assert_eq!(shop.change_template(&id, action).await["status"], status);
        app.engine.lookup_shows(&id, "status", json!(status)).await;
    }
    shop.change_template(&id, "end").await;
    app.engine.lookup_shows(&id, "code", json!("template_ended")).await;
    app.engine.look_up(&id).await.is(410);

    let trail = shop.list(&format!("/admin/v1/audit?resource_id={id}")).await;
    let verbs: Vec<_> =
        trail.iter().map(|record| record["action"].as_str().unwrap().replace("template.", "")).collect();
    assert_eq!(verbs, ["ended", "resumed", "paused", "funded", "restocked", "updated", "created"]);
    assert_eq!((&trail[4]["details"], &trail[4]["role"]), (&json!({"add": 5}), &json!("shop")));
    let csv = shop.get("/admin/v1/audit").header("Accept", "text/csv").await.text;
    assert!(csv.lines().nth(1).unwrap().contains(&format!("template.ended,{id},'=acme,")), "{csv}");
    assert!(
        shop.get("/admin/v1/audit").query("from", &from_now(60)).await.is(200)["data"].as_array().unwrap().is_empty()
    );
}

async fn what_may_not_change_is_refused(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null})).await;
    let path = format!("/admin/v1/templates/{id}");
    let patch = |body: Value| app.admin.request("PATCH", &path).json(&body);

    patch(json!({"min_spend": 1})).await.is_invalid("min_spend");
    patch(json!({"name": null})).await.is_invalid("name");
    patch(json!({"ends_at": from_now(-60)})).await.is_invalid("ends_at");
    app.admin.post(&format!("{path}/stock"), json!({"add": 1})).await.is_invalid("add");
    app.admin.post(&format!("{path}/end"), json!({"at": from_now(60)})).await.is_invalid("at");
    assert_eq!(app.admin.read_template(&id).await["version"], 1);

    app.admin.change_template(&id, "end").await;
    patch(json!({"ends_at": "3000-01-01T00:00:00Z"})).await.is_problem(409, "template_ended");
    let paused = app.admin.change_template(&id, "pause").await;
    assert_eq!((&paused["status"], &paused["paused"]), (&json!("ended"), &json!(true)));
}

async fn the_clock_opens_and_ends_a_cached_template(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({"starts_at": from_now(120), "ends_at": from_now(240)})).await;

    assert_eq!(app.engine.look_up(&id).await.is(200)["status"], "scheduled");
    app.advance_clock(TimeDelta::seconds(120));
    assert_eq!(app.engine.look_up(&id).await.is(200)["status"], "active");
    app.advance_clock(TimeDelta::seconds(120));
    app.engine.look_up(&id).await.is(410);
    app.engine.claim(&id, "ann").await.is_problem(409, "template_ended");
}

async fn lists_are_filtered_and_paged_newest_first(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("acme").await;
    let percent = shop.template(json!({"name": "15% ÉTÉ", "skus": ["hat"]})).await;
    let later = shop.template(json!({"name": "150 off", "starts_at": from_now(3600)})).await;
    let paused = app.admin.template(json!({})).await;
    let ended = app.admin.template(json!({})).await;
    app.admin.change_template(&paused, "pause").await;
    app.admin.change_template(&ended, "end").await;

    for (query, expected) in [
        ("shop_id=acme", vec![&later, &percent]),
        ("name=15%25", vec![&percent]),
        ("name=%C3%A9t%C3%A9", vec![&percent]),
        ("sku=hat", vec![&percent]),
        ("status=active", vec![&percent]),
        ("status=scheduled", vec![&later]),
        ("status=paused", vec![&paused]),
        ("status=ended", vec![&ended]),
    ] {
        let found: Vec<_> = app.admin.list(&format!("/admin/v1/templates?{query}")).await.iter().map(id_of).collect();
        assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{query}");
    }
    let first = app.admin.get("/admin/v1/templates?limit=3").await.is(200);
    let last = app
        .admin
        .get("/admin/v1/templates?limit=1")
        .query("cursor", first["next_cursor"].as_str().unwrap())
        .await
        .is(200);
    assert_eq!(
        (id_of(&first["data"][0]), id_of(&last["data"][0]), &last["next_cursor"]),
        (ended, percent, &Value::Null)
    );
}

async fn skus_count_once_and_are_paged(tier: Tier) {
    let app = App::start(tier).await;
    let mut skus: Vec<_> = (0..49_999).map(|n| format!("é/{n:05}")).collect();
    skus.push(skus[0].clone());
    let id = app.admin.template(json!({"skus": skus})).await;

    assert_eq!(app.engine.look_up(&id).await.is(200)["sku_count"], 49_999);
    assert_eq!(app.admin.list(&format!("/admin/v1/templates/{id}/skus")).await, skus[..49_999]);
    skus.push("one too many".to_owned());
    app.admin.post("/admin/v1/templates", template_body(json!({"skus": skus}))).await.is_invalid("skus");
}

#[tokio::test]
async fn nobody_can_claim_a_template_unless_its_maker_says_so() {
    let app = App::start(Tier::Embedded).await;
    let mut body = testkit::app::template_body(json!({}));
    body.as_object_mut().unwrap().remove("claimable");

    let id = id_of(&app.admin.post("/admin/v1/templates", body).await.is(201));

    app.engine.claim(&id, "ann").await.is_problem(409, "not_claimable");
}
