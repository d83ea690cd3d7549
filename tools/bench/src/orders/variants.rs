//! Orders that use a further feature, each against the plainer way to the same end.

use anyhow::ensure;
use serde_json::{Value, json};
use uuid::Uuid;

use super::CONNECTIONS;
use super::batch::{Batch, post};
use super::many_offers::{Calendar, Offers, USUAL_LINES};
use crate::installation::Installation;
use crate::load::{self, Sample, Until};
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::rounds::Rounds;
use crate::{cart, templates};

const ORDERS_PER_ROUND: usize = 3000;

pub async fn measure(
    rounds: Rounds,
    installation: &Installation,
    tier: &str,
    report: &mut Report,
) -> anyhow::Result<()> {
    let [by_identity, plain] = rounds.alternate([true, false], async |it| limited(installation, it).await).await?;
    report.rates(
        &format!("{tier}, one shared code"),
        &[("a period and two identities", &by_identity), ("a plain limit", &plain)],
    );
    report.ratio(
        &format!("{tier}, a period and two identities, to a plain limit"),
        by_identity.rate_to(&plain),
        AtLeast(0.7),
    );

    let calendar = Calendar::open(installation, "tills", &installation.app.shop("tills").await).await;
    let [one, two] = rounds.alternate([true, false], async |it| sell(installation, &calendar, it).await).await?;
    report.rates(&format!("{tier}, sales among 200 offers"), &[("one call", &one), ("a quote and a hold", &two)]);
    report.ratio(&format!("{tier}, a sale in one call, to a quote and a hold"), one.rate_to(&two), AtLeast(1.0));

    let [amended, refunded] =
        rounds.alternate([true, false], async |it| change(installation, &calendar, it).await).await?;
    report.rates(&format!("{tier}, one unit changed"), &[("amendments", &amended), ("refunds", &refunded)]);
    report.ratio(&format!("{tier}, amendments, to refunds"), amended.rate_to(&refunded), AtLeast(0.5));
    Ok(())
}

async fn settle(installation: &Installation) {
    installation.wait_until_idle().await;
    installation.wait_for_results().await;
}

async fn limited(installation: &Installation, by_identity: bool) -> anyhow::Result<Sample> {
    let (admin, code) = (&installation.app.admin, Uuid::new_v4().simple().to_string());
    let template_id =
        templates::create(admin, json!({"limit_period": by_identity.then(|| json!({"days": 90}))})).await?;
    admin.create_code(&template_id.to_string(), &code).await.is(201);
    let hold = |_| {
        let identities = by_identity.then(|| [Uuid::new_v4(), Uuid::new_v4()]);
        json!({"order_id": Uuid::new_v4(), "customer_id": Uuid::new_v4(), "codes": [code], "identities": identities, "cart": cart::of(3)})
    };
    settle(installation).await;
    Batch::of(installation, (0..ORDERS_PER_ROUND).map(hold)).buy_all(CONNECTIONS).await
}

fn order(calendar: &Calendar, number: usize) -> Value {
    let mut order = calendar.hold(number, USUAL_LINES, Offers::OneForEachLine);
    (order["template_ids"], order["automatic"]) = (Value::Null, json!(true));
    order
}

async fn sell(installation: &Installation, calendar: &Calendar, in_one_call: bool) -> anyhow::Result<Sample> {
    let orders = Vec::from_iter((0..ORDERS_PER_ROUND).map(|number| order(calendar, number)));
    settle(installation).await;
    let round = load::run(installation.engine, CONNECTIONS, Until::Steps(orders.len()), async |connection, number| {
        let mut order = orders[number].clone();
        if !in_one_call {
            let quote = connection.post(post(installation, "/v1/quotes", &order.to_string()), 200).await?;
            let applied = serde_json::from_slice::<Quote>(quote)?.applied;
            order["template_ids"] = applied.iter().map(|applied| json!(applied.template_id)).collect();
        }
        (order["automatic"], order["confirm"]) = (json!(in_one_call), json!(true));
        let sale = connection.post(post(installation, "/v1/redemptions", &order.to_string()), 201).await?;
        ensure!(!serde_json::from_slice::<Quote>(sale)?.applied.is_empty(), "a sale had no discount");
        Ok(())
    });
    round.await
}

#[derive(serde::Deserialize)]
struct Quote {
    applied: Vec<Applied>,
}

#[derive(serde::Deserialize)]
struct Applied {
    template_id: Uuid,
}

/// An amendment swaps the first line's product, and a refund takes one of its units back.
async fn change(installation: &Installation, calendar: &Calendar, amends: bool) -> anyhow::Result<Sample> {
    let orders = Vec::from_iter((0..ORDERS_PER_ROUND).map(|number| order(calendar, number)));
    let (batch, requests) = (Batch::of(installation, orders.clone()), std::cell::RefCell::new(Vec::new()));
    let sales = load::run(installation.engine, CONNECTIONS, Until::Steps(orders.len()), async |connection, number| {
        let (id, mut cart) = (batch.hold(connection, number).await?, orders[number]["cart"].clone());
        (cart["lines"][0]["id"], cart["lines"][0]["sku"]) = (json!("new"), json!("ANOTHER-SIZE"));
        let (path, body) = match amends {
            true => ("amendments", json!({"amendment_id": "1", "cart": cart})),
            false => ("refunds", json!({"refund_id": "1", "lines": [{"id": "0", "quantity": 1}]})),
        };
        requests.borrow_mut().push((format!("/v1/redemptions/{id}/{path}"), body.to_string()));
        batch.confirm(connection, id).await
    });
    sales.await?;
    settle(installation).await;
    let requests = requests.into_inner();
    let round =
        load::run(installation.engine, CONNECTIONS, Until::Steps(requests.len()), async |connection, number| {
            connection.post(post(installation, &requests[number].0, &requests[number].1), 201).await.map(drop)
        });
    round.await
}
