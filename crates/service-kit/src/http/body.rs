//! Request bodies, bounded in size and in time.

use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::{StatusCode, header};
use actix_web::web::{Bytes, BytesMut};
use actix_web::{FromRequest, HttpRequest};
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::Problem;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

/// For a body that is read whole.
pub const BODY_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest silence in the middle of a body.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// A body that arrives piece by piece.
pub struct BodyReader {
    payload: Payload,
    max_bytes: u64,
    bytes_read: u64,
    deadline: Instant,
}

impl BodyReader {
    pub fn new(request: &HttpRequest, payload: Payload, max_bytes: u64, timeout: Duration) -> Result<Self, Problem> {
        let reader = Self { payload, max_bytes, bytes_read: 0, deadline: Instant::now() + timeout };
        let declared =
            request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
        reader.check_length(declared.unwrap_or(0))?;
        if request.headers().get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Problem::unreadable("The body has a Content-Encoding; send it uncompressed."));
        }
        Ok(reader)
    }

    /// `None` at the end of a whole body. One that is cut short is an error.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Problem> {
        let deadline = self.deadline.min(Instant::now() + STALL_TIMEOUT);
        let piece = tokio::time::timeout_at(deadline, self.payload.next())
            .await
            .map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", "The body arrived too slowly."))?
            .transpose()
            .map_err(|error| Problem::unreadable(format!("The body did not arrive whole: {error}")))?;
        self.bytes_read += piece.as_ref().map_or(0, |piece| piece.len() as u64);
        self.check_length(self.bytes_read)?;
        Ok(piece)
    }

    pub async fn read_whole(mut self) -> Result<BytesMut, Problem> {
        let mut body = BytesMut::new();
        while let Some(piece) = self.next().await? {
            body.extend_from_slice(&piece);
        }
        Ok(body)
    }

    fn check_length(&self, length: u64) -> Result<(), Problem> {
        if length > self.max_bytes {
            return Err(Problem::too_large(format!("The body is larger than this route's {} bytes.", self.max_bytes)));
        }
        Ok(())
    }
}

/// A JSON body, whatever its `Content-Type`: credentials never come from cookies here, so a form cannot forge one.
pub struct JsonBody<T, const MAX_BYTES: usize = { 64 * KIB }>(pub T);

impl<T: DeserializeOwned + 'static, const MAX_BYTES: usize> FromRequest for JsonBody<T, MAX_BYTES> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let reader = BodyReader::new(request, payload.take(), MAX_BYTES as u64, BODY_TIMEOUT);
        Box::pin(async move { parse(&reader?.read_whole().await?).map(Self) })
    }
}

/// A small JSON body that may be left out.
pub struct OptionalBody<T>(pub T);

/// The body of an action that takes none: nothing, or `{}`. A field is refused, since its sender expects it to count.
pub type NoBody = OptionalBody<NoFields>;

#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoFields {}

impl<T: DeserializeOwned + Default + 'static> FromRequest for OptionalBody<T> {
    type Error = Problem;
    type Future = LocalBoxFuture<'static, Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let reader = BodyReader::new(request, payload.take(), KIB as u64, BODY_TIMEOUT);
        Box::pin(async move {
            let body = reader?.read_whole().await?;
            if matches!(body.trim_ascii(), b"" | b"null") { Ok(T::default()) } else { parse(&body) }.map(Self)
        })
    }
}

/// Reads a JSON object, with a problem that names the cause if it is not a `T`.
pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    // Windows tools save JSON with a byte-order mark, and RFC 8259 lets a reader ignore it.
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Serde would read an array as a struct's fields in order.
    let is_object = body.trim_ascii_start().starts_with(b"{");
    // Checking all of it at once is quicker than serde's checking each string.
    match str::from_utf8(body).map(serde_json::from_str) {
        Ok(Ok(value)) if is_object => Ok(value),
        _ => Err(explain::<T>(body, is_object)),
    }
}

/// Reads a refused body again, keeping track of where: that is too slow to do for every body.
fn explain<T: DeserializeOwned>(body: &[u8], is_object: bool) -> Problem {
    // A raw value is checked without being built, which a hostile body could make cost gigabytes.
    if let Err(error) = serde_json::from_slice::<&serde_json::value::RawValue>(body) {
        return Problem::unreadable(format!("The body is not JSON in UTF-8: {error}."));
    }
    match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body)) {
        Err(error) if is_object => {
            let reason = error.inner().to_string();
            Problem::invalid_at(error.path(), reason.rsplit_once(" at line ").map_or(&reason, |(reason, _)| reason))
        }
        _ => Problem::invalid("body", "must be a JSON object"),
    }
}
