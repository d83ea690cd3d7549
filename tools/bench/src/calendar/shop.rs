//! A shop with a calendar, and load on whichever server quotes its carts.

use std::net::SocketAddr;

use anyhow::ensure;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use testkit::app::{Client, id_of, template_body};

use super::carts::{self, Line};
use crate::installation::Installation;
use crate::load::{self, Connection, Post, Sample, Until};

const CREATED_AT_ONCE: usize = 4;

pub struct Shop {
    pub id: &'static str,
    /// As the admin service gave them.
    pub templates: Vec<Value>,
}

/// Requests for a quote, which are sent in turn.
pub struct Quotes {
    pub server: SocketAddr,
    pub path: &'static str,
    pub key: String,
    pub bodies: Vec<String>,
}

impl Shop {
    pub async fn open(installation: &Installation, id: &'static str, offers: impl Iterator<Item = Value>) -> Self {
        Self::fill(installation, id, &installation.app.shop(id).await, offers).await
    }

    /// For a shop that exists, whose key `admin` has.
    pub async fn fill(
        installation: &Installation,
        id: &'static str,
        admin: &Client,
        offers: impl Iterator<Item = Value>,
    ) -> Self {
        let templates =
            stream::iter(offers).map(|terms| create(admin, terms)).buffered(CREATED_AT_ONCE).collect().await;
        installation.wait_until_idle().await;
        Self { id, templates }
    }

    pub fn visitors(&self, installation: &Installation, sales: &[Vec<Line>]) -> Quotes {
        let bodies = sales.iter().enumerate().map(|(number, lines)| carts::quote(number, lines, self.id).to_string());
        Quotes {
            server: installation.engine,
            path: "/v1/quotes",
            key: installation.checkout_key.clone(),
            bodies: bodies.collect(),
        }
    }

    /// Each cart has a customer of its own, with a coupon of each of five templates.
    pub async fn known_customers(&self, installation: &Installation, sales: &[Vec<Line>]) -> Quotes {
        let (app, mut bodies, mut wallet) = (&installation.app, Vec::new(), Vec::new());
        for number in 1..=5 {
            let discount = match number % 2 {
                0 => json!({"type": "percent_off", "basis_points": 200 * number}),
                _ => json!({"type": "amount_off", "amount": 100 * number}),
            };
            wallet.push(id_of(
                &create(&app.admin, json!({"shop_id": self.id, "discount": discount, "stock": null})).await,
            ));
        }
        for (number, lines) in sales.iter().enumerate() {
            let (customer, mut body) = (format!("customer-{number}"), carts::quote(number, lines, self.id));
            for template in &wallet {
                app.engine.coupon(template, &customer).await;
            }
            body["customer_id"] = json!(customer);
            bodies.push(body.to_string());
        }
        installation.wait_until_idle().await;
        Quotes { bodies, ..self.visitors(installation, &[]) }
    }
}

async fn create(admin: &Client, terms: Value) -> Value {
    admin.post("/admin/v1/templates", template_body(terms)).await.is(201)
}

impl Quotes {
    pub fn at(&self, server: SocketAddr) -> Self {
        Self { server, path: self.path, key: self.key.clone(), bodies: self.bodies.clone() }
    }

    pub async fn run(&self, connections: usize, until: Until) -> anyhow::Result<Sample> {
        load::run(self.server, connections, until, async |connection, step| self.send(connection, step).await.map(drop))
            .await
    }

    /// How many offers a cart gets, and how much they take off it, on average.
    pub async fn average_offers_and_discount(&self) -> anyhow::Result<(f64, f64)> {
        let (mut connection, mut offers, mut discount) = (Connection::open(self.server).await?, 0, 0);
        for step in 0..self.bodies.len() {
            let price: domain::orders::price::Price = serde_json::from_slice(self.send(&mut connection, step).await?)?;
            (offers, discount) = (offers + price.applied.len(), discount + price.discount);
        }
        ensure!(offers > 0, "no cart got any offer");
        Ok((offers as f64 / self.bodies.len() as f64, discount as f64 / self.bodies.len() as f64))
    }

    async fn send<'c>(&self, connection: &'c mut Connection, step: usize) -> anyhow::Result<&'c [u8]> {
        let body = &self.bodies[step % self.bodies.len()];
        connection.post(Post { path: self.path, api_key: &self.key, idempotency_key: None, body }, 200).await
    }
}
