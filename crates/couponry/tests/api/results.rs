//! A template's results, in the API and in the console, and the home page.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::{ConnectionTrait, DatabaseConnection, TransactionTrait};
use serde_json::{Value, json};
use testkit::app::{App, Client, OPERATOR_KEY, Tier, cart, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::count;
use crate::customers::erasure_completes;
use crate::visitor::{Visitor, assert_says, words_of};

on_both_tiers!(
    results_have_the_figures_the_funnel_the_best_codes_and_a_file,
    a_period_that_makes_no_sense_or_anothers_template_is_refused,
    the_pace_says_when_stock_and_budget_run_out,
    results_are_added_up_with_no_reader_and_verify_finds_a_wrong_figure,
    a_merged_guest_stays_one_customer_and_an_erased_one_leaves_no_id,
    the_home_page_compares_periods_and_keeps_currencies_and_shops_apart,
);

pub async fn results(reader: &Client, template: &str, query: &str) -> Value {
    let read = async || reader.get(&format!("/admin/v1/templates/{template}/results?{query}")).await.is(200);
    eventually("the results", async || Some(read().await).filter(|results| results["is_up_to_date"] == true)).await
}

/// No entry is dated before the ledger's seal, so this moves the orders' time ahead. It must stay within a week.
pub async fn date_entries(sql: &DatabaseConnection, time: DateTime<Utc>) {
    let micros = time.timestamp_micros();
    let seal = format!("UPDATE ledger_seal SET sealed_at_micros = {micros} WHERE sealed_at_micros < {micros}");
    sql.execute_unprepared(&seal).await.unwrap();
}

async fn sell(app: &App, order: &str, customer: &str, code: &str, lines: Value) -> Value {
    app.engine.buy(order, customer, json!({"codes": [code], "cart": cart(lines)})).await
}

async fn with_code(owner: &Client, code: &str, mut terms: Value) -> String {
    terms["per_customer_limit"] = json!(null);
    let id = owner.template(terms).await;
    owner.create_code(&id, code).await.is(201);
    id
}

async fn results_have_the_figures_the_funnel_the_best_codes_and_a_file(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, _) = (app.shop("a").await, app.shop("b").await);
    let id = with_code(&shop, "SPRING", json!({})).await;
    shop.create_code(&id, "-SUM").await.is(201);
    let batch = shop.post(&format!("/admin/v1/templates/{id}/codes"), json!({"count": 2})).await.is(202);
    let of_batch = format!("/admin/v1/templates/{id}/codes?batch_id={}", id_of(&batch));
    let single = eventually("the codes", async || Some(shop.list(&of_batch).await).filter(|it| it.len() == 2)).await;
    let own = |price: i64| json!([{"shop_id": "a", "unit_price": price}, {"shop_id": "b", "unit_price": 77_700}]);
    let first = sell(&app, "1", "ann", "SPRING", own(9000)).await;
    app.engine.refund(&first, json!({"refund_id": "half", "lines": [{"id": "0", "amount": 4250}]})).await.is(201);
    let claimed = id_of(&app.engine.claim_code("-SUM", "bo").await.is(201));
    app.engine.buy("2", "bo", json!({"coupon_ids": [claimed], "cart": cart(own(7000))})).await;
    for code in &single {
        sell(&app, &id_of(code), "ann", code["code"].as_str().unwrap(), own(2000)).await;
    }
    let granted = app.engine.coupon(&id, "cy").await;
    app.engine.buy("5", "cy", json!({"coupon_ids": [granted], "cart": cart(own(1501))})).await;
    app.engine.hold("unpaid", "di", json!({"codes": ["SPRING"], "cart": cart(own(5000))})).await.is(201);

    let found = results(&shop, &id, "by=code").await;

    let totals = json!({
        "orders": 5, "customers": 3, "revenue": 19_001, "discount": 2250, "discount_reversed": 250, "refunded": 4250,
        "average_order": 3800, "revenue_per_discount": 6.56,
    });
    assert_eq!((&found["totals"], &found["funnel"]), (&totals, &json!({"viewers": 0, "claims": 6, "orders": 5})));
    let best =
        found["best_codes"].as_array().unwrap().iter().map(|row| json!([row["code"], row["batch_id"], row["orders"]]));
    assert_eq!(Value::from_iter(best), json!([["SPRING", null, 1], ["-SUM", null, 1], [null, batch["id"], 2]]));
    let file = shop.get(&format!("/admin/v1/templates/{id}/results?by=code")).header("Accept", "text/csv").await.text;
    let expected = [
        "code,currency,orders,customers,revenue,discount,discount_reversed,refunded,average_order,revenue_per_discount",
        "SPRING,EUR,1,1,8500,250,250,4250,8500,17.00",
        "'-SUM,EUR,1,1,6500,500,0,0,6500,13.00",
        &format!("batch {},EUR,2,1,3000,1000,0,0,1500,3.00", id_of(&batch)),
        ",EUR,1,1,1001,500,0,0,1001,2.00",
    ];
    assert_eq!(Vec::from_iter(file.lines()), expected);

    let (visitor, page) = (Visitor::new(&app, OPERATOR_KEY).await, format!("/admin/templates/{id}/results"));
    let said = [
        "Orders 5 From 3 customers",
        "Revenue 190.01 EUR 42.50 EUR was paid back",
        "Money each day (Asia/Tokyo)",
        "Best codes SPRING 85.00 EUR",
    ];
    assert_says(&visitor.get(&page).await, &said);
    assert_says(&visitor.get(&format!("{page}?by=code")).await, &["No code 1 1 10.01 EUR"]);
    assert_says(&visitor.get(&format!("{page}?last_day=2020-01-01")).await, &["No orders in this period"]);
    assert_says(&visitor.get(&format!("{page}?first_day=2021-01-01&last_day=2020-01-01")).await, &["must come after"]);
    let download = visitor.get(&format!("{page}?by=code&download=csv")).await.text;
    assert_eq!(download.lines().count(), expected.len());
    assert!(download.contains("\nSPRING,EUR,1,1,85.00,2.50,2.50,42.50,85.00,17.00\n"), "{download}");
}

async fn a_period_that_makes_no_sense_or_anothers_template_is_refused(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    let (own, platform) = (a.template(json!({})).await, app.admin.template(json!({})).await);
    let path = |id: &str, query: &str| format!("/admin/v1/templates/{id}/results?{query}");

    for (field, query) in [
        ("from", "from=yesterday"),
        ("from", "from=2031-03-01T00:07:00Z"),
        ("from", "from=0001-01-01"),
        ("to", "from=2031-03-02&to=2031-03-01"),
        ("time_zone", "time_zone=Mars"),
        ("by", "by=week"),
    ] {
        a.get(&path(&own, query)).await.is_invalid(field);
    }
    b.get(&path(&own, "")).await.is_problem(404, "template_not_found");
    b.get(&path(&platform, "by=code")).await.is_invalid("by");
    let part = results(&b, &platform, "from=2031-03-01T00:15:00Z&to=9999-12-31").await;
    assert_eq!([&part["funnel"], &part["pace"], &part["totals"]["average_order"]], [&Value::Null; 3]);
}

async fn the_pace_says_when_stock_and_budget_run_out(tier: Tier) {
    let app = App::start(tier).await;
    let id = with_code(&app.admin, "PACE", json!({"stock": 11, "budget": 50_500})).await;
    let ending = with_code(&app.admin, "ENDS", json!({"stock": 1000, "ends_at": from_now(3600)})).await;
    assert_eq!(
        results(&app.admin, &id, "").await["pace"],
        json!({"stock_runs_out_at": null, "budget_runs_out_at": null})
    );
    for code in ["PACE", "ENDS"] {
        sell(&app, code, "ann", code, json!([{"unit_price": 3000}])).await;
    }

    let (before, pace) = (Utc::now(), results(&app.admin, &id, "").await["pace"].clone());

    // One order so far, so ten more take ten times as long, and a hundred ten times that.
    let [stock, budget] = ["stock_runs_out_at", "budget_runs_out_at"]
        .map(|it| pace[it].as_str().unwrap().parse::<DateTime<Utc>>().unwrap());
    assert!(stock - before >= TimeDelta::minutes(10), "{pace}");
    let answered = stock - (budget - stock) / 9;
    assert!((before - TimeDelta::seconds(1)..=Utc::now()).contains(&answered), "{pace}");
    assert_eq!(results(&app.admin, &ending, "").await["pace"]["stock_runs_out_at"], Value::Null);
}

async fn results_are_added_up_with_no_reader_and_verify_finds_a_wrong_figure(tier: Tier) {
    let app = App::start(tier).await;
    let id = with_code(&app.admin, "SPRING", json!({})).await;
    sell(&app, "1", "ann", "SPRING", json!([{"unit_price": 3000}])).await;
    let sql = app.backing.sql().await;
    eventually("the roll-up", async || count(&sql, "SELECT count(*) FROM result_customers").await == 1).await;
    sell(&app, "2", "ann", "SPRING", json!([{"unit_price": 3000}])).await;
    let stats = app.admin.get(&format!("/admin/v1/templates/{id}/stats")).await.is(200);
    assert_eq!([&stats["redeemed"], &stats["discount_spent"]], [2, 1000]);
    results(&app.admin, &id, "").await;
    app.verify().await;

    for (table, column, check) in [
        ("result_totals", "discount", "the discount in its results"),
        ("result_totals", "revenue", "its results, against its orders"),
        ("result_totals", "slot", "its results, against its orders"),
        ("result_gaps", "customers", "its results, against its orders"),
    ] {
        sql.execute_unprepared(&format!("UPDATE {table} SET {column} = {column} + 500")).await.unwrap();
        let printed = String::from_utf8(app.backing.command(&["verify"]).await.stdout).unwrap();
        assert!(printed.lines().any(|line| line.starts_with("DIFFERS") && line.contains(check)), "{column}: {printed}");
        sql.execute_unprepared(&format!("UPDATE {table} SET {column} = {column} - 500")).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn while_cluster_orders_wait_to_be_added_up_results_say_so_and_stats_and_past_periods_are_whole() {
    let app = App::start(Tier::Cluster).await;
    let (id, blocker) =
        (with_code(&app.admin, "SPRING", json!({})).await, app.backing.sql().await.begin().await.unwrap());
    blocker.execute_unprepared("SELECT * FROM result_progress FOR UPDATE").await.unwrap();
    sell(&app, "1", "ann", "SPRING", json!([{"unit_price": 3000}])).await;
    let read = |rest: &str| app.admin.get(&format!("/admin/v1/templates/{id}/{rest}"));

    let behind = read("results").await.is(200);

    assert_eq!([&behind["is_up_to_date"], &behind["totals"]["orders"]], [&json!(false), &json!(0)]);
    read("results").header("Accept", "text/csv").await.is_problem(503, "overloaded");
    assert_eq!(read("results?to=2020-01-01").header("Accept", "text/csv").await.status, 200);
    assert_eq!(read("stats").await.is(200)["discount_spent"], 500);
    blocker.rollback().await.unwrap();
    assert_eq!(results(&app.admin, &id, "").await["totals"]["orders"], 1);
}

async fn a_merged_guest_stays_one_customer_and_an_erased_one_leaves_no_id(tier: Tier) {
    let app = App::start(tier).await;
    let (id, lines) = (with_code(&app.admin, "SPRING", json!({})).await, json!([{"unit_price": 3000}]));
    sell(&app, "1", "guest", "SPRING", lines.clone()).await;
    results(&app.admin, &id, "").await;
    app.admin.post("/admin/v1/customers/guest/merge", json!({"into": "ann"})).await.is(200);
    sell(&app, "2", "ann", "SPRING", lines).await;
    let totals = results(&app.admin, &id, "").await["totals"].clone();
    assert_eq!([&totals["orders"], &totals["customers"]], [2, 1]);

    erasure_completes(&app, &id_of(&app.admin.act("/admin/v1/customers/ann/erase").await.is(202))).await;

    let known = "SELECT count(*) FROM result_customers WHERE customer_id IN ('ann', 'guest')";
    assert_eq!(
        (count(&app.backing.sql().await, known).await, &results(&app.admin, &id, "").await["totals"]),
        (0, &totals)
    );
    app.verify().await;
}

async fn the_home_page_compares_periods_and_keeps_currencies_and_shops_apart(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    with_code(&a, "LAST", json!({"name": "Last one", "stock": 1})).await;
    with_code(&app.admin, "ALL1", json!({"name": "Everywhere"})).await;
    with_code(&a, "YEN1", json!({"name": "Closing", "currency": "JPY", "ends_at": from_now(86_400)})).await;
    a.template(json!({"name": "Opening", "starts_at": from_now(86_400)})).await;
    a.template(json!({"name": "Next year", "starts_at": from_now(300 * 86_400)})).await;
    b.template(json!({"name": "Not theirs"})).await;
    let lines = cart(json!([{"shop_id": "a", "unit_price": 3000}, {"shop_id": "b", "unit_price": 2500}]));
    app.engine.buy("1", "ann", json!({"codes": ["LAST", "ALL1"], "cart": lines})).await;
    let yen = json!({"currency": "JPY", "lines": [{"id": "0", "shop_id": "a", "unit_price": 9000, "quantity": 1}]});
    app.engine.buy("2", "ann", json!({"codes": ["YEN1"], "cart": yen})).await;
    let visitor = Visitor::new(&app, &app.key(json!({"role": "shop", "shop_id": "a"})).await).await;
    let up_to_date = async |visitor: &Visitor| {
        eventually("the figures", async || {
            Some(visitor.get("/admin/home").await).filter(|it| !it.text.contains("still being"))
        })
        .await
    };

    let home = up_to_date(&visitor).await;

    let said = [
        "in EUR 1 None before Their revenue 22.50 EUR None before",
        "Discount that you paid 5.00 EUR None before The platform paid 2.50 EUR more",
        "in JPY 1 None before Their revenue 8,500 JPY",
        "Nearly out Last one 0 coupons left Starting within 7 days Opening Starts",
        "Ending within 7 days Closing Ends",
    ];
    assert_says(&home, &said);
    assert!(!["Not theirs", "Next year", "Everywhere"].iter().any(|name| words_of(&home).contains(name)));
    let of_operator = up_to_date(&Visitor::new(&app, OPERATOR_KEY).await).await;
    assert_says(
        &of_operator,
        &["in EUR 1 None before Their revenue 45.00 EUR None before", "Discount 10.00 EUR", "Not theirs"],
    );

    let a_week_back = format!("UPDATE result_totals SET slot = slot - {}", 8 * 96);
    app.backing.sql().await.execute_unprepared(&a_week_back).await.unwrap();
    sell(&app, "3", "bo", "ALL1", json!([{"shop_id": "a", "unit_price": 5000}])).await;
    up_to_date(&visitor).await;
    let said = [
        "in EUR 1 The same as before, from 1 Their revenue 45.00 EUR Up 100%, from 22.50 EUR",
        "Discount that you paid 0.00 EUR Down 100%, from 5.00 EUR The platform paid 5.00 EUR more",
    ];
    assert_says(&visitor.get("/admin/home?days=7").await, &said);

    let given_back =
        "UPDATE result_totals SET discount = -discount WHERE slot < (SELECT max(slot) - 96 FROM result_totals)";
    app.backing.sql().await.execute_unprepared(given_back).await.unwrap();
    assert_says(&visitor.get("/admin/home?days=7").await, &["EUR Up, from -5.00 EUR"]);
}
