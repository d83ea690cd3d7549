//! Receives an upload into a temporary file, so that no transaction ever waits for a client.

use std::io::ErrorKind;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::{HttpMessage, HttpRequest};
use service_kit::Problem;
use service_kit::http::body::BodyReader;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);
const BUFFER_BYTES: usize = 256 * 1024;

/// A whole upload. The file has no name, so not even a crash leaves it behind.
pub struct Spooled {
    pub file: std::fs::File,
    pub bytes: u64,
    pub hash: Sha256,
}

pub async fn spool(request: &HttpRequest, payload: Payload) -> Result<Spooled, Problem> {
    let mut body = BodyReader::new(request, payload, customer_file::MAX_BYTES, UPLOAD_TIMEOUT)?;
    let file = tempfile::tempfile().map_err(no_room)?;
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, tokio::fs::File::from_std(file));
    let mut hash = Sha256::new();
    let (mut bytes, mut has_line_break) = (0, false);
    while let Some(piece) = body.next().await? {
        hash.update(&piece);
        bytes += piece.len() as u64;
        has_line_break = has_line_break || piece.iter().any(|byte| matches!(byte, b'\n' | b'\r'));
        writer.write_all(&piece).await.map_err(no_room)?;
    }
    // `curl -d @file` takes the line breaks out, which would turn a whole file into one made-up customer.
    if bytes > 0 && !has_line_break && request.content_type() == "application/x-www-form-urlencoded" {
        return Err(Problem::invalid("body", "has no line break; with curl, send a file as --data-binary @FILE"));
    }
    writer.flush().await.map_err(no_room)?;
    writer.rewind().await.map_err(no_room)?;
    Ok(Spooled { file: writer.into_inner().into_std().await, bytes, hash })
}

pub fn no_room(error: std::io::Error) -> Problem {
    let cause = format!("cannot keep an upload in the temporary directory: {error}");
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Problem::disk_full("The disk for uploads", cause),
        _ => Problem::internal(cause),
    }
}
