//! Puts what the server read from a file into lines for a terminal.

use domain::files::distribution::{DistributionWarning, FileExcerpt, FileReading};

pub fn describe(reading: Option<&FileReading>, warnings: &[DistributionWarning]) -> String {
    let warnings = warnings.iter().map(|warning| ("Warning", warning.message.clone()));
    let facts = reading.into_iter().flat_map(facts).chain(warnings);
    facts.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n")).collect()
}

fn facts(reading: &FileReading) -> [(&'static str, String); 8] {
    let header = reading.header_row.map_or("none".to_owned(), |row| format!("row {row}"));
    let not_shown = (reading.ignored_row_count as usize).saturating_sub(reading.ignored_rows.len());
    let more = if not_shown > 0 { format!(", and {not_shown} more") } else { String::new() };
    let ignored_columns: Vec<_> = reading.ignored_columns.iter().map(ToString::to_string).collect();
    [
        ("Sheet", reading.sheet.clone().unwrap_or_default()),
        ("Ids from", reading.column.to_string()),
        ("Header", header),
        ("First ids", excerpts(&reading.first_ids)),
        ("Last ids", excerpts(&reading.last_ids)),
        ("Ignored rows", excerpts(&reading.ignored_rows) + &more),
        ("Ignored columns", ignored_columns.join(", ")),
        ("Ignored sheets", reading.ignored_sheets.join(", ")),
    ]
}

fn excerpts(excerpts: &[FileExcerpt]) -> String {
    excerpts.iter().map(|FileExcerpt { row, text }| format!("{text} (row {row})")).collect::<Vec<_>>().join(", ")
}
