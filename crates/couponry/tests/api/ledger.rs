use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Tier, cart, from_now, id_of};
use testkit::on_both_tiers;

on_both_tiers!(
    entries_name_the_line_the_shop_and_the_funder_and_each_shop_sees_its_own,
    nothing_appears_behind_a_cursor_or_a_time_that_was_served,
    verify_finds_each_kind_of_difference,
);

/// Platform 600 off and shop a's 500 off, on lines of 2500 from a and 4000 from b.
async fn two_shop_order(app: &App, a: &testkit::app::Client) -> (Value, String) {
    let platform = app.admin.template(json!({"discount": {"type": "amount_off", "amount": 600}, "budget": 9000})).await;
    app.admin.create_code(&platform, "PLATFORM").await.is(201);
    let coupon = app.engine.coupon(&a.template(json!({})).await, "ann").await;
    let lines =
        cart(json!([{"shop_id": "a", "unit_price": 2500}, {"shop_id": "b", "unit_price": 2000, "quantity": 2}]));
    let request =
        json!({"coupon_ids": [coupon], "codes": ["PLATFORM"], "cart": lines, "metadata": {"note": "private"}});
    (app.engine.buy("=order", "ann", request).await, platform)
}

async fn entries_name_the_line_the_shop_and_the_funder_and_each_shop_sees_its_own(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    let (order, platform) = two_shop_order(&app, &a).await;
    app.engine.refund(&order, json!({"refund_id": "r", "lines": [{"id": "1", "quantity": 1}]})).await.is(201);

    let entries = app.admin.list("/admin/v1/ledger").await;
    let brief: Vec<_> = entries
        .iter()
        .map(|e| json!([e["type"], e["line_id"], e["shop_id"], e["funder"], e["amount"], e["refund_id"]]))
        .collect();
    let expected = json!([
        ["confirmation", "0", "a", "shop", 500, null],
        ["confirmation", "0", "a", "platform", 200, null],
        ["confirmation", "1", "b", "platform", 400, null],
        ["refund", "1", "b", "platform", -200, "r"],
    ]);
    assert_eq!(json!(brief), expected);
    assert_eq!(
        (a.list("/admin/v1/ledger").await, b.list("/admin/v1/ledger").await),
        (entries[..2].to_vec(), entries[2..].to_vec())
    );
    assert!(b.get("/admin/v1/ledger").header("Accept", "text/csv").await.text.contains(",'=order,"));
    let refunded_at = entries[3]["occurred_at"].as_str().unwrap();
    assert_eq!(app.admin.list(&format!("/admin/v1/ledger?to={refunded_at}")).await, entries[..3]);
    assert_eq!(app.admin.list(&format!("/admin/v1/ledger?from={refunded_at}")).await, entries[3..]);

    let part = b.get("/admin/v1/redemptions").await;
    assert_eq!(
        (&part.is(200)["data"][0]["total"], &part.json()["data"][0]["applied"][0]["amount"]),
        (&json!(3600), &json!(400))
    );
    assert!(
        [":2500", "private", "PLATFORM", "\"shop\""].iter().all(|secret| !part.text.contains(secret)),
        "{}",
        part.text
    );
    assert_eq!(
        (part.json()["data"][0]["cart"]["lines"].as_array().unwrap().len(), b.list("/admin/v1/coupons").await.len()),
        (1, 0)
    );

    let stats = app.admin.get(&format!("/admin/v1/templates/{platform}/stats")).await.is(200);
    let figures = |of: &Value| {
        ["issued", "redeemed", "discount_spent", "discount_reversed"].map(|name| of[name].as_i64().unwrap())
    };
    assert_eq!(figures(&stats), [1, 1, 400, 200]);
    assert_eq!(stats["days"].as_array().unwrap().last().unwrap()["date"], refunded_at[..10]);
}

async fn nothing_appears_behind_a_cursor_or_a_time_that_was_served(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": null})).await;
    let done = AtomicBool::new(false);
    let buyers = async {
        join_all((0..8).map(async |buyer| {
            for n in 0..12 {
                let name = format!("c{buyer}-{n}");
                app.engine.buy(&name, &name, json!({"coupon_ids": [app.engine.coupon(&template, &name).await]})).await;
            }
        }))
        .await;
        done.store(true, Ordering::Relaxed);
    };
    let export =
        async |to: &str| app.admin.get("/admin/v1/ledger").query("to", to).header("Accept", "text/csv").await.text;
    let reader = async {
        let (mut followed, mut exports) = (Vec::<Value>::new(), Vec::new());
        loop {
            let was_done = done.load(Ordering::Relaxed);
            let page = app.admin.get("/admin/v1/ledger?limit=200");
            let page =
                followed.last().into_iter().fold(page, |page, last| page.query("cursor", &id_of(last))).await.is(200);
            followed.extend(page["data"].as_array().unwrap().clone());
            let now = from_now(0);
            exports.push((export(&now).await, now));
            if was_done {
                return (followed, exports);
            }
        }
    };

    let ((), (followed, exports)) = tokio::join!(buyers, reader);

    assert_eq!((followed.len(), &followed), (96, &app.admin.list("/admin/v1/ledger").await));
    for (first, to) in exports {
        assert_eq!(export(&to).await, first);
    }
    app.admin.get("/admin/v1/ledger").query("to", &from_now(1)).await.is(200);
    app.admin.get("/admin/v1/ledger").query("to", &from_now(3600)).await.is_invalid("to");
}

async fn verify_finds_each_kind_of_difference(tier: Tier) {
    const SECOND_COUPON_FOR_BOB: &str = "INSERT INTO coupons (id, template_id, customer_id, status, source, valid_from, expires_at, version, created_at) \
        SELECT template_id, template_id, customer_id, status, 'claim', valid_from, expires_at, 1, created_at FROM coupons WHERE customer_id = 'bob'";
    let app = App::start(tier).await;
    let (_, platform) = two_shop_order(&app, &app.shop("a").await).await;
    app.admin.distribute(app.admin.upload(&platform, "bob\n")).await;
    app.admin.post(&format!("/admin/v1/templates/{platform}/codes"), json!({"count": 1})).await.is(202);
    let sql = app.backing.sql().await;
    testkit::eventually("the code", async || crate::count(&sql, "SELECT count(*) FROM codes").await == 2).await;
    app.verify().await;

    for (check, fault) in [
        ("against its figures by day", "UPDATE template_slots SET issued = issued + 1"),
        ("`issued`, against its coupons", "UPDATE templates SET issued = issued + 1"),
        ("`per_customer_limit`", SECOND_COUPON_FOR_BOB),
        ("`budget_used`", "UPDATE templates SET budget_used = 1 WHERE budget IS NOT NULL"),
        ("against its ledger entries", "DELETE FROM ledger_entries WHERE funder = 'shop'"),
        ("whether it is held", "UPDATE coupons SET status = 'held' WHERE status = 'available'"),
        ("whether it is redeemed", "UPDATE coupons SET status = 'available' WHERE status = 'redeemed'"),
        ("its uses, against its coupons", "UPDATE codes SET used_by = 'ann'"),
        ("`max_uses`", "UPDATE codes SET max_uses = 1, uses = 2"),
        ("event log", "UPDATE event_log_marks SET position = position - 1 WHERE name = 'cleared'"),
        ("`granted`", "UPDATE distributions SET granted = 2"),
    ] {
        let verdict = async || {
            let output = app.backing.command(&["verify"]).await;
            let printed = String::from_utf8(output.stdout).unwrap();
            (output.status.code(), printed.lines().find(|line| line.contains(check)).unwrap().starts_with("DIFFERS"))
        };
        assert!(!verdict().await.1, "{check}");
        sql.execute_unprepared(fault).await.unwrap();
        assert_eq!(verdict().await, (Some(1), true), "{check}");
    }
}
