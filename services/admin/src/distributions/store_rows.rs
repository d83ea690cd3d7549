//! Reads a file on a blocking thread, and stores its rows in SQL a chunk at a time.

use std::ops::ControlFlow;

use actix_web::http::StatusCode;
use customer_file::{Fault, Options, Reading};
use domain::distribution::{Row, RowReason};
use domain::id::DistributionId;
use service_kit::Problem;
use sha2::Digest;
use store::Database;
use store::distributions::chunks::{self, EncodedRows};
use store::distributions::{self, upload};
use tokio::sync::mpsc;

use super::spool::Spooled;
use super::stored_file::StoredFile;

/// A worker grants one chunk in a transaction, and this many take about 100 ms.
const ROWS_PER_CHUNK: usize = 4000;

struct Chunk {
    row_count: usize,
    duplicate_rows: i32,
    rows: store::Result<EncodedRows>,
}

impl Chunk {
    fn of(rows: &[Row]) -> Self {
        let duplicates = rows.iter().filter(|row| row.reason == Some(RowReason::DuplicateRow));
        Self { row_count: rows.len(), duplicate_rows: duplicates.count() as i32, rows: EncodedRows::encode(rows) }
    }
}

pub async fn store_rows(
    db: &Database,
    id: DistributionId,
    spooled: Spooled,
    options: Options,
) -> Result<StoredFile, Problem> {
    let Spooled { file, mut hash, .. } = spooled;
    let (sender, mut received) = mpsc::channel(2);
    let reader = tokio::task::spawn_blocking(move || read_chunks(file, &options, &sender));
    let mut number = 0;
    while let Some(Chunk { row_count, duplicate_rows, rows }) = received.recv().await {
        let rows = &rows?;
        hash.update(rows.as_bytes());
        let store = |txn| async move {
            let mut record = upload::lock(&txn, id).await?;
            let follow_up = record.add_uploaded_rows(row_count, store::now());
            distributions::save(&txn, &mut record, follow_up).await?;
            chunks::insert(&txn, id, number, rows.clone(), duplicate_rows).await
        };
        db.write(store).await?;
        number += 1;
    }
    let reading = reader.await.map_err(Problem::internal)?.map_err(|error| match error {
        customer_file::Error::TooLarge(reason) => Problem::too_large(reason),
        customer_file::Error::Unreadable(reason) => {
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_file", reason)
        }
        customer_file::Error::Io(error) => super::spool::no_room(error),
    })?;
    Ok(StoredFile { hash: hash.finalize().to_vec(), reading })
}

fn read_chunks(
    file: std::fs::File,
    options: &Options,
    sender: &mpsc::Sender<Chunk>,
) -> Result<Reading, customer_file::Error> {
    // Sending fails only once the request is gone, and then the rest of the file is not wanted.
    let send = |rows: Vec<Row>| match sender.blocking_send(Chunk::of(&rows)) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    let mut rows = Vec::new();
    let reading = customer_file::read(file, options, |row| {
        rows.push(Row { number: row.number, customer_id: row.id, reason: row.fault.map(reason) });
        if rows.len() < ROWS_PER_CHUNK { ControlFlow::Continue(()) } else { send(std::mem::take(&mut rows)) }
    })?;
    if !rows.is_empty() {
        let _ = send(rows);
    }
    Ok(reading)
}

fn reason(fault: Fault) -> RowReason {
    match fault {
        Fault::InvalidId => RowReason::InvalidId,
        Fault::DamagedId => RowReason::DamagedId,
        Fault::DuplicateRow => RowReason::DuplicateRow,
    }
}
