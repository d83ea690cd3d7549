//! Orders, each a hold and then its confirmation, that all use one template.

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{CONNECTIONS, cart, lock_waits};
use crate::installation::Installation;
use crate::load::{self, Post, Sample, Until};
use crate::report::Report;
use crate::rounds::Rounds;
use crate::templates;

/// A count and not a time, since each order needs a coupon made beforehand.
const ORDERS_PER_ROUND: usize = 600;
const CART_LINES: usize = 3;

#[derive(Clone, Copy)]
enum Paying {
    WithOwnCoupons,
    WithOneSharedCode,
}

#[derive(Deserialize)]
struct Hold {
    id: Uuid,
}

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let round = async |paying| place(installation, &prepare(installation, paying).await?).await;
    let [coupons, code] = rounds.in_turn([Paying::WithOwnCoupons, Paying::WithOneSharedCode], round).await?;
    report.rates("hold and confirm", &[("distinct coupons", &coupons), ("one shared code", &code)]);

    // In rounds of their own, since watching takes processor time. The code shows that waits are seen where there are any.
    let watched = async |paying| {
        let holds = prepare(installation, paying).await?;
        lock_waits::during(&installation.sql, place(installation, &holds)).await
    };
    let (coupons, code) = (watched(Paying::WithOwnCoupons).await?, watched(Paying::WithOneSharedCode).await?);
    report.target("distinct coupons, waits for a lock", coupons.to_string(), "none seen", coupons.with_waits == 0);
    report.figure("one shared code, waits for a lock", code.to_string());
    Ok(())
}

/// The body of each order's hold, on a new template with no budget.
async fn prepare(installation: &Installation, paying: Paying) -> anyhow::Result<Vec<String>> {
    let app = &installation.app;
    let template_id = templates::create(&app.admin, json!({})).await?.to_string();
    let code = Uuid::new_v4().simple().to_string();
    app.admin.create_code(&template_id, &code).await.is(201);
    let hold = async |_| {
        let customer_id = Uuid::new_v4().to_string();
        let mut hold: Value = match paying {
            Paying::WithOwnCoupons => json!({"coupon_ids": [app.engine.coupon(&template_id, &customer_id).await]}),
            Paying::WithOneSharedCode => json!({"codes": [code]}),
        };
        (hold["order_id"], hold["customer_id"], hold["cart"]) =
            (json!(Uuid::new_v4()), json!(customer_id), cart::of(CART_LINES));
        hold.to_string()
    };
    let holds = stream::iter(0..ORDERS_PER_ROUND).map(hold).buffer_unordered(CONNECTIONS).collect().await;
    installation.settle().await;
    Ok(holds)
}

async fn place(installation: &Installation, holds: &[String]) -> anyhow::Result<Sample> {
    let api_key = &installation.checkout_key;
    let round = load::run(installation.engine, CONNECTIONS, Until::Steps(holds.len()), async |connection, number| {
        let hold = Post { path: "/v1/redemptions", api_key, idempotency_key: None, body: &holds[number] };
        let Hold { id } = serde_json::from_slice(connection.post(hold, 201).await?)?;
        let path = format!("/v1/redemptions/{id}/confirm");
        connection.post(Post { path: &path, api_key, idempotency_key: None, body: "" }, 200).await.map(drop)
    });
    round.await
}
