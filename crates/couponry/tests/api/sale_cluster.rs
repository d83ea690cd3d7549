//! Flash sales on two engines. `COUPONRY_TEST_SCALE=20` makes each one 200,000 attempts on a stock of 10,000.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::json;
use testkit::app::{App, Backing, Client, OPERATOR_KEY, PrivateServer, Process, Reply, Tier, id_of, scale};
use testkit::{eventually, free_port};

use crate::{count, count_status, send_all};

async fn second_engine(app: &App) -> (Process, [Client; 2]) {
    let process = app.backing.spawn("couponry-engine").await;
    let clients = [app.engine.clone(), process.client("engine").with_key(OPERATOR_KEY)];
    (process, clients)
}

/// Checks that the wallets hold exactly the coupons that were promised, and gives how many each customer has.
async fn check_promises(app: &App, replies: &[Reply]) -> HashMap<String, usize> {
    let promised = replies.iter().filter(|reply| reply.status == 201).map(Reply::json);
    let mut by_customer = HashMap::<String, HashSet<String>>::new();
    for coupon in promised {
        by_customer.entry(coupon["customer_id"].as_str().unwrap().to_owned()).or_default().insert(id_of(&coupon));
    }
    let wallets =
        send_all(by_customer.keys().map(|customer| app.engine.get(&format!("/v1/customers/{customer}/coupons"))), 8)
            .await;
    for (promised, wallet) in by_customer.values().zip(wallets) {
        let wallet = wallet.is(200);
        let claimed = wallet["data"].as_array().unwrap().iter().filter(|coupon| coupon["source"] == "claim");
        assert_eq!(&claimed.map(id_of).collect::<HashSet<_>>(), promised);
    }
    let stored = count(&app.backing.sql().await, "SELECT count(*) FROM coupons WHERE source = 'claim'").await;
    assert_eq!(stored as usize, by_customer.values().map(HashSet::len).sum::<usize>());
    app.verify().await;
    by_customer.into_iter().map(|(customer, coupons)| (customer, coupons.len())).collect()
}

/// Each customer makes four requests and sends each twice at once, to both engines.
async fn sale(limit: usize, with_file: bool) {
    let (stock, attempts) = (500 * scale(), 10_000 * scale());
    let app = App::start(Tier::Cluster).await;
    let (_process, engines) = second_engine(&app).await;
    let id = app.admin.template(json!({"stock": stock, "per_customer_limit": limit})).await;
    let claim = |n: usize| engines[n % 2].claim(&id, &format!("c{}", n / 8)).idempotency_key(&(n / 2).to_string());
    let file = async {
        if with_file {
            eventually("the first claims", async || app.admin.read_template(&id).await["issued"] != 0).await;
            let done = app.admin.distribute(app.admin.upload(&id, crate::distributions::file_of(stock / 2))).await;
            assert!(done["granted"] != 0 && done["skipped"] != 0, "the file did not run into the claims: {done}");
        }
    };

    let (replies, ()) = tokio::join!(send_all((0..attempts).map(claim), 64), file);

    assert_eq!(count_status(&replies, 201) + count_status(&replies, 409), attempts);
    for twins in replies.chunks(2).filter(|twins| twins.iter().any(|reply| reply.status == 201)) {
        assert_eq!(twins[0].text, twins[1].text);
    }
    assert_eq!(check_promises(&app, &replies).await.into_values().max(), Some(limit));
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM coupons").await as usize, stock);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_sale_has_exactly_its_stock_of_winners() {
    sale(1, false).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_sale_keeps_to_a_limit_of_three() {
    sale(3, false).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_sale_shares_its_stock_with_a_file() {
    sale(1, true).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn crashes_in_mid_sale_lose_no_promise_and_retries_settle_the_rest() {
    let (stock, customers) = (2000 * scale(), 2500 * scale());
    let postgres = PrivateServer::start("postgres").await;
    let mut app = App::start_with(Tier::Cluster, &[("DATABASE__URL", &postgres.address)]).await;
    app.backing.set("ENGINE__LISTEN", &format!("127.0.0.1:{}", free_port()));
    let (doomed, engines) = second_engine(&app).await;
    // With no limit for each customer, only the key stands between a retry and a second coupon.
    let id = app.admin.template(json!({"stock": stock, "per_customer_limit": null})).await;
    let (answered, unanswered) = (Cell::new(0), Cell::new(0));
    let settle = async |n: usize| {
        let mut tries = n;
        let reply = eventually("an answer", async || {
            tries += 1;
            let reply = engines[tries % 2].claim(&id, &format!("c{n}")).idempotency_key("k").try_send().await.ok();
            assert!(reply.as_ref().is_none_or(|reply| [201, 409, 503].contains(&reply.status)), "{reply:?}");
            let reply = reply.filter(|reply| reply.status != 503);
            unanswered.update(|count| count + usize::from(reply.is_none()));
            reply
        });
        let reply = reply.await;
        answered.update(|count| count + 1);
        reply
    };
    let faults = async {
        let after = async |share: usize| eventually("progress", async || answered.get() > stock * share / 10).await;
        after(1).await;
        drop(doomed);
        let revived = app.backing.spawn("couponry-engine").await;
        after(3).await;
        app.redis().flush_all().await;
        after(4).await;
        postgres.crash().await;
        postgres.recover().await;
        revived
    };

    let (replies, _revived) =
        tokio::join!(stream::iter(0..customers).map(settle).buffer_unordered(64).collect::<Vec<_>>(), faults);

    assert!(unanswered.get() > 0);
    let winners = check_promises(&app, &replies).await;
    assert_eq!((winners.len(), winners.into_values().max()), (stock, Some(1)));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn after_the_sell_out_only_a_winners_retry_costs_a_read() {
    let app = App::start(Tier::Cluster).await;
    let (other, engines) = second_engine(&app).await;
    let id = app.admin.template(json!({"stock": 1})).await;
    let won = engines[0].claim(&id, "ann").idempotency_key("k").await.is(201);
    engines[1].lookup_shows(&id, "remaining", json!(0)).await;

    assert_eq!(engines[1].claim(&id, "ann").idempotency_key("k").await.is(201), won);
    engines[1].claim(&id, "bob").idempotency_key("k").await.is_problem(409, "sold_out");
    app.backing.sql().await.execute_unprepared("ALTER TABLE idempotency_records RENAME TO gone").await.unwrap();
    engines[1].claim(&id, "bob").await.is_problem(409, "sold_out");

    assert_eq!(other.metric("claim_groups_total").await, 0.0);
    app.admin.post(&format!("/admin/v1/templates/{id}/stock"), json!({"add": 1})).await.is(200);
    eventually("the new stock", async || engines[1].claim(&id, "bob").await.status == 201).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_stuck_sale_sheds_its_overflow_and_leaves_the_pool_to_others() {
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set("ENGINE__CLAIM_QUEUE_SIZE", "20");
    backing.set("ENGINE__CLAIM_GROUP_SIZE", "20");
    backing.set("DATABASE__MAX_CONNECTIONS", "6");
    let app = App::start_on(backing).await;
    let (hot, calm) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    for n in 0..8 {
        app.admin.create_code(&hot, &format!("CODE{n}")).await.is(201);
    }
    let earlier = (0..10).map(|n| app.engine.hold(&format!("e{n}"), &format!("e{n}"), json!({"codes": ["CODE0"]})));
    let earlier = send_all(earlier, 1).await;
    let sql = app.backing.sql().await;
    let blocker = sql.begin().await.unwrap();
    blocker.execute_unprepared(&format!("SELECT 1 FROM templates WHERE id = '{hot}' FOR UPDATE")).await.unwrap();

    let claims = send_all((0..60).map(|n| app.engine.claim_code(&format!("CODE{}", n % 8), &format!("c{n}"))), 60);
    let holds =
        send_all((0..20).map(|n| app.engine.hold(&format!("o{n}"), &format!("h{n}"), json!({"codes": ["CODE0"]}))), 20);
    let releases = send_all(earlier.iter().map(|hold| app.engine.release(&hold.json())), 10);
    let others = async {
        let shed = r#"http_request_duration_seconds_count{service="engine",method="POST",route="/v1/customers/{id}/coupons",status="503""#;
        eventually("the overflow", async || app.engine_process().metric(shed).await >= 20.0).await;
        app.engine.look_up(&hot).await.is(200);
        app.engine.buy("calm", "ann", json!({"coupon_ids": [app.engine.coupon(&calm, "ann").await]})).await;
        blocker.rollback().await.unwrap();
    };
    let (claims, holds, releases, ()) = tokio::join!(claims, holds, releases, others);

    let shed: Vec<_> = claims.iter().filter(|reply| reply.status != 201).collect();
    assert!(
        shed.len() <= 40 && shed.iter().all(|reply| reply.code() == "overloaded" && reply.header("retry-after") == "1")
    );
    assert_eq!((count_status(&holds, 201), count_status(&releases, 200)), (20, 10));
    assert_eq!(app.admin.read_template(&hot).await["issued"], 80 - shed.len());
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_group_is_one_outbox_row_and_an_event_for_each_coupon_and_one_bad_claim_fails_alone() {
    let mut app = App::start(Tier::Cluster).await;
    let events = app.backing.topic("events.v1").await;
    app.processes.pop();
    let (id, sql) = (app.admin.template(json!({"stock": 1000})).await, app.backing.sql().await);

    let mut replies = send_all((0..300).map(|n| app.engine.claim(&id, &format!("c{n}"))), 100).await;

    let rows = count(&sql, "SELECT count(*) FROM outbox WHERE payload LIKE '{\"coupons_issued%'").await;
    assert!(rows < 300 && rows as f64 == app.engine_process().metric("claim_groups_total").await, "{rows}");
    sql.execute_unprepared("ALTER TABLE coupons ADD CHECK (customer_id <> 'd50')").await.unwrap();
    let mixed = send_all((0..100).map(|n| app.engine.claim(&id, &format!("d{n}"))), 100).await;
    assert_eq!((count_status(&mixed, 201), mixed[50].status), (99, 500));
    replies.extend(mixed.into_iter().filter(|reply| reply.status == 201));

    let _relay = app.backing.spawn("couponry-distribution").await;
    let issued = events.await_records(399, |record| record.json()["type"] == "couponry.coupon.issued").await;
    let by_key: HashMap<_, _> =
        issued.iter().map(|record| (record.key.clone(), record.json()["data"].clone())).collect();
    let as_announced = |mut coupon: serde_json::Value| {
        (coupon["template_name"], coupon["sentence"]) =
            (json!("Spring"), json!("5.00\u{a0}EUR off at every shop. A customer may have 1."));
        (id_of(&coupon), coupon)
    };
    assert_eq!(by_key, replies.iter().map(|reply| as_announced(reply.json())).collect());
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_sale_does_not_turn_lookups_into_reads() {
    let app = App::start(Tier::Cluster).await;
    let id = app.admin.template(json!({"stock": 1000})).await;
    let began = std::time::Instant::now();

    for n in 0..300 {
        app.engine.claim(&id, &format!("c{n}")).await.is(201);
        app.engine.look_up(&id).await.is(200);
    }

    app.engine.lookup_shows(&id, "remaining", json!(700)).await;
    // Only the sweeper expires the entry, and it sleeps 500 ms between passes.
    let sweeps = began.elapsed().as_millis() as u64 / 500 + 2;
    assert!(app.engine_process().template_loads().await <= 2 * sweeps);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_lookup_follows_a_sale_with_no_admin_process_running() {
    let mut app = App::start(Tier::Cluster).await;
    let id = app.admin.template(json!({})).await;
    app.engine.look_up(&id).await.is(200);
    app.processes.remove(0);

    app.engine.claim(&id, "ann").await.is(201);

    app.engine.lookup_shows(&id, "remaining", json!(99)).await;
}
