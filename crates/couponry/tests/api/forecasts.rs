//! Forecasts, in the API and on the form for a new template.

use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Client, OPERATOR_KEY, Tier, cart, from_now, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says, between};
use crate::{count, count_status, send_all};

on_both_tiers!(
    a_forecast_prices_the_shops_confirmed_orders_and_writes_nothing_else,
    a_forecast_that_makes_no_sense_is_refused_and_so_is_one_too_many,
    the_form_shows_the_forecast_and_warns_of_fifty_typed_for_five,
);

pub fn request(terms: Value) -> Value {
    json!({"template": template_body(terms), "from": from_now(-3600), "to": from_now(60), "time_zone": "Pacific/Kiritimati"})
}

async fn finished(asker: &Client, forecast: &Value) -> Value {
    let read = async || asker.get(&format!("/admin/v1/forecasts/{}", id_of(forecast))).await.is(200);
    eventually("the forecast", async || Some(read().await).filter(|it| it["status"] != "running")).await
}

pub async fn forecast(asker: &Client, terms: Value) -> Value {
    finished(asker, &asker.post("/admin/v1/forecasts", request(terms)).await.is(202)).await["result"].clone()
}

async fn place_orders(app: &App) {
    for (order, customer, price) in [("1", "ann", 2000), ("2", "bo", 900), ("3", "ann", 8000), ("4", "cy", 4000)] {
        let lines = json!([{"shop_id": "a", "sku": order, "unit_price": price}, {"shop_id": "b", "unit_price": 500}]);
        app.engine.buy(order, customer, json!({"cart": cart(lines)})).await;
    }
}

async fn a_forecast_prices_the_shops_confirmed_orders_and_writes_nothing_else(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    place_orders(&app).await;
    let mut others = cart(json!([{"shop_id": "a", "unit_price": 9900}]));
    app.engine.hold("unpaid", "di", json!({"cart": others})).await.is(201);
    others["currency"] = json!("USD");
    app.engine.buy("dollars", "di", json!({"cart": others})).await;
    let (sql, audit) = (app.backing.sql().await, app.admin.list("/admin/v1/audit").await);
    let tenth = |mut terms: Value| {
        terms["discount"] = json!({"type": "percent_off", "basis_points": 1000});
        terms.as_object_mut().unwrap().entry("per_customer_limit").or_insert(Value::Null);
        terms
    };

    for (terms, expected) in [
        (json!({"min_spend": 1000, "starts_at": from_now(86_400)}), json!([4, 3, 1400, 800, null])),
        (json!({"per_customer_limit": 1}), json!([4, 3, 690, 400, null])),
        (json!({"skus": ["2", "4"]}), json!([4, 2, 490, 400, null])),
        (json!({"stock": 2}), json!([4, 2, 290, 200, "stock"])),
        (json!({"budget": 700}), json!([4, 3, 690, 400, "budget"])),
    ] {
        let result = forecast(&a, tenth(terms.clone())).await;
        let found = ["orders_seen", "orders", "cost", "largest_discount", "runs_out"].map(|name| result[name].clone());
        assert_eq!((json!(found), &result["is_unusual"]), (expected, &json!(false)), "{terms}");
        assert_eq!(result["runs_out_on"].is_string(), result["runs_out"].is_string());
    }
    assert_eq!(forecast(&app.admin, tenth(json!({}))).await["cost"], 1690);
    let mut earlier = request(json!({}));
    earlier["to"] = json!(from_now(-1800));
    let earlier = a.post("/admin/v1/forecasts", earlier).await.is(202);
    assert_eq!(finished(&a, &earlier).await["result"]["orders_seen"], 0);
    b.get(&format!("/admin/v1/forecasts/{}", id_of(&earlier))).await.is_problem(404, "forecast_not_found");
    assert_eq!(count(&sql, "SELECT (SELECT count(*) FROM templates) + (SELECT count(*) FROM coupons)").await, 0);
    assert_eq!(app.admin.list("/admin/v1/audit").await, audit);
}

async fn a_forecast_that_makes_no_sense_is_refused_and_so_is_one_too_many(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    let ask = |asker: &Client, terms| asker.post("/admin/v1/forecasts", request(terms));
    ask(&a, json!({"ends_at": from_now(-5)})).await.is_invalid("template.ends_at");
    ask(&a, json!({"shop_id": "b"})).await.is_problem(404, "shop_not_found");
    let backwards = json!({"template": template_body(json!({})), "from": from_now(0), "to": from_now(-9)});
    a.post("/admin/v1/forecasts", backwards).await.is_invalid("to");

    let mut forecasts = Vec::new();
    for _ in 0..5 {
        forecasts.push(finished(&a, &ask(&a, json!({})).await.is(202)).await);
    }
    // As if a process had died with each of them, for the third time.
    let sql = app.backing.sql().await;
    let taken = "UPDATE forecasts SET status = 'running', result = NULL, draft = ''; \
        INSERT INTO jobs (subject, kind, attempts, due_at, scheduled_at) \
        SELECT id, 'run_forecasts', 3, '2999-01-01T00:00:00+00:00', created_at FROM forecasts";
    sql.execute_unprepared(taken).await.unwrap();
    ask(&a, json!({})).await.is_problem(409, "too_many_forecasts");
    forecast(&b, json!({})).await;
    sql.execute_unprepared("UPDATE jobs SET due_at = scheduled_at WHERE kind = 'run_forecasts'").await.unwrap();
    assert_eq!(finished(&a, &forecasts[4]).await["status"], "failed");
    ask(&a, json!({})).await.is(202);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn forecasts_that_are_asked_for_together_keep_to_the_limit_on_a_cluster() {
    let mut app = App::start(Tier::Cluster).await;
    // With nothing to run them, none of them ends.
    app.processes.retain(|process| process.url("admin").is_some());

    let replies = send_all((0..30).map(|_| app.admin.post("/admin/v1/forecasts", request(json!({})))), 30).await;

    assert_eq!((count_status(&replies, 202), count_status(&replies, 409)), (5, 25));
}

async fn the_form_shows_the_forecast_and_warns_of_fifty_typed_for_five(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("a").await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let send = async |percent, more: &[(&str, &str)]| {
        let fields = [
            ("kind", "percent"),
            ("percent", percent),
            ("delivery", "automatic"),
            ("name", "Sale"),
            ("shop_id", "a"),
            ("currency", "EUR"),
            ("no_end", "on"),
            ("time_zone", "UTC"),
            ("orders", "3"),
        ];
        visitor.send("/admin/templates/new", &[&fields, more].concat()).await
    };

    assert_says(&send("50", &[]).await, &["This takes as much as 50% off every product. Check the discount."]);
    place_orders(&app).await;

    let mut page = send("50", &[("action", "forecast")]).await;
    while page.text.contains("still running") {
        page = send("50", &[("forecast_id", between(&page.text, r#"name="forecast_id" value=""#, '"'))]).await;
    }

    let warning = "this would have taken 50% off their value. Check the discount.";
    let figures = "Orders touched 3 Of 4 Cost 54.50 EUR 50% of their value Largest discount 40.00 EUR Runs out";
    assert_says(
        &page,
        &[
            warning,
            figures,
            "Its stock would have",
            "only the orders that were sent to Couponry",
            "nobody buys differently",
        ],
    );
    let warned = send("50", &[]).await;
    assert_says(&warned, &[warning, "Nothing is saved yet"]);
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    assert_eq!(send("5", &[]).await.status, 303);
    assert_eq!(
        send("50", &[("seen_warnings", between(&warned.text, r#"name="seen_warnings" value=""#, '"'))]).await.status,
        303
    );
}
