//! Receiving a file and reading its rows, for distributions, imports of codes and price lists alike.

mod reading;
mod spool;

use std::ops::ControlFlow;
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{HttpMessage, HttpRequest};
use customer_file::{Options, Reading, Row};
pub use reading::{column, describe};
use service_kit::Problem;
pub use spool::Spooled;
use store::{ShopSlot, ShopSlots};
use tokio::sync::mpsc;

const SMALL_FILE_BYTES: u64 = 64 * 1024;
const READING_WAIT: Duration = Duration::from_secs(600);
/// A worker serves one chunk in a transaction, and this many take about 100 ms.
const ROWS_PER_CHUNK: usize = 4000;

/// Bounds the temporary files, and apart from them the memory that reading takes.
pub struct UploadSlots {
    /// One for each shop, so that no shop's uploads can keep another's out.
    receiving_first: ShopSlots,
    receiving_more: ShopSlots,
    reading: ShopSlots,
}

impl Default for UploadSlots {
    fn default() -> Self {
        Self {
            receiving_first: ShopSlots::new(1, 32),
            receiving_more: ShopSlots::new(31, 32),
            reading: ShopSlots::new(1, 2),
        }
    }
}

impl UploadSlots {
    /// Keep the slot for as long as the file.
    pub async fn receive(
        &self,
        shop_id: Option<&str>,
        request: &HttpRequest,
        payload: Payload,
    ) -> Result<(Spooled, ShopSlot), Problem> {
        let take = |slots: &ShopSlots| slots.share_of(shop_id).take_if_free();
        let slot =
            take(&self.receiving_first).or_else(|| take(&self.receiving_more)).ok_or_else(Problem::overloaded)?;
        Ok((spool::spool(request, payload).await?, slot))
    }

    /// Small files take little memory, and should not wait behind large ones.
    pub async fn wait_to_read(&self, shop_id: Option<&str>, spooled: &Spooled) -> Result<Option<ShopSlot>, Problem> {
        if spooled.bytes <= SMALL_FILE_BYTES {
            return Ok(None);
        }
        let share = self.reading.share_of(shop_id);
        share.take(READING_WAIT).await.ok_or_else(Problem::overloaded).map(Some)
    }
}

/// It also refuses a body that is not the file itself.
pub fn charset_of(request: &HttpRequest) -> Result<Option<String>, Problem> {
    let media_type = request.mime_type().map_err(|_| Problem::invalid("Content-Type", "is not a media type"))?;
    if media_type.as_ref().is_some_and(|media_type| media_type.type_() == "multipart" || media_type.subtype() == "json")
    {
        return Err(Problem::invalid(
            "Content-Type",
            "send the file itself as the body, not a form or JSON (curl: --data-binary)",
        ));
    }
    Ok(media_type.and_then(|media_type| Some(media_type.get_param("charset")?.to_string())))
}

/// Reads and encodes on a blocking thread, while each chunk is stored here under its number.
pub async fn store_in_chunks<Chunk: Send + 'static>(
    file: std::fs::File,
    options: Options,
    encode: impl Fn(Vec<Row>) -> Chunk + Send + 'static,
    mut store: impl AsyncFnMut(i32, Chunk) -> store::Result<()>,
) -> Result<Reading, Problem> {
    let (sender, mut received) = mpsc::channel(2);
    // Sending fails only once the request is gone, and then the rest of the file is not wanted.
    let send = move |rows| {
        if sender.blocking_send(encode(rows)).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let reader = tokio::task::spawn_blocking(move || read_chunks(file, &options, send));
    let mut number = 0;
    while let Some(chunk) = received.recv().await {
        store(number, chunk).await?;
        number += 1;
    }
    reader.await.map_err(Problem::internal)?.map_err(problem_of)
}

pub fn problem_of(error: customer_file::Error) -> Problem {
    match error {
        customer_file::Error::TooLarge(reason) => Problem::too_large(reason),
        customer_file::Error::Unreadable(reason) => invalid_file(reason),
        customer_file::Error::Columns { reason, header_row, columns } => {
            invalid_file(reason).with_columns(reading::choices(header_row, columns))
        }
        customer_file::Error::Io(error) => spool::no_room(error),
    }
}

pub fn invalid_file(reason: String) -> Problem {
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_file", reason)
}

fn read_chunks(
    file: std::fs::File,
    options: &Options,
    send: impl Fn(Vec<Row>) -> ControlFlow<()>,
) -> Result<Reading, customer_file::Error> {
    let mut rows = Vec::new();
    let reading = customer_file::read(file, options, |row| {
        rows.push(row);
        if rows.len() < ROWS_PER_CHUNK { ControlFlow::Continue(()) } else { send(std::mem::take(&mut rows)) }
    })?;
    if !rows.is_empty() {
        let _ = send(rows);
    }
    Ok(reading)
}
