//! Public data sets, read in place from the folder that `COUPONRY_TEST_DATA` names.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::on_both_tiers;

use crate::distributions::counts;

on_both_tiers!(
    ignore = "needs the public data sets: run scripts/test",
    a_days_sales_are_held_confirmed_and_refunded_to_the_cent,
    a_days_sales_are_amended_and_refunded_to_the_cent,
    a_forecast_on_a_day_of_invoices_equals_what_the_template_then_costs,
    a_day_of_invoices_uploaded_as_it_is_grants_each_customer_once,
    the_grocery_campaigns_fill_the_right_wallets,
    the_widest_grocery_coupon_can_be_created_and_looked_up,
);

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(std::path::Path::new(&std::env::var("COUPONRY_TEST_DATA").unwrap()).join(name)).unwrap()
}

/// The second column's values, by the first's.
fn grouped(name: &str) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in csv::Reader::from_reader(&*read(name)).records().map(Result::unwrap) {
        groups.entry(row[0].to_owned()).or_default().push(row[1].to_owned());
    }
    groups
}

async fn the_grocery_campaigns_fill_the_right_wallets(tier: Tier) {
    let app = App::start(tier).await;
    let campaigns = grouped("grocery-campaign-households.csv");
    let mut expected = BTreeMap::<&str, Vec<String>>::new();
    for (campaign, households) in &campaigns {
        let id = app.admin.template(json!({"name": campaign, "stock": null})).await;
        let file = households
            .iter()
            .fold("campaign_id,household_id\n".to_owned(), |file, id| file + campaign + "," + id + "\n");
        let upload = || app.admin.upload(&id, file.clone()).query("column", "household_id");
        let rows = households.len() as i64;

        assert_eq!(counts(&app.admin.distribute(upload()).await), [rows, rows, 0, 0]);
        upload().await.is_problem(409, "duplicate_distribution");
        assert_eq!(counts(&app.admin.distribute(upload().query("repeat", "true")).await), [rows, 0, rows, 0]);
        households.iter().for_each(|household| expected.entry(household).or_default().insert(0, campaign.clone()));
    }

    assert_eq!(
        (campaigns.len(), crate::count(&app.backing.sql().await, "SELECT count(*) FROM coupons").await),
        (27, 6589)
    );
    for (household, campaigns) in expected {
        let wallet = app.engine.wallet(household).await;
        assert_eq!(wallet.iter().map(|coupon| coupon["terms"]["name"].clone()).collect::<Vec<_>>(), campaigns);
    }
}

async fn the_widest_grocery_coupon_can_be_created_and_looked_up(tier: Tier) {
    let app = App::start(tier).await;
    let products = grouped("grocery-coupon-products.csv").into_values().max_by_key(Vec::len).unwrap();
    assert_eq!(products.len(), 14_477);

    let id = app.admin.template(json!({"skus": products})).await;

    assert_eq!(app.engine.look_up(&id).await.is(200)["sku_count"], BTreeSet::from_iter(products).len());
}

/// Each sale's lines, by invoice. Returns and stock corrections are no sales.
pub fn retail_sales() -> BTreeMap<String, Vec<Value>> {
    let mut sales = BTreeMap::<_, Vec<_>>::new();
    for row in csv::Reader::from_reader(&*read("online-retail-2010-12-01.csv")).records().map(Result::unwrap) {
        let (invoice, sku, quantity) = (&row[0], &row[1], row[3].parse::<i64>().unwrap());
        if !invoice.starts_with('C') && quantity > 0 {
            let pence = (row[5].parse::<f64>().unwrap() * 100.0).round() as i64;
            let kind = if ["POST", "DOT", "C2"].contains(&sku) { "shipping" } else { "goods" };
            let line =
                json!({"shop_id": "retail", "sku": sku, "unit_price": pence, "quantity": quantity, "kind": kind});
            sales.entry(invoice.to_owned()).or_default().push(line);
        }
    }
    sales
}

async fn a_days_sales_are_held_confirmed_and_refunded_to_the_cent(tier: Tier) {
    let app = App::start(tier).await;
    let terms =
        |discount| json!({"discount": discount, "stock": null, "per_customer_limit": null, "budget": 10_000_000});
    let of_shop = app.shop("retail").await.template(terms(json!({"type": "percent_off", "basis_points": 1234}))).await;
    let of_platform = app.admin.template(terms(json!({"type": "amount_off", "amount": 333}))).await;
    let sales = retail_sales();
    assert_eq!(sales.values().map(Vec::len).max(), Some(592));

    let sell_and_refund = async |(invoice, lines): (&String, &Vec<Value>)| {
        let cart = cart(json!(lines));
        let coupons = [app.engine.coupon(&of_shop, invoice).await, app.engine.coupon(&of_platform, invoice).await];
        let quote = app.engine.quote(invoice, json!({"cart": cart, "coupon_ids": coupons})).await.is(200);
        let usable: Vec<_> = quote["applied"].as_array().unwrap().iter().map(|applied| &applied["coupon_id"]).collect();
        let order = app.engine.buy(invoice, invoice, json!({"cart": cart, "coupon_ids": usable})).await;
        assert_eq!(order["lines"], quote["lines"]);
        let mut paid_back = 0;
        for line in cart["lines"].as_array().unwrap() {
            let request = json!({"refund_id": line["id"], "lines": [{"id": line["id"], "quantity": line["quantity"]}]});
            paid_back += app.engine.refund(&order, request).await.is(201)["amount"].as_i64().unwrap();
        }
        assert_eq!(order["total"], paid_back, "{invoice}");
    };
    stream::iter(&sales).for_each_concurrent(3, sell_and_refund).await;

    let amounts: Vec<i64> =
        app.admin.list("/admin/v1/ledger").await.iter().map(|entry| entry["amount"].as_i64().unwrap()).collect();
    assert!(amounts.len() > 6000 && amounts.iter().sum::<i64>() == 0, "{} entries", amounts.len());
    assert_eq!(app.admin.read_template(&of_shop).await["budget_used"], 0);
    app.verify().await;
}

async fn a_days_sales_are_amended_and_refunded_to_the_cent(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, sales) = (app.shop("retail").await, Vec::from_iter(retail_sales()));
    let percent = |basis_points| json!({"type": "percent_off", "basis_points": basis_points});
    let mut offers = Vec::new();
    for mut terms in [
        json!({"discount": percent(1234), "min_spend": 20_000}),
        json!({"discount": percent(10_000), "sets": {"buy": 5, "get": 1}, "stack_group": "sets"}),
    ] {
        (terms["automatic"], terms["stock"], terms["budget"]) = (json!(true), Value::Null, json!(100_000_000));
        terms["per_customer_limit"] = Value::Null;
        offers.push(shop.template(terms).await);
    }
    let number = |value: &Value| value.as_i64().unwrap();

    // Each customer returns a unit, and then exchanges half of their goods for the first lines of the next invoice.
    let exchange = async |place: usize| {
        let ((invoice, lines), next) = (&sales[place], &sales[(place + 1) % sales.len()].1);
        let sale = json!({"cart": cart(json!(lines)), "automatic": true, "confirm": true});
        let order = app.engine.hold(invoice, invoice, sale).await.is(201);
        let refund =
            app.engine.refund(&order, json!({"refund_id": "1", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);
        let wanted = cart(lines.iter().take(lines.len() / 2).chain(next.iter().take(3)).cloned().collect());
        let amended = app.engine.amend(&order, json!({"amendment_id": "1", "cart": wanted})).await.is(201);
        let paid = number(&order["total"]) - number(&refund["amount"]) + number(&amended["amount_due"]);
        let had = Vec::from_iter(order["applied"].as_array().unwrap().iter().map(|applied| &applied["template_id"]));
        let quote =
            app.engine.quote(invoice, json!({"cart": wanted, "template_ids": had, "automatic": false})).await.is(200);
        assert_eq!(paid, number(&quote["total"]) - number(&amended["allowance"]), "{invoice}");
        if place.is_multiple_of(2) {
            assert_eq!(app.engine.refund(&order, json!({"refund_id": "2"})).await.is(201)["amount"], paid, "{invoice}");
            return 0;
        }
        number(&quote["discount"])
    };
    let discounts: Vec<i64> = stream::iter(0..sales.len()).map(exchange).buffer_unordered(3).collect().await;

    let ledger: i64 = app.admin.list("/admin/v1/ledger").await.iter().map(|entry| number(&entry["amount"])).sum();
    let used = [app.admin.read_template(&offers[0]).await, app.admin.read_template(&offers[1]).await]
        .map(|it| number(&it["budget_used"]));
    assert_eq!([ledger, used[0] + used[1]], [discounts.iter().sum::<i64>(); 2]);
    assert!(used.iter().all(|used| *used > 0));
    app.verify().await;
}

async fn a_forecast_on_a_day_of_invoices_equals_what_the_template_then_costs(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, sales) = (app.shop("retail").await, retail_sales());
    let invoices = read("online-retail-2010-12-01.csv");
    let rows = csv::Reader::from_reader(&*invoices).into_records().map(Result::unwrap);
    let customers: BTreeMap<String, String> = rows.map(|row| (row[0].to_owned(), row[6].to_owned())).collect();
    let customer_of = |invoice| Some(&customers[invoice]).filter(|id| !id.is_empty()).unwrap_or(invoice);
    for (invoice, lines) in &sales {
        app.engine
            .hold(invoice, customer_of(invoice), json!({"cart": cart(json!(lines)), "confirm": true}))
            .await
            .is(201);
    }
    let percent = |basis_points| json!({"type": "percent_off", "basis_points": basis_points});
    let drafts = [
        (json!({"discount": percent(1234), "min_spend": 15_000, "per_customer_limit": 2, "budget": 250_000}), "budget"),
        (json!({"discount": percent(10_000), "sets": {"buy": 11, "get": 1, "max": 5}, "stock": 60}), "stock"),
    ];
    let mut forecasts = Vec::new();
    for (mut terms, limit) in drafts {
        terms["automatic"] = json!(true);
        let forecast = crate::forecasts::forecast(&shop, terms.clone()).await;
        assert_eq!((&forecast["orders_seen"], &forecast["runs_out"]), (&json!(sales.len()), &json!(limit)));
        forecasts.push((terms, forecast));
    }

    for (terms, forecast) in forecasts {
        let (id, mut largest) = (shop.template(terms).await, 0);
        for (invoice, lines) in &sales {
            let order = json!({"cart": cart(json!(lines)), "template_ids": [id], "confirm": true});
            let placed = app.engine.hold(&format!("{invoice} {id}"), customer_of(invoice), order).await;
            assert!([201, 409].contains(&placed.status), "{}", placed.text);
            largest = largest.max(placed.json()["discount"].as_i64().unwrap_or(0));
        }
        let totals = &crate::results::results(&shop, &id, "").await["totals"];
        let [cost, subtotal] = ["cost", "subtotal"].map(|name| forecast[name].as_i64().unwrap());
        let expected = json!([forecast["orders"], cost, subtotal - cost, forecast["largest_discount"]]);
        assert_eq!(json!([totals["orders"], totals["discount"], totals["revenue"], largest]), expected);
    }
    app.verify().await;
}

async fn a_day_of_invoices_uploaded_as_it_is_grants_each_customer_once(tier: Tier) {
    let app = App::start(tier).await;
    let file = read("online-retail-2010-12-01.csv");
    let guests = csv::Reader::from_reader(&*file).records().filter(|row| row.as_ref().unwrap()[6].is_empty()).count();

    let done = app.admin.distribute(app.admin.upload(&app.admin.template(json!({})).await, file)).await;

    let [_, granted, _, rejected] = counts(&done);
    assert_eq!((granted, rejected as usize, app.engine.wallet("17850").await.len()), (98, guests, 1));
    assert_eq!(crate::distributions::report(&app, &done).await.matches(",,invalid_id").count(), guests);
}
