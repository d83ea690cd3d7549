//! What texts a code: Twilio, or the operator's own gateway, which gets it as a signed webhook.

use std::time::Duration;

use actix_web::ResponseError;
use anyhow::{Context, ensure};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use service_kit::Problem;
use service_kit::settings::DiscoverySettings;
use store::{Clock, Database};

use super::twilio::{Refusal, Twilio};
use crate::engine_proxy::{direct_client, web_url};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Gateway {
    client: Client,
    provider: Provider,
}

enum Provider {
    Webhook { url: Url, secret: SecretString, clock: Clock },
    Twilio(Twilio),
}

pub struct Failure {
    pub problem: Problem,
    /// Otherwise the text may have gone out all the same.
    pub was_not_sent: bool,
}

impl Failure {
    /// A mistyped number is no reason to wake the operator.
    pub fn outcome(&self) -> &'static str {
        if self.problem.status_code().is_client_error() { "bad_number" } else { "failed" }
    }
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
        let provider = match (&settings.sign_in_webhook, Twilio::of(settings)?) {
            (None, None) => return Ok(None),
            (None, Some(twilio)) => Provider::Twilio(twilio),
            (Some(url), None) => Provider::Webhook {
                url: web_url(url.expose_secret()).context("discovery.sign_in_webhook")?,
                secret: gateway_secret(settings, db).await?,
                clock: db.clock().clone(),
            },
            (Some(_), Some(_)) => anyhow::bail!("set either discovery.sign_in_webhook or discovery.twilio_account_sid"),
        };
        Ok(Some(Self { client: direct_client(TIMEOUT)?, provider }))
    }

    /// It is tried once, since a second try could be a second text. No reply is logged, since it may quote the code.
    pub async fn send(&self, phone: &str, code: &str) -> Result<(), Failure> {
        let (setting, request) = match &self.provider {
            Provider::Twilio(twilio) => ("Twilio", twilio.request(&self.client, phone, code)),
            Provider::Webhook { url, secret, clock } => {
                let (post, body) = (self.client.post(url.clone()), json!({"phone": phone, "code": code}).to_string());
                let (post, secrets) = (post.header(CONTENT_TYPE, "application/json"), [secret.expose_secret()]);
                let signed = webhooks::signed(post, secrets.into_iter(), clock.new_id(), body.into(), clock.now());
                ("discovery.sign_in_webhook", signed)
            }
        };
        let (cause, was_not_sent) = match request.send().await {
            Ok(reply) if reply.status().is_success() => return Ok(()),
            Ok(reply) if matches!(self.provider, Provider::Twilio(_)) => match Twilio::read_refusal(reply).await {
                Refusal::OfNumber => {
                    return Err(Failure {
                        problem: Problem::invalid("phone", "cannot be sent a text"),
                        was_not_sent: false,
                    });
                }
                Refusal::Other { cause, was_not_sent } => (cause, was_not_sent),
            },
            Ok(reply) => (anyhow::anyhow!("it answered {}", reply.status()), false),
            Err(error) if error.is_connect() => (error.without_url().into(), true),
            Err(error) => (error.without_url().into(), false),
        };
        Err(Failure { problem: Problem::unreachable("The gateway for texts", cause.context(setting)), was_not_sent })
    }
}
