//! What a control group costs a quote, and how soon the uplift of a long list is read.

use std::time::{Duration, Instant};

use sea_orm::ConnectionTrait;
use serde_json::{Value, json};

use super::CONNECTIONS;
use super::batch::post;
use super::many_offers::{Calendar, Offers, USUAL_LINES};
use crate::installation::Installation;
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::rounds::Rounds;
use crate::{load, templates};

const CARTS: usize = 500;
const LISTED: usize = 1_000_000;
const PAUSE: Duration = Duration::from_millis(250);

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    // The smallest share, so that both price the same offers.
    let carts = async |id, share| {
        let calendar = Calendar::with_control_groups(installation, id, &installation.app.shop(id).await, share).await;
        let quote = |number| {
            let order = calendar.hold(number, USUAL_LINES, Offers::OneForAll);
            json!({"customer_id": order["customer_id"], "cart": order["cart"], "automatic": true}).to_string()
        };
        Vec::from_iter((0..CARTS).map(quote))
    };
    let (tested, plain) = (carts("tested", Some(1)).await, carts("untest", None).await);
    installation.wait_until_idle().await;
    let round = async |carts: &Vec<String>| {
        let quotes = load::run(installation.engine, CONNECTIONS, rounds.length(), async |connection, number| {
            connection.post(post(installation, "/v1/quotes", &carts[number % CARTS]), 200).await.map(drop)
        });
        quotes.await
    };
    let [with, without] = rounds.alternate([&tested, &plain], round).await?;
    report.rates("cluster, quotes among 200 offers", &[("each with a control group", &with), ("with none", &without)]);
    report.ratio("quotes with a control group on every offer, to with none", with.rate_to(&without), AtLeast(0.97));
    time_uplift(installation, report).await
}

async fn time_uplift(installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let admin = &installation.app.admin;
    let id = templates::create(admin, json!({"claimable": false, "control_basis_points": 1000})).await?;
    // They are written first, so that the job which the file sets off adds them up too.
    let orders = format!(
        "INSERT INTO experiment_orders SELECT 'listed-' || number, '{id}', gen_random_uuid(), number % 10 = 0, 500 + number % 9000, 0 \
         FROM generate_series(1, {LISTED}, 3) AS number"
    );
    installation.sql.execute_unprepared(&orders).await?;
    admin
        .upload(&id.to_string(), String::from_iter((0..LISTED).map(|number| format!("listed-{number}\n"))))
        .await
        .is(202);
    loop {
        let began = Instant::now();
        let uplift: Value = admin.get(&format!("/admin/v1/templates/{id}/uplift")).await.is(200);
        let (took, customers) =
            (began.elapsed(), |side: &str| uplift[side]["customers"].as_u64().unwrap_or(0) as usize);
        if customers("treated") + customers("control") == LISTED {
            let measured = format!("{:.0} ms", took.as_secs_f64() * 1000.0);
            report.target(
                "reading the uplift of a list of 1,000,000",
                measured,
                "< 1 s",
                took < Duration::from_secs(1),
            );
            return Ok(());
        }
        tokio::time::sleep(PAUSE).await;
    }
}
