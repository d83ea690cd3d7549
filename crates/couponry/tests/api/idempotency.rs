use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Tier, template_body};
use testkit::{eventually, on_both_tiers};

use crate::{count, send_all};

on_both_tiers!(
    repeats_get_the_first_reply_however_they_overlap,
    a_key_belongs_to_one_request_and_one_caller,
    refusals_are_not_remembered,
    a_new_keys_secret_is_never_stored,
    only_old_records_are_cleared,
);

async fn repeats_get_the_first_reply_however_they_overlap(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 2, "per_customer_limit": null})).await;
    let stock = format!("/admin/v1/templates/{id}/stock");
    let requests: [&dyn Fn() -> _; 6] = [
        &|| app.admin.post("/admin/v1/shops", json!({"id": "acme", "name": "Acme"})),
        &|| app.admin.post("/admin/v1/templates", template_body(json!({}))),
        &|| app.admin.grant(&id, "ann"),
        &|| app.engine.claim(&id, "ann"),
        &|| app.admin.post(&stock, json!({"add": 10})),
        &|| app.admin.upload(&id, "bob\n"),
    ];

    for (key, request) in requests.iter().enumerate() {
        let mut replies = send_all((0..12).map(|_| request().idempotency_key(&key.to_string())), 12).await;
        replies.push(request().idempotency_key(&key.to_string()).await);
        assert!(replies[0].status < 300, "{}", replies[0].text);
        replies.iter().for_each(|reply| assert_eq!((reply.status, &reply.text), (replies[0].status, &replies[0].text)));
    }

    assert_eq!(app.admin.read_template(&id).await["stock"], 12);
    assert_eq!(app.engine.wallet("ann").await.len(), 2);
    assert_eq!(app.admin.list("/admin/v1/templates").await.len(), 2);
    assert_eq!(app.admin.list("/admin/v1/distributions").await.len(), 1);
}

async fn a_key_belongs_to_one_request_and_one_caller(tier: Tier) {
    let app = App::start(tier).await;
    let (acme, other) = (app.shop("acme").await, app.shop("other").await);
    let create = |shop: &testkit::app::Client, changes| {
        shop.post("/admin/v1/templates", template_body(changes)).idempotency_key("k")
    };

    let first = create(&acme, json!({})).await.is(201);
    create(&acme, json!({"stock": 101})).await.is_problem(422, "idempotency_key_reused");
    assert_eq!(create(&other, json!({})).await.is(201)["shop_id"], "other");
    let rotated = acme.with_key(&app.key(json!({"role": "shop", "shop_id": "acme"})).await);
    assert_eq!(create(&rotated, json!({})).await.is(201), first);

    let (one, two) = (acme.template(json!({})).await, acme.template(json!({})).await);
    app.engine.claim(&one, "ann").idempotency_key("k").await.is(201);
    app.engine.claim(&two, "ann").idempotency_key("k").await.is_problem(422, "idempotency_key_reused");
    assert_eq!(app.engine.claim(&one, "bob").idempotency_key("k").await.is(201)["customer_id"], "bob");
    acme.act(&format!("/admin/v1/templates/{one}/pause")).idempotency_key("p").await.is(200);
    acme.act(&format!("/admin/v1/templates/{two}/pause"))
        .idempotency_key("p")
        .await
        .is_problem(422, "idempotency_key_reused");
}

async fn refusals_are_not_remembered(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 0})).await;
    app.admin.grant(&id, "ann").idempotency_key("k").await.is_problem(409, "sold_out");
    app.engine.claim(&id, "bob").idempotency_key("k").await.is_problem(409, "sold_out");

    app.admin.post(&format!("/admin/v1/templates/{id}/stock"), json!({"add": 2})).await.is(200);

    app.admin.grant(&id, "ann").idempotency_key("k").await.is(201);
    eventually("the claim", async || app.engine.claim(&id, "bob").idempotency_key("k").await.status == 201).await;
}

async fn a_new_keys_secret_is_never_stored(tier: Tier) {
    let app = App::start(tier).await;
    let create = || app.admin.post("/admin/v1/keys", json!({"role": "checkout"})).idempotency_key("k");

    let (first, repeat) = (create().await.is(201), create().await.is(201));

    assert_eq!((&repeat["id"], &repeat["secret"]), (&first["id"], &Value::Null));
    let secret = first["secret"].as_str().unwrap();
    for path in ["/admin/v1/keys", "/admin/v1/audit"] {
        assert!(!app.admin.get(path).await.text.contains(secret));
    }
}

async fn only_old_records_are_cleared(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    for (customer, hours) in [("old", 26), ("recent", 23)] {
        app.admin.grant(&id, customer).idempotency_key(customer).await.is(201);
        let then = testkit::app::from_now(-hours * 3600);
        let age = format!("UPDATE idempotency_records SET created_at = '{then}' WHERE body LIKE '%{customer}%'");
        sql.execute_unprepared(&age).await.unwrap();
    }

    let app = app.crash_and_restart().await;

    eventually("the clearing", async || count(&sql, "SELECT count(*) FROM idempotency_records").await == 1).await;
    app.admin.grant(&id, "recent").idempotency_key("recent").await.is(201);
}
