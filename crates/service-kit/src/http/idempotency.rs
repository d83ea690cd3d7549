//! The `Idempotency-Key` header.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use serde::Serialize;
use sha2::{Digest, Sha256};
use store::platform::idempotency::Idempotency;

use crate::Problem;

pub const HEADER: &str = "Idempotency-Key";
pub const MAX_KEY_BYTES: usize = 255;

/// The header, if it was sent, and the path that it was sent to.
#[derive(Default)]
pub struct IdempotencyKey(Option<(Vec<u8>, String)>);

impl IdempotencyKey {
    /// A key that arrived some other way than in the header.
    pub fn new(key: Vec<u8>, path: &str) -> Self {
        Self(Some((key, path.to_owned())))
    }

    /// `scope` says whose key it is. `request` is the parsed request, so spacing and field order do not matter.
    ///
    /// A retry may span an upgrade, so a field that a request's type gains must not be serialised when it is left out.
    /// `#[skip_serializing_none]` on the type sees to that, and `#[serialize_always]` marks the fields that 0.1.0 hashed.
    pub fn identify(&self, scope: &impl Serialize, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        let Some((key, path)) = &self.0 else { return Ok(None) };
        Ok(Some(Idempotency { key_hash: digest(scope, key)?, request_hash: digest(request, path.as_bytes())? }))
    }

    /// What all the tries of one request share, whether or not they have the header. Another key makes another request.
    pub fn identify_tries(&self, request: &impl Serialize) -> Result<Idempotency, Problem> {
        let hash = digest(&("tries", request), self.0.as_ref().map_or(&[], |(key, _)| key))?;
        Ok(Idempotency { key_hash: hash, request_hash: hash })
    }
}

/// JSON never holds a NUL, so no two pairs give the same bytes.
fn digest(value: &impl Serialize, rest: &[u8]) -> Result<[u8; 32], Problem> {
    let json = serde_json::to_vec(value).map_err(Problem::internal)?;
    Ok(Sha256::new().chain_update(json).chain_update([0]).chain_update(rest).finalize().into())
}

impl FromRequest for IdempotencyKey {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(match request.headers().get(HEADER) {
            None => Ok(Self(None)),
            Some(key) if (1..=MAX_KEY_BYTES).contains(&key.len()) => {
                Ok(Self(Some((key.as_bytes().to_vec(), request.match_info().as_str().to_owned()))))
            }
            Some(_) => Err(Problem::invalid(HEADER, format_args!("must have 1 to {MAX_KEY_BYTES} bytes"))),
        })
    }
}
