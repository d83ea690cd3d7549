//! What one shop does is bounded, and leaves room for another.

use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::{Value, json};
use testkit::app::{App, Client, LOCAL_RECEIVERS, MOVABLE_CLOCK, Tier, WebhookReceiver, cart, id_of};
use testkit::{eventually, on_both_tiers};
use tokio::io::AsyncWriteExt;

use crate::distributions::file_of;
use crate::{count, count_status, send_all};

on_both_tiers!(
    shops_batches_take_turns_and_stop_when_cancelled_or_ended,
    a_page_of_large_orders_is_streamed_whole,
    a_dry_runs_report_is_deleted_with_its_rows,
);

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_shops_slow_reports_get_few_connections() {
    let app = App::start(Tier::Cluster).await;
    let (busy, other, sql) = (app.shop("busy").await, app.shop("other").await, app.backing.sql().await);
    let stats = format!("/admin/v1/templates/{}/stats", busy.template(json!({})).await);
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared("LOCK template_slots").await.unwrap();
    let waiting = async || {
        count(&sql, "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())").await
    };

    let meanwhile = async {
        eventually("the reports", async || waiting().await >= 2).await;
        other.read_template(&other.template(json!({})).await).await;
        assert_eq!(waiting().await, 2);
        blocker.rollback().await.unwrap();
    };
    let (reports, ()) = tokio::join!(send_all((0..20).map(|_| busy.get(&stats)), 20), meanwhile);

    assert_eq!(count_status(&reports, 200), 20);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_quote_is_served_while_anonymous_requests_fill_their_queues() {
    let app = App::start(Tier::Cluster).await;
    app.shop("acme").await.template(json!({"automatic": true})).await;
    let (anybody, is_refused) = (app.engine.anonymous(), std::cell::Cell::new(false));
    let flood = futures_util::future::join_all((0..300).map(async |client| {
        for number in 0.. {
            let status = anybody.get(&format!("/v1/offers?shop_id={client}-{number}")).await.status;
            is_refused.update(|before| before || status == 503);
        }
    }));
    let quotes = async {
        eventually("the flood to be shed", async || is_refused.get()).await;
        for shop in ["acme", "b", "c", "d", "e", "f", "g", "h"] {
            let request = json!({"automatic": true, "cart": cart(json!([{"shop_id": shop, "unit_price": 900}]))});
            assert_eq!(
                app.engine.quote("ann", request).await.is(200)["discount"],
                if shop == "acme" { 500 } else { 0 }
            );
        }
    };

    tokio::select! { _ = flood => unreachable!(), () = quotes => {} }
}

#[tokio::test]
async fn eighty_webhooks_that_hang_leave_room_for_another() {
    let app = App::start_with(Tier::Embedded, &[LOCAL_RECEIVERS]).await;
    let (silent, healthy) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), WebhookReceiver::start());
    let quiet = app.shop("quiet").await;
    quiet.post("/admin/v1/webhooks", json!({"url": healthy.url})).await.is(201);
    let hook =
        json!({"url": format!("http://{}/", silent.local_addr().unwrap()), "types": ["couponry.template.created"]});
    let mut shops = Vec::new();
    for number in 0..4 {
        shops.push(app.shop(&format!("busy-{number}")).await);
        assert_eq!(
            count_status(
                &send_all((0..20).map(|_| shops[number].post("/admin/v1/webhooks", hook.clone())), 4).await,
                201
            ),
            20
        );
    }
    let mut unanswered = Vec::new();
    for shop in &shops {
        shop.template(json!({})).await;
    }
    while unanswered.len() < 80 {
        unanswered.push(silent.accept().await.unwrap());
    }

    quiet.template(json!({})).await;

    eventually("the delivery", async || healthy.count() > 0).await;
    let ended = "SELECT count(*) FROM webhook_attempts WHERE outcome <> 'delivered'";
    assert_eq!(count(&app.backing.sql().await, ended).await, 0, "it waited for one of the others to time out");
}

#[tokio::test]
async fn a_shop_that_has_all_its_uploads_under_way_keeps_no_other_out() {
    let app = App::start(Tier::Embedded).await;
    let (busy, other) = (app.shop("busy").await, app.shop("other").await);
    let (id, key) = (busy.template(json!({})).await, app.key(json!({"role": "shop", "shop_id": "busy"})).await);
    let head =
        format!("POST /admin/v1/templates/{id}/distributions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n");
    let mut stalled = Vec::new();

    eventually("the shop's slots to be taken", async || {
        let mut socket = tokio::net::TcpStream::connect(busy.base_url.trim_start_matches("http://")).await.unwrap();
        socket.write_all(format!("{head}Content-Length: 999\r\n\r\n").as_bytes()).await.unwrap();
        stalled.push(socket);
        stalled.len() >= 32 && busy.upload(&id, file_of(1)).query("dry_run", "true").await.code() == "overloaded"
    })
    .await;

    other.distribute(other.upload(&other.template(json!({})).await, file_of(3))).await;
}

async fn shops_batches_take_turns_and_stop_when_cancelled_or_ended(tier: Tier) {
    let app = App::start(tier).await;
    let (busy, other) = (app.shop("busy").await, app.shop("other").await);
    let (large, small) = (busy.template(json!({})).await, other.template(json!({})).await);
    let generate = async |shop: &Client, id: &str, count: u32| {
        let batch = shop.post(&format!("/admin/v1/templates/{id}/codes"), json!({"count": count})).await.is(202);
        format!("/admin/v1/code-batches/{}", id_of(&batch))
    };
    let once = async |path: &str, status: &str| {
        eventually(status, async || Some(app.admin.get(path).await.is(200)).filter(|it| it["status"] == status)).await
    };
    let others = generate(&other, &small, 15_000).await;
    let mut batches = Vec::new();
    for _ in 0..10 {
        batches.push(generate(&busy, &large, 5_000_000).await);
    }

    once(&others, "completed").await;
    let cancelled = busy.act(&format!("{}/cancel", batches[0])).await.is(200);
    busy.change_template(&large, "end").await;

    let mut generated = 0;
    for batch in &batches {
        generated += once(batch, "cancelled").await["generated"].as_i64().unwrap();
    }
    assert!(generated < 100_000, "the other shop waited for {generated} codes");
    assert_eq!((&cancelled["count"], &cancelled), (&json!(5_000_000), &once(&batches[0], "cancelled").await));
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM codes").await, generated + 15_000);
    assert_eq!(other.act(&format!("{others}/cancel")).await.is(200)["status"], "completed");
}

async fn a_page_of_large_orders_is_streamed_whole(tier: Tier) {
    let app = App::start(tier).await;
    let large = cart(Value::from(vec![json!({"unit_price": 100, "sku": "s".repeat(128)}); 2000]));
    let mut held = Vec::new();
    for number in 0..6 {
        held.insert(0, id_of(&app.engine.hold(&number.to_string(), "ann", json!({"cart": large})).await.is(201)));
    }

    for (service, path) in [(&app.engine, "/v1/customers/ann/redemptions"), (&app.admin, "/admin/v1/redemptions")] {
        let reply = service.get(path).query("limit", "5").await;
        let ids = |page: &Value| Vec::from_iter(page["data"].as_array().unwrap().iter().map(id_of));
        assert_eq!((ids(&reply.json()), reply.header("transfer-encoding")), (held[..5].to_vec(), "chunked"));
        let last = service.get(path).query("cursor", reply.json()["next_cursor"].as_str().unwrap()).await.is(200);
        assert_eq!((ids(&last), &last["next_cursor"]), (held[5..].to_vec(), &Value::Null));
    }
}

#[tokio::test]
async fn skus_that_do_not_fit_the_cache_are_priced_as_those_that_do() {
    let app = App::start(Tier::Embedded).await;
    let sku = |number: usize| format!("{number:0>128}");
    let skus = Vec::from_iter((0..50_000).map(sku));
    for group in 0..8 {
        let terms =
            json!({"skus": skus, "stack_group": group.to_string(), "discount": {"type": "amount_off", "amount": 1}});
        app.engine.coupon(&app.admin.template(terms).await, "ann").await;
    }
    let cart = cart(json!([{"unit_price": 100, "sku": sku(7)}, {"unit_price": 9000, "sku": sku(50_000)}]));
    let coupon_ids = Vec::from_iter(app.engine.wallet("ann").await.iter().map(id_of));

    let request = json!({"cart": cart, "coupon_ids": coupon_ids});
    for price in [app.engine.quote("ann", request.clone()).await.is(200), app.engine.buy("order", "ann", request).await]
    {
        assert_eq!([&price["lines"][0]["discount"], &price["lines"][1]["discount"]], [8, 0]);
    }
}

async fn a_dry_runs_report_is_deleted_with_its_rows(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    for (kind, file) in [("distributions", "customer_id\na\na\n"), ("code-imports", "code\nTWICE\nTWICE\n")] {
        let upload = app.admin.act(&format!("/admin/v1/templates/{id}/{kind}?dry_run=true")).body(file).await.is(202);
        let path = format!("/admin/v1/{kind}/{}", id_of(&upload));
        eventually("the dry run", async || app.admin.get(&path).await.is(200)["status"] == "completed").await;
        assert!(app.admin.get(&format!("{path}/report")).await.text.contains("duplicate_row"));

        app.advance_clock(chrono::TimeDelta::days(8));

        eventually("its expiry", async || app.admin.get(&format!("{path}/report")).await.code() == "report_expired")
            .await;
    }
    assert_eq!(count(&sql, "SELECT count(*) FROM distribution_reports").await, 0);
    assert_eq!(count(&sql, "SELECT count(*) FROM code_import_chunks").await, 0);
}

#[tokio::test]
async fn keys_and_pending_files_have_a_limit_for_each_shop() {
    let app = App::start(Tier::Embedded).await;
    let (busy, other, sql) = (app.shop("busy").await, app.shop("other").await, app.backing.sql().await);
    let fill = async |table: &str, changes: &str, rows: u32| {
        let copy = format!(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {rows}) \
             SELECT model.* FROM (SELECT * FROM {table} ORDER BY id DESC LIMIT 1) AS model, n; \
             UPDATE copies SET id = randomblob(16){changes}; INSERT INTO {table} SELECT * FROM copies; DROP TABLE copies"
        );
        sql.execute_unprepared(&copy).await.unwrap();
    };
    let (full, free) = (busy.template(json!({})).await, other.template(json!({})).await);
    for (kind, table, file) in
        [("distributions", "distributions", "customer_id\na\n"), ("code-imports", "code_imports", "code\nONE\n")]
    {
        let upload = |id| app.admin.act(&format!("/admin/v1/templates/{id}/{kind}?dry_run=true")).body(file);
        let path = format!("/admin/v1/{kind}/{}", id_of(&upload(&full).await.is(202)));
        eventually("the dry run", async || app.admin.get(&path).await.is(200)["status"] == "completed").await;
        fill(table, "", 4999).await;

        upload(&full).await.is(202);
        upload(&full).await.is_problem(409, "too_many_files");
        upload(&free).await.is(202);
    }

    let create = |shop| app.admin.post("/admin/v1/keys", json!({"role": "shop", "shop_id": shop}));
    fill("api_keys", ", secret_hash = randomblob(32)", 999).await;
    create("other").await.is(201);
    create("other").await.is_problem(409, "too_many_keys");
    create("busy").await.is(201);
}
