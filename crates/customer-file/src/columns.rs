//! Tells the uploader which columns there are to choose from.

use std::collections::BTreeMap;

use crate::error::quoted;
use crate::heading;
use crate::reading::NAMES_SHOWN;
use crate::table::{Preview, PreviewRow};

/// The first cell of each column that has one, by the column's index.
pub(crate) fn first_cells(preview: &Preview) -> BTreeMap<usize, &str> {
    // Of two cells in one column, the later to be collected stays.
    preview.rows.iter().rev().flat_map(|row| &row.filled).map(|(column, text)| (*column, text.as_str())).collect()
}

/// The first row that reaches as far as most do, which a title does not, unless its cells are data.
fn likely_header(preview: &Preview) -> Option<&PreviewRow> {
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
