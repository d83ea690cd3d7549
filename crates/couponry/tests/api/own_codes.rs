//! A coupon's own code, at a checkout and at the counter.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, Client, MOVABLE_CLOCK, Reply, Request, Tier, cart, id_of};
use testkit::on_both_tiers;

use crate::people::colleague;
use crate::visitor::{Visitor, assert_says, words_of};
use crate::{count_status, send_all};

on_both_tiers!(
    whoever_presents_a_coupons_code_spends_that_coupon_once,
    a_shop_spends_a_platforms_coupon_only_where_it_may_and_learns_nothing,
    a_grant_and_a_file_can_ask_for_codes,
    a_cashier_redeems_once_and_can_undo_a_slip_for_a_while,
);

async fn code_of_new_coupon(app: &App, template: &str, customer: &str) -> String {
    let path = format!("/v1/customers/{customer}/coupons/{}/code", app.engine.coupon(template, customer).await);
    let replies = send_all((0..3).map(|_| app.engine.act(&path)), 3).await;
    assert!(replies.iter().all(|reply| reply.is(200) == replies[0].json()));
    replies[0].json()["code"].as_str().unwrap().to_owned()
}

fn sell(till: &Client, order: &str, shop: &str, code: &str) -> Request {
    let cart = cart(json!([{"shop_id": shop, "unit_price": 3000}]));
    till.post("/v1/redemptions", json!({"order_id": order, "cart": cart, "codes": [code], "confirm": true}))
}

async fn whoever_presents_a_coupons_code_spends_that_coupon_once(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.shop("acme").await.template(json!({"stock": 1, "restore_on_refund": true})).await;
    let code = code_of_new_coupon(&app, &template, "ann").await;
    let coupon = id_of(&app.engine.wallet("ann").await[0]);
    app.engine.act(&format!("/v1/customers/bob/coupons/{coupon}/code")).await.is_problem(404, "coupon_not_found");
    let as_read_out = format!("{} {}", &code[..4], code[4..].to_lowercase());

    let replies = send_all((0..10).map(|order| sell(&app.engine, &order.to_string(), "acme", &as_read_out)), 10).await;

    assert_eq!(count_status(&replies, 201), 1);
    let order = replies.iter().find(|reply| reply.status == 201).unwrap().json();
    assert_eq!(json!([order["customer_id"], order["applied"][0]["coupon_id"]]), json!(["ann", coupon]));
    sell(&app.engine, "again", "acme", &code).await.is_problem(409, "coupon_redeemed");
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    let as_a_gift = json!({"codes": [code], "cart": order["cart"]});
    assert_eq!(app.engine.buy("gift", "bob", as_a_gift).await["discount"], 500);
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "redeemed");
    app.verify().await;
}

async fn a_shop_spends_a_platforms_coupon_only_where_it_may_and_learns_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let others = app.shop("other").await.template(json!({})).await;
    let shop = app.shop("acme").await;
    let till = app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": "acme"})).await);
    for template in [others, app.admin.template(json!({})).await] {
        let code = code_of_new_coupon(&app, &template, "secret-ann").await;
        sell(&till, &template, "acme", &code).await.is_problem(409, "code_not_found");
    }
    let anywhere = app.admin.template(json!({"at_counters": true})).await;
    let code = code_of_new_coupon(&app, &anywhere, "secret-ann").await;
    let by_id = json!({"coupon_ids": [app.engine.wallet("secret-ann").await[0]["id"]], "cart": cart(json!([{"shop_id": "acme", "unit_price": 900}]))});
    till.hold("by id", "secret-ann", by_id).await.is_problem(409, "coupon_not_found");

    let sold = sell(&till, "1", "acme", &code).await;

    assert_eq!(sold.is(201)["discount"], 500);
    let seen = [sold.text, till.get("/v1/redemptions?order_id=1").await.text, shop.get("/admin/v1/ledger").await.text];
    assert!(!seen.concat().contains("secret-ann") && !json!(shop.events("").await).to_string().contains("secret-ann"));
    let cashier = colleague(&app, "cashier@example.com", "cashier", Some("other")).await.1;
    let refused = words_of(&cashier.send("/admin/counter", &[("action", "check"), ("code", &code)]).await);
    assert!(
        refused.contains("has been spent") && !refused.contains("acme") && !refused.contains("secret-ann"),
        "{refused}"
    );
    app.verify().await;
}

async fn a_grant_and_a_file_can_ask_for_codes(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.shop("acme").await.template(json!({})).await;
    let grant = json!({"customer_id": "ann", "with_code": true, "expires_at": "2100-01-01T00:00:00Z", "metadata": {"why": "sorry"}});
    let granted = app.admin.post(&format!("/admin/v1/templates/{template}/grants"), grant).await.is(201);
    assert_eq!(json!([granted["expires_at"], granted["metadata"]["why"]]), json!(["2100-01-01T00:00:00Z", "sorry"]));
    let file =
        app.admin.distribute(app.admin.upload(&template, "customer_id\n=bob\ncat\n").query("with_code", "true")).await;

    let download = app.admin.get(&format!("/admin/v1/distributions/{}/codes", id_of(&file))).await.text;

    let mut rows: Vec<_> = csv::Reader::from_reader(download.as_bytes()).into_records().map(Result::unwrap).collect();
    rows.sort_by_key(|row| row[0].to_owned());
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[0])), ["'=bob", "cat"]);
    for (customer, code) in [("ann", granted["code"].as_str().unwrap()), ("=bob", &rows[0][1]), ("cat", &rows[1][1])] {
        assert_eq!(sell(&app.engine, customer, "acme", code).await.is(201)["customer_id"], customer);
    }
    app.verify().await;
}

fn redeem(cashier: &Visitor, code: &str, total: &str) -> Request {
    cashier.send("/admin/counter", &[("action", "redeem"), ("code", code), ("amount", "30,00"), ("total", total)])
}

fn undo(cashier: &Visitor, sold: &Reply) -> Request {
    let sale = crate::visitor::between(sold.header("location"), "sale=", '&');
    cashier.send("/admin/counter", &[("action", "undo"), ("sale", sale)])
}

async fn a_cashier_redeems_once_and_can_undo_a_slip_for_a_while(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let template = app.shop("acme").await.template(json!({"min_spend": 2000, "restore_on_refund": false})).await;
    app.shop("other").await;
    let code = code_of_new_coupon(&app, &template, "ann").await;
    let cashier = colleague(&app, "kim@example.com", "cashier", Some("acme")).await.1;
    let stranger = colleague(&app, "lee@example.com", "cashier", Some("other")).await.1;
    let check = |amount| cashier.send("/admin/counter", &[("action", "check"), ("code", &code), ("amount", amount)]);
    let status = async || -> Value { app.engine.wallet("ann").await[0]["status"].take() };
    assert_says(&check("15").await, &["needs a sale of", "5.00"]);
    assert_says(&check("30").await, &["25.00"]);
    assert_says(&redeem(&stranger, &code, "2500").await, &["No coupon that this shop can take"]);
    assert_ne!(redeem(&cashier, &code, "2400").await.status, 303);
    assert_eq!(status().await, "available");

    let slip = redeem(&cashier, &code, "2500").await;
    assert_says(&check("30").await, &["This coupon was redeemed here by kim@example.com, on"]);
    assert_ne!(undo(&stranger, &slip).await.status, 303);
    assert_eq!((undo(&cashier, &slip).await.status, status().await), (303, json!("available")));

    let sale = redeem(&cashier, &code, "2500").await;
    app.advance_clock(TimeDelta::minutes(31));
    assert_says(&undo(&cashier, &sale).await, &["can no longer be undone"]);
    assert_eq!(status().await, "redeemed");
    app.verify().await;
}

#[tokio::test]
async fn guessing_at_the_counter_is_limited() {
    let app = App::start(Tier::Embedded).await;
    let code = code_of_new_coupon(&app, &app.shop("acme").await.template(json!({})).await, "ann").await;
    let cashier = colleague(&app, "kim@example.com", "cashier", Some("acme")).await.1;
    let check = |code: &str| cashier.send("/admin/counter", &[("action", "check"), ("code", code)]);
    for guess in 0..10 {
        assert_says(&check(&format!("AAAAAAAAAAA{guess}")).await, &["No coupon that this shop can take"]);
    }
    assert!(words_of(&check(&code).await).to_lowercase().contains("too many"));
}

#[tokio::test]
async fn a_coupon_with_a_budget_for_its_customer_works_in_no_strangers_order() {
    let app = App::start(Tier::Embedded).await;
    let template = app.admin.template(json!({"per_customer_limit": null, "per_customer_budget": 500})).await;
    let codes = [code_of_new_coupon(&app, &template, "ann").await, code_of_new_coupon(&app, &template, "ann").await];
    sell(&app.engine, "1", "acme", &codes[0]).await.is(201);

    sell(&app.engine, "2", "acme", &codes[1]).await.is_problem(409, "customer_limit_reached");
    app.engine.hold("3", "guest", json!({"codes": [codes[1]]})).await.is_problem(409, "not_eligible");
}

#[tokio::test]
async fn a_shop_cannot_ask_whether_a_card_has_had_a_platforms_coupon() {
    let app = App::start(Tier::Embedded).await;
    let template = app.admin.template(json!({"at_counters": true})).await;
    for shop in ["acme", "other"] {
        app.shop(shop).await;
        let till = app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": shop})).await);
        let (code, cart) =
            (code_of_new_coupon(&app, &template, shop).await, cart(json!([{"shop_id": shop, "unit_price": 900}])));
        let sale = json!({"order_id": "1", "cart": cart, "codes": [code], "identities": ["card"], "confirm": true});
        till.post("/v1/redemptions", sale).await.is(201);
    }
    app.verify().await;
}
