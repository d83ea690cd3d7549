//! The operator's SMS gateway, which gets each code as a signed webhook.

use std::time::Duration;

use anyhow::{Context, ensure};
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use service_kit::Problem;
use service_kit::settings::DiscoverySettings;
use store::{Clock, Database};

use crate::engine_proxy::{direct_client, web_url};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Gateway {
    client: Client,
    url: Url,
    secret: SecretString,
    clock: Clock,
}

pub struct Failure {
    pub problem: Problem,
    /// Otherwise the text may have gone out all the same.
    pub was_not_sent: bool,
}

/// The operator's own, or else one that is made once and kept in the database.
pub async fn gateway_secret(settings: &DiscoverySettings, db: &Database) -> anyhow::Result<SecretString> {
    let Some(secret) = &settings.sign_in_secret else {
        return Ok(store::discovery::settings::sign_in_secret(db, &webhooks::new_secret()).await?.into());
    };
    ensure!(
        webhooks::is_secret(secret.expose_secret()),
        "discovery.sign_in_secret must be whsec_ and then 24 or more bytes in base64"
    );
    Ok(secret.clone())
}

impl Gateway {
    pub async fn of(settings: &DiscoverySettings, db: &Database) -> anyhow::Result<Option<Self>> {
        let Some(url) = &settings.sign_in_webhook else { return Ok(None) };
        let url = web_url(url.expose_secret()).context("discovery.sign_in_webhook")?;
        Ok(Some(Self {
            clock: db.clock().clone(),
            client: direct_client(TIMEOUT)?,
            url,
            secret: gateway_secret(settings, db).await?,
        }))
    }

    /// It is tried once, since a second try could be a second text. The reply is not read, since it may quote the code.
    pub async fn send(&self, phone: &str, code: &str) -> Result<(), Failure> {
        let (post, body) = (self.client.post(self.url.clone()), json!({"phone": phone, "code": code}).to_string());
        let sent = webhooks::signed(
            post,
            [self.secret.expose_secret()].into_iter(),
            self.clock.new_id(),
            body.into(),
            self.clock.now(),
        )
        .send();
        let sent = sent.await;
        let was_not_sent = sent.as_ref().is_err_and(reqwest::Error::is_connect);
        let cause = match sent {
            Ok(reply) if reply.status().is_success() => return Ok(()),
            Ok(reply) => anyhow::anyhow!("it answered {}", reply.status()),
            Err(error) => error.without_url().into(),
        };
        let problem = Problem::unreachable("The gateway for texts", cause.context("discovery.sign_in_webhook"));
        Err(Failure { problem, was_not_sent })
    }
}
