//! Stores the rows of a distribution's file in SQL, a chunk at a time.

use customer_file::{Fault, Options, Reading};
use domain::files::distribution::{DistributionRecord, Row, RowReason};
use domain::id::DistributionId;
use service_kit::Problem;
use sha2::Digest;
use store::Database;
use store::files::distributions;
use store::files::distributions::chunks::EncodedRows;
use store::files::distributions::{chunks, upload};

use crate::uploads::{self, Spooled};

/// What is known of a file once its rows are stored.
pub struct StoredFile {
    /// Of the file and of the rows read from it. Another column of the same file names other customers, and so is another
    /// distribution; another spelling of the same column is not.
    hash: Vec<u8>,
    reading: Reading,
}

impl StoredFile {
    pub fn describe_in(&self, record: &mut DistributionRecord) {
        record.file_hash.clone_from(&self.hash);
        record.list_hash = self.reading.list_hash.map(|hash| hash.to_be_bytes().to_vec());
        let (reading, warnings) = uploads::describe(self.reading.clone());
        (record.details.reading, record.details.warnings) = (Some(reading), warnings);
    }
}

struct Chunk {
    row_count: usize,
    duplicate_rows: i32,
    rows: store::Result<EncodedRows>,
}

impl Chunk {
    fn of(rows: Vec<customer_file::Row>) -> Self {
        let rows: Vec<Row> = rows
            .into_iter()
            .map(|row| Row { number: row.number, customer_id: row.id, reason: row.fault.map(reason) })
            .collect();
        let duplicates = rows.iter().filter(|row| row.reason == Some(RowReason::DuplicateRow));
        Self { row_count: rows.len(), duplicate_rows: duplicates.count() as i32, rows: EncodedRows::encode(&rows) }
    }
}

pub async fn store_rows(
    db: &Database,
    id: DistributionId,
    spooled: Spooled,
    options: Options,
) -> Result<StoredFile, Problem> {
    let Spooled { file, mut hash, .. } = spooled;
    let store = async |number, Chunk { row_count, duplicate_rows, rows }| {
        let rows = &rows?;
        hash.update(rows.as_bytes());
        db.write(|txn| async move {
            let mut record = upload::lock(&txn, id).await?;
            let follow_up = record.add_uploaded_rows(row_count, db.now());
            distributions::save(&txn, &mut record, follow_up).await?;
            chunks::insert(&txn, id, number, rows.clone(), duplicate_rows).await
        })
        .await
    };
    let reading = uploads::store_in_chunks(file, options, Chunk::of, store).await?;
    Ok(StoredFile { hash: hash.finalize().to_vec(), reading })
}

fn reason(fault: Fault) -> RowReason {
    match fault {
        Fault::InvalidId => RowReason::InvalidId,
        Fault::DamagedId => RowReason::DamagedId,
        Fault::DuplicateRow => RowReason::DuplicateRow,
    }
}
