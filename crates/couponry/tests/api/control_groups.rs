//! Keeping customers from an offer, and comparing the two sides.

use chrono::TimeDelta;
use domain::offers::control_group::is_in_control;
use serde_json::{Value, json};
use testkit::app::{App, Browser, MOVABLE_CLOCK, OPERATOR_KEY, Tier, cart, from_now, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::background_jobs::run;
use crate::campaigns::replace;
use crate::contracts::validator;
use crate::customers::{columns_with, erase, merge};
use crate::events_cluster::of_type;
use crate::grants_cluster::grant;
use crate::{count, send_all};

on_both_tiers!(
    a_list_counts_everybody_who_was_assigned_through_refunds_merges_erasures_and_versions,
    a_customer_keeps_their_first_side_and_counts_once_whatever_their_id_becomes,
    a_list_is_counted_with_its_shipping_until_its_last_coupon_expires,
    an_automatic_offer_passes_its_control_group_by_and_counts_no_visitor,
);

fn tested(mut terms: Value) -> Value {
    (terms["control_basis_points"], terms["claimable"], terms["stock"]) = (json!(5000), json!(false), Value::Null);
    terms
}

/// So many ids of each side, the treated first.
fn customers<const N: usize>(campaign: &str) -> [[String; N]; 2] {
    [false, true].map(|is_control| {
        let ids = (0..).map(|number| format!("c{number}@example.com"));
        let mut ids = ids.filter(|id| is_in_control(campaign.parse().unwrap(), 5000, id) == is_control);
        std::array::from_fn(|_| ids.next().unwrap())
    })
}

async fn sell(app: &App, customer: &str, price: i64) -> Value {
    let lines = json!([{"shop_id": "acme", "unit_price": price}, {"shop_id": "other", "unit_price": 77}]);
    let order = json!({"cart": cart(lines), "automatic": true, "confirm": true});
    app.engine.hold(&uuid::Uuid::now_v7().to_string(), customer, order).await.is(201)
}

/// Waits for each side's customers, orders and revenue.
async fn shows(app: &App, template: &str, wanted: [[i64; 3]; 2]) -> Value {
    let figures = |side: &Value| json!([side["customers"], side["orders"], side["revenue"]]);
    eventually(&format!("the sides {wanted:?}"), async || {
        let uplift = app.admin.get(&format!("/admin/v1/templates/{template}/uplift")).await.is(200);
        (json!([figures(&uplift["treated"]), figures(&uplift["control"])]) == json!(wanted)).then_some(uplift)
    })
    .await
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_grant_to_the_control_group_is_refused_with_an_event_that_fits_its_schema() {
    let app = App::start(Tier::Cluster).await;
    let template = app.admin.template(tested(json!({}))).await;
    let [_, [kept_from_it]] = customers(&template);

    app.backing.topic("grants.v1").await.send("k", [grant("g", &template, &kept_from_it)]).await;

    let refusal = app.backing.topic("events.v1").await.await_records(1, of_type("grant.refused")).await[0].json();
    assert_eq!(refusal["data"]["reason"], "control_group");
    validator("event.schema.json").validate(&refusal).unwrap();
}

#[tokio::test]
async fn the_figures_do_not_wait_out_a_rest_that_a_clock_ahead_has_set() {
    let app = App::start(Tier::Embedded).await;
    let id = app.shop("acme").await.template(tested(json!({"automatic": true, "per_customer_limit": null}))).await;
    let ([[ann], _], sql) = (customers(&id), app.backing.sql().await);
    let adding_up = "SELECT count(*) FROM jobs WHERE kind = 'add_up_experiments'";
    eventually("the job to end", async || count(&sql, adding_up).await == 0).await;
    let (cursor, now) = (json!(["earlier figures", from_now(8 * 3600)]), from_now(0));
    let resting = format!(
        "INSERT INTO jobs (subject, kind, due_at, attempts, cursor, scheduled_at) \
         SELECT id, 'add_up_experiments', ends_at, 0, '{cursor}', '{now}' FROM experiments"
    );
    run(&sql, &resting).await;
    assert_eq!(count(&sql, adding_up).await, 1);

    sell(&app, &ann, 3000).await;

    shows(&app, &id, [[1, 1, 2500], [0, 0, 0]]).await;
}

async fn a_list_counts_everybody_who_was_assigned_through_refunds_merges_erasures_and_versions(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, terms) = (app.shop("acme").await, tested(json!({"ends_at": from_now(3600)})));
    let id = shop.template(terms.clone()).await;
    let [[ann, bob, cat], [dan, eve, fay]] = customers(&id);
    sell(&app, &ann, 9999).await;
    let file = shop.distribute(shop.upload(&id, ["customer_id", &ann, &bob, &cat, &dan, &eve].join("\n"))).await;
    assert_eq!([&file["granted"], &file["skipped"]], [3, 2]);
    assert_eq!(
        shop.get(&format!("/admin/v1/distributions/{}/report", id_of(&file)))
            .await
            .text
            .matches("control_group")
            .count(),
        2
    );

    let with_coupon = json!({"cart": cart(json!([{"shop_id": "acme", "unit_price": 3000}])), "coupon_ids": [app.engine.wallet(&ann).await[0]["id"]]});
    app.engine.buy("with", &ann, with_coupon).await;
    let (returned, changed, erased) =
        (sell(&app, &bob, 1000).await, sell(&app, &dan, 2000).await, sell(&app, &eve, 400).await);
    sell(&app, &fay, 9999).await;
    let uplift = shows(&app, &id, [[3, 2, 3500], [2, 2, 2400]]).await;
    assert_eq!(
        json!([uplift["discount"], uplift["extra_revenue"]["estimate"], uplift["unclear_because"]]),
        json!([500, -100.0, "too_few_buyers"])
    );

    app.engine.refund(&returned, json!({"refund_id": "r"})).await.is(201);
    app.engine
        .amend(&changed, json!({"amendment_id": "a", "cart": cart(json!([{"shop_id": "acme", "unit_price": 2600}]))}))
        .await
        .is(201);
    shows(&app, &id, [[3, 1, 2500], [2, 2, 3000]]).await;

    merge(&app, &dan, "account").await.is(200);
    sell(&app, "account", 50).await;
    assert_eq!(app.admin.get("/admin/v1/customers/account").await.is(200)["assignments"][0]["is_control"], true);
    erase(&app, &eve).await;
    assert_eq!(columns_with(&app, &eve).await, [""; 0]);
    app.engine.refund(&erased, json!({"refund_id": "r", "lines": [{"id": "0", "amount": 100}]})).await.is(201);
    shows(&app, &id, [[3, 1, 2500], [2, 3, 2950]]).await;

    let second = id_of(&replace(&shop, &id, terms.clone()).await.is(201));
    shop.grant(&second, &fay).await.is_problem(409, "control_group");
    sell(&app, &cat, 7).await;
    assert_eq!(shows(&app, &second, [[3, 2, 2507], [3, 3, 2950]]).await["is_provisional"], true);
    let mut other_share = terms;
    other_share["control_basis_points"] = json!(1000);
    shows(&app, &id_of(&replace(&shop, &second, other_share).await.is(201)), [[0; 3]; 2]).await;

    sell(&app, &cat, 9999).await;
    app.engine.refund(&changed, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(shows(&app, &id, [[3, 2, 2507], [3, 2, 350]]).await["is_provisional"], false);
    app.verify().await;
}

async fn a_customer_keeps_their_first_side_and_counts_once_whatever_their_id_becomes(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("acme").await;
    let id = shop.template(tested(json!({}))).await;
    let [[ann, bob, account], [dan, _, _]] = customers(&id);
    shop.grant(&id, &dan).await.is_problem(409, "control_group");
    for customer in [&ann, &bob] {
        shop.grant(&id, customer).await.is(201);
    }
    let orders = [sell(&app, &ann, 100).await, sell(&app, &bob, 200).await, sell(&app, &dan, 400).await];
    shows(&app, &id, [[2, 2, 300], [1, 1, 400]]).await;

    merge(&app, &dan, &account).await.is(200);
    for name in [&dan, &account] {
        shop.grant(&id, name).await.is_problem(409, "control_group");
    }
    for guest in [&ann, &bob] {
        merge(&app, guest, &account).await.is(200);
    }
    erase(&app, &account).await;
    for order in &orders {
        app.engine.refund(order, json!({"refund_id": "r", "lines": [{"id": "0", "amount": 10}]})).await.is(201);
    }

    assert_eq!(shows(&app, &id, [[2, 2, 280], [1, 1, 390]]).await["treated"]["buyers"], 2);
    for erased in [&ann, &bob, &dan, &account] {
        assert_eq!(columns_with(&app, erased).await, [""; 0]);
    }
    app.verify().await;
}

async fn a_list_is_counted_with_its_shipping_until_its_last_coupon_expires(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let shop = app.shop("acme").await;
    let id = shop.template(tested(json!({"applies_to": "shipping", "ends_at": from_now(7200)}))).await;
    let [[ann], [dan]] = customers(&id);
    let coupon = id_of(&shop.grant(&id, &ann).await.is(201));
    shop.grant(&id, &dan).await.is_problem(409, "control_group");
    let sooner = json!({"ends_at": from_now(600)});
    shop.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&sooner).await.is(200);
    app.advance_clock(TimeDelta::hours(1));

    let lines = [("goods", 1000), ("shipping", 700)]
        .map(|(kind, price)| json!({"shop_id": "acme", "kind": kind, "unit_price": price}));
    let cart = cart(json!(lines));
    app.engine.buy("with", &ann, json!({"cart": cart, "coupon_ids": [coupon]})).await;
    let without = app.engine.buy("without", &dan, json!({"cart": cart})).await;
    let uplift = shows(&app, &id, [[1, 1, 1200], [1, 1, 1700]]).await;
    assert_eq!(json!([uplift["discount"], uplift["is_provisional"]]), json!([500, true]));

    app.advance_clock(TimeDelta::hours(1));
    sell(&app, &ann, 9999).await;
    app.engine.refund(&without, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(shows(&app, &id, [[1, 1, 1200], [1, 0, 0]]).await["is_provisional"], false);
}

async fn an_automatic_offer_passes_its_control_group_by_and_counts_no_visitor(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.shop("acme").await.template(tested(json!({"automatic": true, "per_customer_limit": null}))).await;
    let [[ann], [bob]] = customers(&id);
    let cart = cart(json!([{"shop_id": "acme", "unit_price": 3000}]));

    let quote = app.engine.quote(&bob, json!({"automatic": true, "cart": cart})).await.is(200);
    assert_eq!(json!([quote["discount"], quote["unusable"]]), json!([0, []]));
    app.engine.hold("named", &bob, json!({"template_ids": [id], "cart": cart})).await.is_problem(409, "control_group");
    let page = json!({"currency": "EUR", "products": [{"id": "1", "shop_id": "acme", "unit_price": 3000}]});
    assert!(!app.engine.post("/v1/prices", page).await.is(200).to_string().contains(&id));
    assert!(app.engine.list("/v1/offers?shop_id=acme").await.is_empty());
    let visitor = json!({"order_id": "v", "automatic": true, "confirm": true, "cart": cart});
    assert_eq!(app.engine.post("/v1/redemptions", visitor).await.is(201)["discount"], 500);
    for (customer, discount) in [(&ann, 500), (&ann, 500), (&bob, 0)] {
        assert_eq!(sell(&app, customer, 3000).await["discount"], discount);
    }

    let uplift = shows(&app, &id, [[1, 2, 5000], [1, 1, 3000]]).await;
    assert_eq!(
        json!([uplift["extra_revenue"]["estimate"], uplift["revenue_per_customer"], uplift["discount"]]),
        json!([2000.0, null, 1000])
    );
    app.verify().await;
}

#[tokio::test]
async fn nobody_can_be_turned_away_for_being_in_a_control_group() {
    let app = App::start(Tier::Embedded).await;
    let (id, with_code) = (app.admin.template(tested(json!({}))).await, app.admin.template(json!({})).await);
    app.admin.create_code(&with_code, "SPRING").await.is(201);
    let path = format!("/admin/v1/templates/{id}");

    app.admin
        .post("/admin/v1/templates", template_body(json!({"control_basis_points": 1000})))
        .await
        .is_invalid("control_basis_points");
    app.admin.request("PATCH", &path).json(&json!({"claimable": true})).await.is_invalid("claimable");
    app.admin.create_code(&id, "SUMMER").await.is_problem(409, "codes_and_control_group");
    app.admin
        .act(&format!("{path}/code-imports"))
        .body("code\nAUTUMN\n")
        .await
        .is_problem(409, "codes_and_control_group");
    replace(&app.admin, &with_code, tested(json!({}))).await.is_problem(409, "codes_and_control_group");
    app.admin.get(&format!("/admin/v1/templates/{with_code}/uplift")).await.is_problem(409, "no_control_group");
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn the_results_tab_says_in_chromium_that_a_discount_on_what_sells_anyway_loses() {
    let app = App::start(Tier::Embedded).await;
    let half = json!({"automatic": true, "per_customer_limit": null, "discount": {"type": "percent_off", "basis_points": 5000}});
    let id = app.shop("acme").await.template(tested(half)).await;
    let sale = |number: i64| {
        let order = json!({"cart": cart(json!([{"shop_id": "acme", "unit_price": 2000 + number % 7 * 500}])), "automatic": true, "confirm": true});
        app.engine.hold(&number.to_string(), &number.to_string(), order)
    };
    send_all((0..600).map(sale), 30).await;
    let path = format!("/admin/v1/templates/{id}/uplift");
    eventually("the verdict", async || app.admin.get(&path).await.json()["verdict"] == "lowered").await;

    let browser = Browser::start(&app.admin.base_url).await;
    browser.open(&format!("/admin/templates/{id}/results")).await;
    browser.fill("Key", OPERATOR_KEY).await;
    browser.click("Sign in").await;
    browser.shows("This lost between").await;
    browser.shows("provisional").await;
    browser.photograph("uplift").await;
    browser.open(&format!("/admin/templates/new?duplicate={id}")).await;
    assert_eq!(browser.value("Control group").await, "50");
    browser.shows("35,000").await;
    browser.photograph("form-control-group").await;
}
