//! Customers who each claim once.

use std::net::SocketAddr;

use anyhow::ensure;
use serde_json::json;
use uuid::Uuid;

use crate::installation::Installation;
use crate::load::{self, Connection, Post, Sample, Until};
use crate::templates;

pub const CONNECTIONS: usize = 256;

#[derive(Clone, Copy)]
pub struct Claimants<'a> {
    pub server: SocketAddr,
    pub api_key: &'a str,
    pub connections: usize,
    pub sends_idempotency_keys: bool,
}

impl<'a> Claimants<'a> {
    pub fn at(installation: &'a Installation) -> Self {
        let (server, api_key) = (installation.engine, &installation.checkout_key);
        Self { server, api_key, connections: CONNECTIONS, sends_idempotency_keys: true }
    }

    /// Every reply must have the status.
    pub async fn claim(self, template_id: Uuid, until: Until, status: u16) -> anyhow::Result<Sample> {
        let body = Self::body(template_id);
        load::run(self.server, self.connections, until, async |connection, _| {
            self.send(connection, &body, status).await
        })
        .await
    }

    pub fn body(template_id: Uuid) -> String {
        json!({"template_id": template_id}).to_string()
    }

    pub async fn send(self, connection: &mut Connection, body: &str, status: u16) -> anyhow::Result<()> {
        // Random, so that the index by customer is written all over, as it is by real customers.
        let path = format!("/v1/customers/{:016x}/coupons", rand::random::<u64>());
        let idempotency_key = self.sends_idempotency_keys.then(Uuid::new_v4);
        connection.post(Post { path: &path, api_key: self.api_key, idempotency_key, body }, status).await.map(drop)
    }

    /// Claims a new template, and checks that it counted exactly the coupons that were won.
    pub async fn win(self, installation: &Installation, until: Until) -> anyhow::Result<Sample> {
        let template_id = templates::create(&installation.app.admin, json!({})).await?;
        let sample = self.claim(template_id, until, 201).await?;
        let issued = &installation.app.admin.read_template(&template_id.to_string()).await["issued"];
        ensure!(*issued == sample.steps, "{} claims won, but {issued} coupons were issued", sample.steps);
        installation.wait_until_idle().await;
        Ok(sample)
    }
}
