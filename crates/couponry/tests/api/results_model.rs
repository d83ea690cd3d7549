//! Random orders and refunds over several days, whose results must equal a plain count of the API's own replies.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use domain::time_zone::TimeZone;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use testkit::app::{App, Client, Tier, cart};
use testkit::on_both_tiers;

use crate::results::{date_entries, results};

on_both_tiers!(results_equal_a_count_of_the_orders_for_any_zone_period_and_breakdown);

const ZONES: [&str; 4] = ["UTC", "Asia/Kathmandu", "Pacific/Kiritimati", "America/St_Johns"];

/// One line of a confirmation or of a refund, as one template's results see it.
struct Fact {
    time: DateTime<Utc>,
    order: Value,
    code: Value,
    shop: Value,
    money: i64,
    discount: i64,
    is_refund: bool,
}

fn facts(template: &str, order: &Value, refund: Option<&Value>) -> Vec<Fact> {
    let is_own = |it: &&Value| it["template_id"] == template;
    let Some(applied) = order["applied"].as_array().unwrap().iter().find(is_own) else { return Vec::new() };
    let fact = |line: &Value| {
        let bought = &order["cart"]["lines"][line["id"].as_str().unwrap().parse::<usize>().unwrap()];
        let [price, units, off] = [&bought["unit_price"], &bought["quantity"], &line["discount"]].map(Value::as_i64);
        let shares = line["allocations"].as_array().unwrap().iter().filter(is_own);
        Fact {
            time: refund.map_or(&order["confirmed_at"], |it| &it["created_at"]).as_str().unwrap().parse().unwrap(),
            order: order.clone(),
            code: applied["code"].clone(),
            shop: bought["shop_id"].clone(),
            money: line["amount"].as_i64().unwrap_or_else(|| price.unwrap() * units.unwrap() - off.unwrap()),
            discount: shares.map(|share| share["amount"].as_i64().unwrap()).sum(),
            is_refund: refund.is_some(),
        }
    };
    refund.unwrap_or(order)["lines"].as_array().unwrap().iter().map(fact).collect()
}

fn counted(facts: &[&Fact]) -> [i64; 6] {
    let of_kind = |is_refund| facts.iter().filter(move |fact| fact.is_refund == is_refund);
    let distinct = |field| BTreeSet::from_iter(of_kind(false).map(|fact| fact.order[field].to_string())).len() as i64;
    let [paid, refunded] = [false, true].map(|kind| of_kind(kind).map(|fact| fact.money).sum());
    let [given, reversed] = [false, true].map(|kind| of_kind(kind).map(|fact| fact.discount).sum::<i64>());
    [distinct("id"), distinct("customer_id"), paid, given - reversed, reversed, refunded]
}

fn reported(row: &Value) -> [i64; 6] {
    ["orders", "customers", "revenue", "discount", "discount_reversed", "refunded"]
        .map(|name| row[name].as_i64().unwrap())
}

async fn compare(reader: &Client, template: &str, facts: &[&Fact], breakdowns: &[&str], random: &mut StdRng) {
    for round in 0..24 {
        let (zone, by): (TimeZone, _) = (ZONES[round % 4].parse().unwrap(), *breakdowns.choose(random).unwrap());
        let date_of = |fact: &Fact| zone.local(fact.time).date_naive();
        let mut ends: [NaiveDate; 2] = [0; 2].map(|_| date_of(facts.choose(random).unwrap()));
        ends.sort();
        let [from, to] = ends.map(|date| random.random_bool(0.75).then_some(date));
        let bounds =
            [("from", from), ("to", to)].map(|(name, date)| date.map(|it| format!("&{name}={it}")).unwrap_or_default());
        let query = format!("time_zone={zone}&by={by}{}", bounds.concat());

        let found = results(reader, template, &query).await;

        let is_within =
            |fact: &&Fact| from.is_none_or(|it| date_of(fact) >= it) && to.is_none_or(|it| date_of(fact) <= it);
        let within: Vec<&Fact> = facts.iter().copied().filter(is_within).collect();
        assert_eq!(reported(&found["totals"]), counted(&within), "{query}");
        let (field, key_of): (_, &dyn Fn(&Fact) -> Value) = match by {
            "day" => ("date", &|fact| json!(date_of(fact))),
            "code" => ("code", &|fact| fact.code.clone()),
            _ => ("shop_id", &|fact| fact.shop.clone()),
        };
        let mut groups = BTreeMap::<String, Vec<&Fact>>::new();
        within.iter().for_each(|fact| groups.entry(key_of(fact).to_string()).or_default().push(fact));
        let expected = BTreeMap::from_iter(groups.into_iter().map(|(key, facts)| (key, counted(&facts))));
        let rows = found["data"].as_array().unwrap().iter().map(|row| (row[field].to_string(), reported(row)));
        assert_eq!(BTreeMap::from_iter(rows), expected, "{query}");
    }
}

async fn results_equal_a_count_of_the_orders_for_any_zone_period_and_breakdown(tier: Tier) {
    let (app, mut random) = (App::start(tier).await, StdRng::seed_from_u64(19));
    let (a, b) = (app.shop("a").await, app.shop("b").await);
    let terms = json!({"discount": {"type": "percent_off", "basis_points": 1234}, "skus": ["on"], "stock": null, "per_customer_limit": null});
    let templates = [a.template(terms.clone()).await, app.admin.template(terms).await];
    for (template, code) in [(0, "SHOP1"), (0, "SHOP2"), (1, "ALL1"), (1, "ALL2")] {
        app.admin.create_code(&templates[template], code).await.is(201);
    }
    let (sql, mut time) = (app.backing.sql().await, Utc::now());
    let (mut orders, mut all) = (Vec::<Value>::new(), [Vec::new(), Vec::new()]);
    for number in 0..110 {
        time += TimeDelta::minutes(*[0, 5, 20, 70, 230].choose(&mut random).unwrap());
        date_entries(&sql, time).await;
        let (order, refund) = if number % 4 == 3 {
            let order = orders.swap_remove(random.random_range(0..orders.len()));
            let line = random.random_range(0..order["lines"].as_array().unwrap().len()).to_string();
            let refund = json!({"refund_id": "1", "lines": [{"id": line, "quantity": 1}]});
            let refund = app.engine.refund(&order, refund).await.is(201);
            (order, Some(refund))
        } else {
            let more = [(json!("a"), "off"), (json!("b"), "on"), (json!(null), "off")];
            let lines = [(json!("a"), "on")].into_iter().chain(more.into_iter().take(random.random_range(0..4)));
            let line = |(shop, sku)| json!({"shop_id": shop, "sku": sku, "unit_price": random.random_range(500..9000), "quantity": 2});
            let cart = cart(lines.map(line).collect());
            let codes =
                *[&["SHOP1"][..], &["SHOP2", "ALL1"], &["ALL1"], &["SHOP1", "ALL2"]].choose(&mut random).unwrap();
            let customer = format!("c{}", random.random_range(0..14));
            let request = json!({"cart": cart, "codes": codes, "confirm": true});
            orders.push(app.engine.hold(&number.to_string(), &customer, request).await.is(201));
            (orders[orders.len() - 1].clone(), None)
        };
        all.iter_mut().zip(&templates).for_each(|(all, id)| all.extend(facts(id, &order, refund.as_ref())));
        // So that some batches add to a slot that is stored already.
        if number % 9 == 0 {
            results(&app.admin, &templates[0], "").await;
        }
    }

    let [of_shop, of_platform] = &all;
    let on_lines_of = |facts, shop| Vec::from_iter(<[Fact]>::iter(facts).filter(|fact| fact.shop == json!(shop)));
    compare(&a, &templates[0], &on_lines_of(of_shop, "a"), &["day", "code", "shop"], &mut random).await;
    compare(&app.admin, &templates[1], &Vec::from_iter(of_platform), &["day", "code", "shop"], &mut random).await;
    compare(&b, &templates[1], &on_lines_of(of_platform, "b"), &["day", "shop"], &mut random).await;
    for id in &templates {
        let entries = app.admin.list(&format!("/admin/v1/ledger?template_id={id}")).await;
        let in_ledger: i64 = entries.iter().map(|entry| entry["amount"].as_i64().unwrap()).sum();
        let (totals, stats) = (
            &results(&app.admin, id, "").await["totals"],
            app.admin.get(&format!("/admin/v1/templates/{id}/stats")).await.is(200),
        );
        assert_eq!(
            [&totals["discount"], &stats["discount_spent"], &stats["redeemed"]],
            [&json!(in_ledger), &json!(in_ledger), &totals["orders"]]
        );
    }
    app.verify().await;
}
