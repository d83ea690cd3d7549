//! Reads a table from its first row to its last, once it is known where the ids are.

use crate::duplicates::Rows;
use crate::layout::Layout;
use crate::reading::{Excerpt, IGNORED_ROWS_SHOWN, Reading, Tally};
use crate::shape::Shape;
use crate::table::{Cell, Table};
use crate::{Error, Fault, code, heading, id};

/// The rows that the uploader is warned of.
#[derive(Default)]
struct Doubts {
    ids_not_read: Tally,
    first_without_header: Tally,
}

pub(crate) fn collect<T: Table>(layout: Layout, mut table: T, rows: &mut Rows) -> Result<Reading, Error> {
    let (mut reading, mut doubts) = (layout.reading(), Doubts::default());
    while let Some(number) = table.advance()? {
        if number < layout.first_row {
            note_ignored_row(&layout, &table, number, &mut reading, &mut doubts.ids_not_read);
            continue;
        }
        let Some((cell, has_moved)) = id_cell(&layout, &table) else { continue };
        if table.is_hidden(number) {
            return Err(Error::Unreadable(format!(
                "row {number} is hidden, by a filter or by hand, and may not be meant; show every row, or copy the visible \
                 ones to a new sheet"
            )));
        }
        let clean = if layout.subject.is_codes() { code::from_cell } else { id::from_cell };
        match if has_moved { Err(Fault::InvalidId) } else { clean(&cell) } {
            Ok(id) if is_heading_or_total(&layout, &table, &id, rows.is_empty()) => {
                rows.push(number, &id, Some(Fault::InvalidId), &[])?;
            }
            Ok(id) => {
                if layout.header_row.is_none() && rows.is_empty() {
                    doubts.first_without_header.add(number, &id);
                }
                rows.push(number, &id, None, &layout.companions.read(&table))?;
            }
            Err(fault) => rows.push(number, &id::printable(&cell.text()), Some(fault), &[])?,
        }
    }
    let warnings = [
        doubts.ids_not_read.warning(
            "ids_not_read",
            "Like an id, but in or above the header, and so not read",
            "To include it, put the header above every id.",
        ),
        doubts.first_without_header.warning(
            "no_header",
            "The column has no header, so its first cell is read as an id",
            "If that is a heading, change it to customer_id.",
        ),
    ];
    reading.warnings.extend(warnings.into_iter().flatten());
    Ok(reading)
}

/// Files that were joined together repeat their header, and a title that was named as the header has the real one below it.
fn is_heading_or_total(layout: &Layout, table: &impl Table, text: &str, is_first: bool) -> bool {
    if layout.subject.is_codes() {
        return layout.header_row.is_some() && layout.headers.position(text).is_some();
    }
    let is_second_header = is_first && layout.header_row.is_some() && !layout.ids_are_words && heading::is_label(text);
    let label = || table.cells().find(|(column, cell)| *column != layout.column && !cell.is_blank());
    let is_labelled_sum =
        || Shape::of(text) == Shape::Number && label().is_some_and(|(_, cell)| heading::labels_a_total(&cell.text()));
    is_second_header
        || layout.headers.position(text).is_some()
        || heading::is_total(text)
        || (layout.totals_stand_out && is_labelled_sum())
}

/// The current row's cell in the id column, and whether a stray delimiter may have put it there. `None` for an empty row.
fn id_cell<'t, T: Table>(layout: &Layout, table: &'t T) -> Option<(Cell<'t>, bool)> {
    let (mut id_cell, mut is_empty, mut has_moved) = (Cell::Text("".into()), true, false);
    for (column, cell) in table.cells().filter(|(_, cell)| !cell.is_blank()) {
        is_empty = false;
        has_moved |= T::CELLS_CAN_SHIFT && layout.betrays_stray_delimiter(column, &cell);
        if column == layout.column {
            id_cell = cell;
        }
    }
    (!is_empty).then_some((id_cell, has_moved))
}

/// For the header, and the rows above it.
fn note_ignored_row(layout: &Layout, table: &impl Table, number: u32, reading: &mut Reading, ids: &mut Tally) {
    let cells = table.cells().filter(|(_, cell)| !cell.is_blank());
    let texts: Vec<_> = cells.map(|(column, cell)| (column, cell.on_one_line())).collect();
    let own = texts.iter().find(|(column, _)| *column == layout.column).map(|(_, text)| text);
    let is_header = layout.header_row == Some(number);
    let is_like_id = |text: &&String| {
        let is_like_the_words = !is_header && layout.ids_are_words && !text.contains(char::is_whitespace);
        (heading::resembles_id(text) || is_like_the_words) && !heading::is_label(text)
    };
    if let Some(text) = own.filter(is_like_id) {
        ids.add(number, text);
    }
    if is_header {
        reading.column.header = own.cloned();
    } else if !texts.is_empty() {
        reading.ignored_row_count += 1;
        if reading.ignored_rows.len() < IGNORED_ROWS_SHOWN {
            let texts: Vec<_> = texts.into_iter().map(|(_, text)| text).collect();
            reading.ignored_rows.push(Excerpt { row: number, text: id::printable(&texts.join(", ")) });
        }
    }
}
