//! Reads a file on a blocking thread, and stores its rows in SQL a chunk at a time.

use std::ops::ControlFlow;

use actix_web::http::StatusCode;
use customer_file::{Fault, Options};
use domain::distribution::{Row, RowReason};
use domain::id::DistributionId;
use service_kit::Problem;
use sha2::Digest;
use store::Database;
use store::distributions::chunks::{self, EncodedRows};
use store::distributions::{self, upload};
use tokio::sync::mpsc;

use super::spool::Spooled;

/// A worker grants one chunk in a transaction, and this many take about 100 ms.
const ROWS_PER_CHUNK: usize = 4000;

/// A chunk's number of rows, and the rows.
type Chunk = (usize, store::Result<EncodedRows>);

/// Returns a hash of the file and of the rows read from it. Another column of the same file names other customers, and
/// so is another distribution; another spelling of the same column is not.
pub async fn store_rows(
    db: &Database,
    id: DistributionId,
    spooled: Spooled,
    options: Options,
) -> Result<Vec<u8>, Problem> {
    let Spooled { file, mut hash, .. } = spooled;
    let (sender, mut received) = mpsc::channel(2);
    let reader = tokio::task::spawn_blocking(move || read_chunks(file, &options, &sender));
    let mut number = 0;
    while let Some((count, rows)) = received.recv().await {
        let rows = &rows?;
        hash.update(rows.as_bytes());
        let store = |txn| async move {
            let mut record = upload::lock(&txn, id).await?;
            let follow_up = record.add_uploaded_rows(count, store::now());
            distributions::save(&txn, &mut record, follow_up).await?;
            chunks::insert(&txn, id, number, rows.clone()).await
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
    sender: &mpsc::Sender<Chunk>,
) -> Result<(), customer_file::Error> {
    // Sending fails only once the request is gone, and then the rest of the file is not wanted.
    let send = |rows: Vec<Row>| match sender.blocking_send((rows.len(), EncodedRows::encode(&rows))) {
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
