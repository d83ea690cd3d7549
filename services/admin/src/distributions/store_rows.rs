//! Reads a file on a blocking thread, and stores its rows in SQL a chunk at a time.

use std::ops::ControlFlow;

use actix_web::http::StatusCode;
use chrono::TimeDelta;
use customer_file::{Fault, Options};
use domain::distribution::{Row, RowReason};
use service_kit::Problem;
use sha2::Digest;
use store::tables::distribution_chunk;
use store::{Database, Error, distributions, sql};
use tokio::sync::mpsc;
use uuid::Uuid;

use super::spool::Spooled;

/// A worker grants one chunk in a transaction, and this many take about 100 ms.
const ROWS_PER_CHUNK: usize = 4000;
/// An upload that stores nothing for this long has lost its process, and the sweeper clears its rows away.
pub const ABANDONED_AFTER: TimeDelta = TimeDelta::minutes(15);

/// A chunk's number of rows, and their JSON.
type Chunk = (usize, serde_json::Result<String>);

/// Returns a hash of the file and of the rows read from it. Another column of the same file names other customers, and
/// so is another distribution; another spelling of the same column is not.
pub async fn store_rows(db: &Database, id: Uuid, upload: Spooled, options: Options) -> Result<Vec<u8>, Problem> {
    let Spooled { file, mut hash, .. } = upload;
    let (sender, mut chunks) = mpsc::channel(2);
    let reader = tokio::task::spawn_blocking(move || read_chunks(file, &options, &sender));
    let mut number = 0;
    while let Some((rows, content)) = chunks.recv().await {
        let chunk = &distribution_chunk::Model { distribution_id: id, number, content: content.map_err(Error::from)? };
        hash.update(&chunk.content);
        let store = |txn| async move {
            let mut distribution = distributions::lock(&txn, id).await?;
            distributions::check_still_uploading(&distribution)?;
            distribution.row_count += rows as i64;
            distribution.due_at = Some(store::now() + ABANDONED_AFTER);
            distributions::save(&txn, &mut distribution).await?;
            Ok(sql::insert(&txn, [chunk.clone()]).await?)
        };
        db.write(store).await?;
        number += 1;
    }
    reader.await.map_err(Problem::internal)?.map_err(|error| match error {
        customer_file::Error::TooLarge(reason) => Problem::too_large(reason),
        customer_file::Error::Unreadable(reason) => {
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_file", reason)
        }
        customer_file::Error::Io(error) => super::spool::no_room(error),
    })?;
    Ok(hash.finalize().to_vec())
}

fn read_chunks(
    file: std::fs::File,
    options: &Options,
    chunks: &mpsc::Sender<Chunk>,
) -> Result<(), customer_file::Error> {
    // Sending fails only once the request is gone, and then the rest of the file is not wanted.
    let send = |rows: Vec<Row>| match chunks.blocking_send((rows.len(), serde_json::to_string(&rows))) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let mut rows = Vec::new();
    customer_file::read(file, options, |row| {
        rows.push(Row { number: row.number, customer_id: row.id, reason: row.fault.map(reason) });
        if rows.len() < ROWS_PER_CHUNK { ControlFlow::Continue(()) } else { send(std::mem::take(&mut rows)) }
    })?;
    if !rows.is_empty() {
        let _ = send(rows);
    }
    Ok(())
}

fn reason(fault: Fault) -> RowReason {
    match fault {
        Fault::InvalidId => RowReason::InvalidId,
        Fault::DamagedId => RowReason::DamagedId,
        Fault::DuplicateRow => RowReason::DuplicateRow,
    }
}
