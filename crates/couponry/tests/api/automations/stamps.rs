use std::collections::BTreeMap;

use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::on_both_tiers;

use super::{automate, progress, rewards, sell, settle};
use crate::customers::merge;

on_both_tiers!(returns_take_their_stamps_back_and_a_spent_reward_never_comes_again, a_merge_joins_two_cards);

fn coffees(quantity: i64) -> Value {
    json!([{"unit_price": 300, "quantity": quantity, "tags": ["coffee"]}, {"unit_price": 250, "quantity": 9}])
}

async fn card(app: &App) -> String {
    let trigger = json!({"type": "stamps", "count": "units", "every": 10, "line_tags": {"any": ["coffee"]}});
    automate(&app.admin, json!({"trigger": trigger}), json!({})).await.0
}

async fn returns_take_their_stamps_back_and_a_spent_reward_never_comes_again(tier: Tier) {
    let app = App::start(tier).await;
    let id = card(&app).await;
    sell(&app, "ann", coffees(7)).await;
    assert_eq!(progress(&app, "ann").await["stamps"]["words"], "7 of 10 items");
    let large = sell(&app, "ann", coffees(14)).await;
    assert_eq!(rewards(&app, &id).await, ["ann granted"; 2]);
    app.engine.buy("spent", "ann", json!({"coupon_ids": [app.engine.wallet("ann").await[0]["id"]]})).await;
    let give_back = |id: &str, quantity: i64| {
        app.engine.refund(&large, json!({"refund_id": id, "lines": [{"id": "0", "quantity": quantity}]}))
    };
    let wallet = async || {
        settle(&app).await;
        let mut statuses = Vec::from_iter(
            app.engine.wallet("ann").await.iter().map(|coupon| coupon["status"].as_str().unwrap().to_owned()),
        );
        statuses.sort();
        statuses
    };

    give_back("some", 2).await.is(201);
    assert_eq!(wallet().await, ["redeemed", "revoked"]);
    give_back("the rest", 12).await.is(201);
    assert_eq!(rewards(&app, &id).await, ["ann cancelled"; 2]);
    assert_eq!(progress(&app, "ann").await["stamps"]["missing"], 13);

    sell(&app, "ann", coffees(3)).await;
    assert_eq!(wallet().await, ["redeemed", "revoked"]);
    sell(&app, "ann", coffees(10)).await;
    assert_eq!(wallet().await, ["available", "redeemed", "revoked"]);
    app.verify().await;
}

async fn a_merge_joins_two_cards(tier: Tier) {
    let app = App::start(tier).await;
    let id = card(&app).await;
    let as_guest = sell(&app, "guest", coffees(16)).await;
    sell(&app, "ann", coffees(6)).await;
    settle(&app).await;

    merge(&app, "guest", "ann").await.is(200);

    assert_eq!(rewards(&app, &id).await, ["ann granted", "guest granted"]);
    assert_eq!(progress(&app, "guest").await["stamps"]["collected"], 2);
    app.engine.refund(&as_guest, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "guest cancelled"]);
    assert!(app.engine.wallet("ann").await.iter().all(|coupon| coupon["status"] == "revoked"));
    app.verify().await;
}

#[tokio::test]
#[ignore = "needs the public data sets: run scripts/test"]
async fn real_data_with_its_returns_fills_the_cards_that_a_plain_count_does() {
    const EVERY: i64 = 100;
    let app = App::start(Tier::Embedded).await;
    let (id, _) =
        automate(&app.admin, json!({"trigger": {"type": "stamps", "count": "units", "every": EVERY}}), json!({})).await;
    let (mut invoices, mut units) =
        (BTreeMap::<(bool, String, String), Vec<Value>>::new(), BTreeMap::<String, i64>::new());
    for row in csv::Reader::from_reader(&*crate::real_data::read("online-retail-2010-12-01.csv"))
        .into_records()
        .map(Result::unwrap)
    {
        let (quantity, pence) =
            (row[3].parse::<i64>().unwrap(), (row[5].parse::<f64>().unwrap() * 100.0).round() as i64);
        if !row[6].is_empty() && pence > 0 {
            let line = json!({"sku": &row[1], "unit_price": pence, "quantity": quantity.abs()});
            invoices.entry((quantity < 0, row[0].to_owned(), row[6].to_owned())).or_default().push(line);
        }
    }
    let mut returns = 0;
    for ((is_return, invoice, customer), lines) in invoices {
        // The day's returns are of earlier days' sales, which are therefore made here first.
        let order =
            app.engine.hold(&invoice, &customer, json!({"cart": cart(json!(lines)), "confirm": true})).await.is(201);
        let bought = lines.iter().map(|line| line["quantity"].as_i64().unwrap()).sum::<i64>();
        *units.entry(customer).or_default() += if is_return { 0 } else { bought };
        if is_return {
            settle(&app).await;
            app.engine.refund(&order, json!({"refund_id": invoice})).await.is(201);
            returns += 1;
        }
    }

    let mut granted = rewards(&app, &id).await;
    granted.retain(|reward| !reward.ends_with("cancelled"));
    let due = units.iter().flat_map(|(customer, units)| vec![format!("{customer} granted"); (units / EVERY) as usize]);
    assert_eq!(granted, Vec::from_iter(due));
    assert!(returns >= 4 && granted.len() > 150, "{returns} returns, {} rewards", granted.len());
    for (customer, units) in units {
        let progress = app.engine.get(&format!("/v1/customers/{customer}/progress")).await.is(200);
        assert_eq!(progress["data"][0]["stamps"]["collected"], units % EVERY, "{customer}");
    }
    app.verify().await;
}
