//! What was read from a file and what was not. No list of odd cells is complete, so a person has to be able to look.

use xxhash_rust::xxh3::xxh3_128;

use crate::Row;
use crate::error::quoted;

/// How many ids are kept from each end of a file.
const IDS_SHOWN: usize = 5;
pub(crate) const IGNORED_ROWS_SHOWN: usize = 10;
pub(crate) const NAMES_SHOWN: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// `None` for a CSV file.
    pub sheet: Option<String>,
    pub column: Column,
    pub companion_columns: Vec<Column>,
    pub header_row: Option<u32>,
    /// Up to 5 of the ids that have no fault.
    pub first_ids: Vec<Excerpt>,
    /// Up to 5 more.
    pub last_ids: Vec<Excerpt>,
    /// The rows above the header that are not empty.
    pub ignored_row_count: u32,
    /// The first 10 of them.
    pub ignored_rows: Vec<Excerpt>,
    /// Up to 40 other columns that have something in their first rows.
    pub ignored_columns: Vec<Column>,
    /// Up to 40 other sheets, hidden ones too.
    pub ignored_sheets: Vec<String>,
    pub warnings: Vec<Warning>,
    /// The same for any two files with the same set of ids, in whatever order or format. `None` with no id.
    /// It is stored, so its form never changes.
    pub list_hash: Option<u128>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Column {
    /// From 1.
    pub number: u32,
    pub header: Option<String>,
}

/// An id, or the start of a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub row: u32,
    pub text: String,
}

/// Something that was read by the rules, and still may not be what the uploader meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub code: &'static str,
    /// The rows that it is about.
    pub count: u32,
    pub message: String,
}

impl Reading {
    /// Takes note of the next row.
    pub(crate) fn add(&mut self, row: &Row) {
        if row.fault.is_some() {
            return;
        }
        // A sum does not depend on the order, and a row with no fault has an id that no other such row has.
        self.list_hash = Some(self.list_hash.unwrap_or_default().wrapping_add(xxh3_128(row.id.as_bytes())));
        let ids = if self.first_ids.len() < IDS_SHOWN { &mut self.first_ids } else { &mut self.last_ids };
        // The oldest one's text is used again, which saves an allocation for each row.
        let mut text = if ids.len() == IDS_SHOWN { ids.remove(0).text } else { String::new() };
        text.clone_from(&row.id);
        ids.push(Excerpt { row: row.number, text });
    }
}

/// Counts rows of one kind, and keeps the first as an example.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub count: u32,
    pub first: Option<Excerpt>,
}

impl Tally {
    pub(crate) fn add(&mut self, row: u32, text: &str) {
        self.count = self.count.saturating_add(1);
        self.first.get_or_insert_with(|| Excerpt { row, text: text.to_owned() });
    }

    /// `None` if there is no such row.
    pub(crate) fn warning(&self, code: &'static str, finding: &str, advice: &str) -> Option<Warning> {
        let Excerpt { row, text } = self.first.as_ref()?;
        let (count, text) = (self.count, quoted([text.as_str()]));
        let rows =
            if count == 1 { format!("{text} on row {row}") } else { format!("{count} rows, from {text} on row {row}") };
        Some(Warning { code, count, message: format!("{finding}: {rows}. {advice}") })
    }
}
