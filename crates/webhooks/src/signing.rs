//! Secrets and signatures, as Standard Webhooks defines them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Utc};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use sha2::Sha256;
use uuid::Uuid;

const SECRET_PREFIX: &str = "whsec_";
const SHORTEST_KEY_BYTES: usize = 24;

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

pub fn is_secret(text: &str) -> bool {
    key_of(text).is_some_and(|key| key.len() >= SHORTEST_KEY_BYTES)
}

fn key_of(secret: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()
}

/// Gives a request its body, and the headers that prove where that comes from.
pub fn signed<'s>(
    request: RequestBuilder,
    secrets: impl Iterator<Item = &'s str>,
    id: Uuid,
    body: Vec<u8>,
    now: DateTime<Utc>,
) -> RequestBuilder {
    let (id, timestamp) = (id.to_string(), now.timestamp());
    request
        .header("webhook-signature", signatures(secrets, &id, timestamp, &body))
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .body(body)
}

fn signatures<'s>(secrets: impl Iterator<Item = &'s str>, id: &str, timestamp: i64, body: &[u8]) -> String {
    let sign = |secret: &str| {
        let key = key_of(secret)?;
        let mac =
            Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(format!("{id}.{timestamp}.")).chain_update(body);
        Some(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
    };
    secrets.filter_map(sign).collect::<Vec<_>>().join(" ")
}
