//! Orders made ready beforehand, so that only their holds and confirmations are timed.

use std::fmt;

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::CONNECTIONS;
use crate::installation::Installation;
use crate::load::{self, Connection, Post, Sample, Until};
use crate::{cart, templates};

const CART_LINES: usize = 3;
/// More than any batch can spend.
const BUDGET: u64 = 1_000_000_000;

/// How the orders of a batch get their discount. All of them use one template.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Each customer has a coupon
    Coupons,
    /// Every customer types the same code
    Code,
    /// Each customer has a coupon, and the template has a budget
    Budget,
    /// Every order gets the same automatic sale
    Automatic,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Coupons => "distinct coupons",
            Self::Code => "one shared code",
            Self::Budget => "one template with a budget",
            Self::Automatic => "one automatic sale",
        })
    }
}

pub struct Batch<'a> {
    installation: &'a Installation,
    /// The body of each order's hold.
    holds: Vec<String>,
}

#[derive(Deserialize)]
struct Resource {
    id: Uuid,
}

#[derive(Deserialize)]
struct Redemption {
    id: Uuid,
    discount: i64,
}

impl<'a> Batch<'a> {
    /// Each order has a customer of its own, and the template is new.
    pub async fn prepare(installation: &'a Installation, kind: Kind, orders: usize) -> anyhow::Result<Self> {
        let admin = &installation.app.admin;
        let terms = match kind {
            Kind::Automatic => json!({"automatic": true, "per_customer_limit": null}),
            _ => json!({"budget": (kind == Kind::Budget).then_some(BUDGET)}),
        };
        let template_id = templates::create(admin, terms).await?;
        let mut holds = if kind == Kind::Automatic {
            (0..orders).map(|_| json!({"customer_id": Uuid::new_v4(), "template_ids": [template_id]})).collect()
        } else if kind == Kind::Code {
            let code = Uuid::new_v4().simple().to_string();
            admin.create_code(&template_id.to_string(), &code).await.is(201);
            (0..orders).map(|_| json!({"customer_id": Uuid::new_v4(), "codes": [code]})).collect()
        } else {
            holds_on_new_coupons(installation, template_id, orders).await?
        };
        for hold in &mut holds {
            (hold["order_id"], hold["cart"]) = (json!(Uuid::new_v4()), cart::of(CART_LINES));
        }
        installation.wait_until_idle().await;
        Ok(Self::of(installation, holds))
    }

    pub fn of(installation: &'a Installation, holds: impl IntoIterator<Item = Value>) -> Self {
        Self { installation, holds: holds.into_iter().map(|hold| hold.to_string()).collect() }
    }

    /// Holds and confirms every order.
    pub async fn buy_all(&self, connections: usize) -> anyhow::Result<Sample> {
        let until = Until::Steps(self.holds.len());
        let round = load::run(self.installation.engine, connections, until, async |connection, number| {
            let id = self.hold(connection, number).await?;
            self.confirm(connection, id).await
        });
        round.await
    }

    pub async fn hold(&self, connection: &mut Connection, number: usize) -> anyhow::Result<Uuid> {
        let reply = connection.post(post(self.installation, "/v1/redemptions", &self.holds[number]), 201).await?;
        let Redemption { id, discount } = serde_json::from_slice(reply)?;
        ensure!(discount > 0, "an order was held with no discount");
        Ok(id)
    }

    pub async fn confirm(&self, connection: &mut Connection, id: Uuid) -> anyhow::Result<()> {
        connection.post(post(self.installation, &format!("/v1/redemptions/{id}/confirm"), ""), 200).await.map(drop)
    }
}

async fn holds_on_new_coupons(
    installation: &Installation,
    template_id: Uuid,
    count: usize,
) -> anyhow::Result<Vec<Value>> {
    let (claim, holds) = (json!({"template_id": template_id}).to_string(), std::cell::RefCell::new(Vec::new()));
    let claims = load::run(installation.engine, CONNECTIONS, Until::Steps(count), async |connection, _| {
        let customer_id = Uuid::new_v4();
        let path = format!("/v1/customers/{customer_id}/coupons");
        let Resource { id } = serde_json::from_slice(connection.post(post(installation, &path, &claim), 201).await?)?;
        holds.borrow_mut().push(json!({"customer_id": customer_id, "coupon_ids": [id]}));
        Ok(())
    });
    claims.await?;
    Ok(holds.into_inner())
}

pub fn post<'a>(installation: &'a Installation, path: &'a str, body: &'a str) -> Post<'a> {
    Post { path, api_key: &installation.checkout_key, idempotency_key: None, body }
}
