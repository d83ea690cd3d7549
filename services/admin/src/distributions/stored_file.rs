//! What is known of a file once its rows are stored.

use customer_file::{Column, Excerpt, Reading, Warning};
use domain::distribution::{DistributionRecord, DistributionWarning, FileColumn, FileExcerpt, FileReading};

pub struct StoredFile {
    /// Of the file and of the rows read from it. Another column of the same file names other customers, and so is another
    /// distribution; another spelling of the same column is not.
    pub hash: Vec<u8>,
    pub reading: Reading,
}

impl StoredFile {
    pub fn describe_in(&self, record: &mut DistributionRecord) {
        let reading = self.reading.clone();
        record.file_hash.clone_from(&self.hash);
        record.list_hash = reading.list_hash.map(|hash| hash.to_be_bytes().to_vec());
        record.details.warnings = reading.warnings.into_iter().map(warning).collect();
        record.details.reading = Some(FileReading {
            sheet: reading.sheet,
            column: column(reading.column),
            header_row: reading.header_row,
            first_ids: excerpts(reading.first_ids),
            last_ids: excerpts(reading.last_ids),
            ignored_row_count: reading.ignored_row_count,
            ignored_rows: excerpts(reading.ignored_rows),
            ignored_columns: reading.ignored_columns.into_iter().map(column).collect(),
            ignored_sheets: reading.ignored_sheets,
        });
    }
}

fn warning(Warning { code, count, message }: Warning) -> DistributionWarning {
    DistributionWarning { code: code.to_owned(), count: count.into(), message, distribution_id: None }
}

fn column(Column { number, header }: Column) -> FileColumn {
    FileColumn { number, header }
}

fn excerpts(excerpts: Vec<Excerpt>) -> Vec<FileExcerpt> {
    excerpts.into_iter().map(|Excerpt { row, text }| FileExcerpt { row, text }).collect()
}
