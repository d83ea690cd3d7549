//! The `Idempotency-Key` header, and the reply that is kept for it.

use std::future::{Ready, ready};

use actix_web::body::BoxBody;
use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::http::header::ContentType;
use actix_web::{FromRequest, HttpRequest, HttpResponse, Responder};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::Problem;

pub const HEADER: &str = "Idempotency-Key";
pub const MAX_KEY_BYTES: usize = 255;

/// The header, if it was sent, and the path that it was sent to.
#[derive(Default)]
pub struct IdempotencyKey(Option<(Vec<u8>, String)>);

/// What makes a request a repeat of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Idempotency {
    pub key_hash: [u8; 32],
    pub request_hash: [u8; 32],
}

impl IdempotencyKey {
    /// A key that arrived some other way than in the header.
    pub fn new(key: Vec<u8>, path: &str) -> Self {
        Self(Some((key, path.to_owned())))
    }

    /// `scope` says whose key it is. `request` is the parsed request, so spacing and field order do not matter.
    pub fn identify(&self, scope: &impl Serialize, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        let Some((key, path)) = &self.0 else { return Ok(None) };
        Ok(Some(Idempotency { key_hash: digest(scope, key)?, request_hash: digest(request, path.as_bytes())? }))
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

/// A successful reply as bytes, so that a repeat gets exactly the same, even from a later version.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub body: String,
    /// What a repeat gets instead, when the body holds a secret that must not be stored.
    pub body_for_repeats: Option<String>,
}

impl Reply {
    pub fn new(status: StatusCode, body: &impl Serialize) -> serde_json::Result<Self> {
        Ok(Self { status, body: serde_json::to_string(body)?, body_for_repeats: None })
    }

    pub fn ok(body: &impl Serialize) -> serde_json::Result<Self> {
        Self::new(StatusCode::OK, body)
    }

    pub fn created(body: &impl Serialize) -> serde_json::Result<Self> {
        Self::new(StatusCode::CREATED, body)
    }

    pub fn accepted(body: &impl Serialize) -> serde_json::Result<Self> {
        Self::new(StatusCode::ACCEPTED, body)
    }
}

impl Responder for Reply {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        HttpResponse::build(self.status).insert_header(ContentType::json()).body(self.body)
    }
}
