//! What was read from a file, as the API shows it.

use customer_file::{Column, Excerpt, Reading, SeenColumn, Warning};
use domain::files::code_import::{FileColumns, SampledColumn};
use domain::files::distribution::{DistributionWarning, FileColumn, FileExcerpt, FileReading};

pub fn describe(reading: Reading) -> (FileReading, Vec<DistributionWarning>) {
    let shown = FileReading {
        sheet: reading.sheet,
        column: column(reading.column),
        header_row: reading.header_row,
        first_ids: excerpts(reading.first_ids),
        last_ids: excerpts(reading.last_ids),
        ignored_row_count: reading.ignored_row_count,
        ignored_rows: excerpts(reading.ignored_rows),
        ignored_columns: reading.ignored_columns.into_iter().map(column).collect(),
        ignored_sheets: reading.ignored_sheets,
    };
    (shown, reading.warnings.into_iter().map(warning).collect())
}

pub fn choices(header_row: u32, columns: Vec<SeenColumn>) -> FileColumns {
    let sampled = |seen: SeenColumn| SampledColumn {
        column: column(seen.column),
        samples: seen.samples,
        read_as: seen.read_as.map(String::from),
    };
    FileColumns { header_row, columns: columns.into_iter().map(sampled).collect() }
}

fn warning(Warning { code, count, message }: Warning) -> DistributionWarning {
    DistributionWarning { code: code.to_owned(), count: count.into(), message, distribution_id: None }
}

pub fn column(Column { number, header }: Column) -> FileColumn {
    FileColumn { number, header }
}

fn excerpts(excerpts: Vec<Excerpt>) -> Vec<FileExcerpt> {
    excerpts.into_iter().map(|Excerpt { row, text }| FileExcerpt { row, text }).collect()
}
