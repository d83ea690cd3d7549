//! Tells the uploader which columns there are to choose from.

use std::collections::BTreeMap;

use crate::error::quoted;
use crate::heading;
use crate::reading::{Column, NAMES_SHOWN};
use crate::table::{Preview, PreviewRow};

const SAMPLES_SHOWN: usize = 3;
const MAX_COLUMNS_OFFERED: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenColumn {
    pub column: Column,
    /// Its first few values that differ.
    pub samples: Vec<String>,
    /// `code`, or the name of a companion.
    pub read_as: Option<&'static str>,
}

/// The columns that have anything in the header or below it. With no header, `header_row` is 0.
pub(crate) fn seen(preview: &Preview, header_row: u32) -> Vec<SeenColumn> {
    let mut all = BTreeMap::<usize, SeenColumn>::new();
    for row in preview.rows.iter().filter(|row| row.number >= header_row) {
        for (at, text) in &row.filled {
            let column = Column { number: *at as u32 + 1, header: None };
            let seen = all.entry(*at).or_insert(SeenColumn { column, samples: Vec::new(), read_as: None });
            if row.number == header_row {
                seen.column.header = Some(text.clone());
            } else if seen.samples.len() < SAMPLES_SHOWN && !seen.samples.contains(text) {
                seen.samples.push(text.clone());
            }
        }
    }
    all.into_values().take(MAX_COLUMNS_OFFERED).collect()
}

/// The first cell of each column that has one, by the column's index.
pub(crate) fn first_cells(preview: &Preview) -> BTreeMap<usize, &str> {
    // Of two cells in one column, the later to be collected stays.
    preview.rows.iter().rev().flat_map(|row| &row.filled).map(|(column, text)| (*column, text.as_str())).collect()
}

/// The first row that reaches as far as most do, which a title does not, unless its cells are data.
pub(crate) fn likely_header(preview: &Preview) -> Option<&PreviewRow> {
    let reach = |row: &PreviewRow| row.filled.last().map_or(0, |(column, _)| column + 1);
    let usual_reach = preview.median(reach);
    let row = preview.rows.iter().find(|row| reach(row) >= usual_reach)?;
    let like_ids = row.texts().filter(|text| heading::resembles_id(text)).count();
    let heads_columns = reach(row) > 1 || row.texts().all(heading::is_label);
    (heads_columns && like_ids * 2 < row.filled.len()).then_some(row)
}

/// The end of a refusal. It never offers a customer's row as the header, since choosing that would lose the row.
pub(crate) fn how_to_choose(preview: &Preview) -> String {
    match likely_header(preview) {
        Some(header) => format!(
            "set `column` to one of the columns seen: {}; or, if the ids have no header, set `column_number`",
            quoted(header.texts())
        ),
        None => format!("set `column_number` to the one with the ids: {}", by_number(preview)),
    }
}

pub(crate) fn by_number(preview: &Preview) -> String {
    let columns = first_cells(preview).into_iter().take(NAMES_SHOWN);
    let columns: Vec<_> =
        columns.map(|(column, text)| format!("{} starts with {}", column + 1, quoted([text]))).collect();
    columns.join(", ")
}
