//! Secrets and signatures, as Standard Webhooks defines them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const SECRET_PREFIX: &str = "whsec_";

pub fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

/// The header `webhook-signature`, with a signature by each secret.
pub(crate) fn signatures<'s>(secrets: impl Iterator<Item = &'s str>, id: &str, timestamp: i64, body: &[u8]) -> String {
    let sign = |secret: &str| {
        let key = BASE64_STANDARD.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()?;
        let mac =
            Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(format!("{id}.{timestamp}.")).chain_update(body);
        Some(format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes())))
    };
    secrets.filter_map(sign).collect::<Vec<_>>().join(" ")
}
