//! Changing a paid order's cart.

use serde_json::{Value, json};
use testkit::app::{App, Tier, cart, id_of};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    swapping_a_size_after_the_sale_costs_nothing,
    a_gift_that_is_kept_without_its_goods_is_paid_for,
    more_discount_needs_budget_and_a_refusal_changes_nothing,
    an_order_keeps_its_discount_step_through_refunds_and_amendments,
    a_retry_is_known_by_its_id_and_a_stale_version_is_refused,
);

fn amending(id: &str, lines: Value) -> Value {
    json!({"amendment_id": id, "cart": cart(lines)})
}

fn sale_on(terms: Value) -> Value {
    let mut sale = json!({"automatic": true, "stock": null, "per_customer_limit": null});
    sale["discount"] = json!({"type": "percent_off", "basis_points": 2500});
    terms.as_object().unwrap().iter().for_each(|(name, value)| sale[name] = value.clone());
    sale
}

async fn sell(app: &App, lines: Value, codes: &[&str]) -> Value {
    app.engine
        .hold("1", "ann", json!({"cart": cart(lines), "codes": codes, "automatic": true, "confirm": true}))
        .await
        .is(201)
}

async fn swapping_a_size_after_the_sale_costs_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let (sale, once) = (
        app.admin.template(sale_on(json!({}))).await,
        app.admin.template(json!({"stock": 1, "stack_group": "codes"})).await,
    );
    app.admin.create_code(&once, "ONCE").await.is(201);
    let order = sell(&app, json!([{"sku": "SHOE-41", "unit_price": 6000}]), &["ONCE"]).await;
    assert_eq!(order["total"], 4000);
    app.admin.change_template(&sale, "end").await;
    let amend = async |id, lines| app.engine.amend(&order, amending(id, lines)).await.is(201)["amount_due"].take();

    assert_eq!(amend("swap", json!([{"sku": "SHOE-42", "unit_price": 6000}])).await, 0);
    assert_eq!(amend("television", json!([{"sku": "TV", "unit_price": 100_000}])).await, 94_000);
    assert_eq!(amend("socks", json!([{"sku": "SOCK", "unit_price": 2000}])).await, -97_000);

    let now = app.engine.read_redemption(&order).await;
    assert_eq!(json!([now["order_id"], now["total"], now["cart"]["lines"][0]["sku"]]), json!(["1", 1000, "SOCK"]));
    let ledger = app.admin.list("/admin/v1/ledger").await;
    let of_kind = |kind: &str| {
        ledger.iter().filter(|it| it["type"] == kind).map(|it| it["amount"].as_i64().unwrap()).sum::<i64>()
    };
    assert_eq!([of_kind("confirmation"), of_kind("amendment")], [2000, -1000]);
    eventually("the results", async || {
        let figures = app.admin.get(&format!("/admin/v1/campaigns/{sale}")).await.is(200)["currencies"][0].take();
        let net = |gross: &str, back: &str| figures[gross].as_i64().unwrap() - figures[back].as_i64().unwrap();
        figures["orders"] == 1 && [net("discount", "discount_reversed"), net("revenue", "refunded")] == [500, 1000]
    })
    .await;
    assert_eq!(app.engine.list(&format!("/v1/redemptions/{}/amendments", id_of(&order))).await.len(), 3);
    let events = app.admin.await_events("type=couponry.amendment.created", 3).await;
    assert!(events.iter().all(|event| crate::contracts::validator("event.schema.json").is_valid(event)));
    assert!(app.admin.get("/admin/v1/customers/ann").await.text.contains("television"));
    assert_eq!(app.engine.refund(&order, json!({"refund_id": "all"})).await.is(201)["amount"], 1000);
    app.verify().await;
}

async fn a_gift_that_is_kept_without_its_goods_is_paid_for(tier: Tier) {
    let app = App::start(tier).await;
    let free = json!({"type": "percent_off", "basis_points": 10_000});
    app.admin
        .template(sale_on(json!({"discount": free, "skus": ["GIFT"], "min_spend": 5000, "min_spend_on": "cart"})))
        .await;
    let (gift, coat) = (json!({"sku": "GIFT", "unit_price": 1000}), json!({"sku": "COAT", "unit_price": 6000}));
    let order = sell(&app, json!([gift, coat]), &[]).await;
    assert_eq!(order["total"], 6000);

    let mut trial = amending("a", json!([gift]));
    trial["dry_run"] = json!(true);
    assert_eq!(app.engine.amend(&order, trial).await.is(200)["amount_due"], -5000);
    assert_eq!(app.engine.read_redemption(&order).await, order);

    // A refund asks nothing back, and what it leaves unpaid is not asked back later.
    let refund = json!({"refund_id": "r", "lines": [{"id": "1", "quantity": 1}]});
    assert_eq!(app.engine.refund(&order, refund).await.is(201)["amount"], 6000);
    let amended =
        app.engine.amend(&order, amending("b", json!([gift, {"sku": "HAT", "unit_price": 700}]))).await.is(201);
    assert_eq!(json!([amended["amount_due"], amended["allowance"]]), json!([700, 1000]));
    let amended = app.engine.amend(&order, amending("c", json!([{"sku": "HAT", "unit_price": 700}]))).await.is(201);
    assert_eq!(json!([amended["amount_due"], amended["allowance"]]), json!([0, 0]));
    app.verify().await;
}

async fn more_discount_needs_budget_and_a_refusal_changes_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let sale = app.admin.template(sale_on(json!({"budget": 1000}))).await;
    let of = |id, quantity: i64| amending(id, json!([{"unit_price": 1000, "quantity": quantity}]));
    let order = sell(&app, json!([{"unit_price": 1000, "quantity": 2}]), &[]).await;
    let state = async || {
        (
            app.engine.read_redemption(&order).await,
            app.admin.read_template(&sale).await,
            app.admin.list("/admin/v1/ledger").await,
        )
    };
    let before = state().await;

    app.engine.amend(&order, of("five", 5)).await.is_problem(409, "budget_exhausted");

    assert_eq!(state().await, before);
    app.admin.post(&format!("/admin/v1/templates/{sale}/budget"), json!({"add": 250})).await.is(200);
    // A try that was delayed on its way must not succeed after its sender was told no.
    app.engine.amend(&order, of("five", 5)).await.is_problem(409, "budget_exhausted");
    assert_eq!(app.engine.amend(&order, of("five", 5)).idempotency_key("again").await.is(201)["amount_due"], 2250);
    assert_eq!(app.engine.amend(&order, of("one", 1)).await.is(201)["amount_due"], -3000);
    assert_eq!(app.admin.read_template(&sale).await["budget_used"], 250);
    app.verify().await;
}

async fn a_retry_is_known_by_its_id_and_a_stale_version_is_refused(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.template(sale_on(json!({}))).await;
    let held = app.engine.hold("0", "ann", json!({"automatic": true})).await.is(201);
    let order = sell(&app, json!([{"unit_price": 1000, "quantity": 2}]), &[]).await;
    let request = amending("a", json!([{"unit_price": 1000, "quantity": 3}]));
    app.engine.amend(&held, request.clone()).await.is_problem(409, "order_not_confirmed");

    let replies = send_all((0..8).map(|_| app.engine.amend(&order, request.clone())), 8).await;

    assert!(replies.iter().all(|reply| reply.json() == replies[0].json()) && replies[0].json()["amount_due"] == 750);
    app.engine.amend(&order, amending("a", json!([{"unit_price": 1}]))).await.is_invalid("amendment_id");
    let at = |id: usize, version: &Value| {
        let mut request = amending(&id.to_string(), json!([{"unit_price": 400 + id}]));
        request["version"] = version.clone();
        app.engine.amend(&order, request)
    };
    let version = replies[0].json()["version"].take();
    assert_eq!(count_status(&send_all((0..6).map(|id| at(id, &version)), 6).await, 201), 1);
    let version = app.engine.read_redemption(&order).await["version"].take();
    app.engine.refund(&order, json!({"refund_id": "r", "lines": [{"id": "0", "amount": 1}]})).await.is(201);
    at(7, &version).await.is_problem(409, "version_changed");
    let in_pounds = json!({"amendment_id": "b", "cart": crate::campaigns::cart_in("GBP")});
    app.engine.amend(&order, in_pounds).await.is_invalid("cart.currency");
    app.verify().await;
}

#[tokio::test]
async fn a_cart_that_has_no_tags_keeps_the_orders() {
    let app = App::start(Tier::Embedded).await;
    app.admin.template(sale_on(json!({"cart_tags": {"any": ["member"]}}))).await;
    let mut sale = json!({"cart": cart(json!([{"sku": "M", "unit_price": 1000}])), "automatic": true, "confirm": true});
    sale["cart"]["tags"] = json!(["member"]);
    let order = app.engine.hold("1", "ann", sale).await.is(201);

    let swapped = app.engine.amend(&order, amending("swap", json!([{"sku": "L", "unit_price": 1000}]))).await.is(201);

    assert_eq!(json!([swapped["amount_due"], swapped["price"]["discount"]]), json!([0, 250]));
}

async fn an_order_keeps_its_discount_step_through_refunds_and_amendments(tier: Tier) {
    let app = App::start(tier).await;
    let fifteen = json!({"currency": "HUF", "discount": {"type": "percent_off", "basis_points": 1500}});
    app.admin.template(sale_on(fifteen)).await;
    let forints = |unit_price: i64, quantity: i64, step: Value| json!({"currency": "HUF", "discount_step": step, "lines": [{"id": "a", "unit_price": unit_price, "quantity": quantity}]});
    let quote = |cart| app.engine.quote("ann", json!({"cart": cart, "automatic": true}));
    quote(forints(199_050, 1, json!(100))).await.is_invalid("cart.lines[0].unit_price");
    eventually("the sale", async || quote(forints(199_000, 1, json!(100))).await.is(200)["total"] == 169_100).await;
    let listing =
        |price| json!({"currency": "HUF", "discount_step": 100, "products": [{"id": "a", "unit_price": price}]});
    assert_eq!(app.engine.post("/v1/prices", listing(199_000)).await.is(200)["products"][0]["price"], 169_100);
    app.engine.post("/v1/prices", listing(199_050)).await.is_invalid("products[0].unit_price");

    let sale = json!({"cart": forints(199_000, 3, json!(100)), "automatic": true, "confirm": true});
    let order = app.engine.hold("1", "ann", sale).await.is(201);
    let refunds = format!("/v1/redemptions/{}/refunds", id_of(&order));
    let refund = |line: Value| app.engine.post(&refunds, json!({"refund_id": "r", "lines": [line]}));
    refund(json!({"id": "a", "amount": 50})).await.is_invalid("lines[0].amount");
    assert_eq!(
        json!([order["total"], refund(json!({"id": "a", "quantity": 1})).await.is(201)["amount"]]),
        json!([507_400, 169_100])
    );

    let amend = |id, cart| app.engine.amend(&order, json!({"amendment_id": id, "cart": cart}));
    amend("other step", forints(199_000, 3, json!(10))).await.is_invalid("cart.discount_step");
    amend("off the step", forints(199_050, 3, Value::Null)).await.is_invalid("cart.lines[0].unit_price");
    assert_eq!(amend("more", forints(199_000, 3, Value::Null)).await.is(201)["amount_due"], 169_100);
    app.verify().await;
}

#[tokio::test]
async fn the_antillean_guilder_is_still_a_currency() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({"currency": "ANG"})).await;
    assert!(app.engine.look_up(&id).await.is(200)["wording"].to_string().contains("5.00"));
}
