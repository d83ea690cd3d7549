//! Where in a table the ids are.

use std::char::REPLACEMENT_CHARACTER;

use crate::{
    Error, Fault,
    duplicates::Rows,
    error::quoted,
    heading::{self, IdHeaders},
    id,
    table::{Cell, Preview, PreviewRow, Table},
};

pub(crate) struct Layout {
    /// The row that the ids are below; 0 with no header.
    header_row: u32,
    column: usize,
    /// How many columns the header has.
    width: usize,
    headers: IdHeaders,
}

/// The first row that names an id column.
pub(crate) fn header_row<'a>(preview: &'a Preview, column: Option<&str>) -> Option<&'a PreviewRow> {
    let headers = IdHeaders::new(column);
    let names_ids = |row: &&PreviewRow| row.texts().any(|text| headers.position(text).is_some());
    let mut rows = preview.rows.iter();
    let first = rows.find(names_ids)?;
    // A lone "Customer ID" right above a header is the table's title.
    Some(rows.next().filter(|next| first.filled.len() == 1 && names_ids(next)).unwrap_or(first))
}

impl Layout {
    /// Refuses whatever it would have to guess, since a wrong guess gives coupons to strangers.
    pub(crate) fn find(preview: &Preview, column: Option<&str>) -> Result<Self, Error> {
        let fullest = preview.fullest_row().ok_or_else(Error::empty_file)?;
        if let Some(header) = header_row(preview, column) {
            return Self::below_header(preview, header, IdHeaders::new(column));
        }

        let seen = quoted(fullest.texts());
        let top = preview.rows.iter().take_while(|row| row.number <= fullest.number);
        if top.flat_map(PreviewRow::texts).any(|text| text.contains(REPLACEMENT_CHARACTER)) {
            return Err(Error::Unreadable(format!(
                "the header cannot be read: {seen}; name the file's charset (such as `gbk`, `windows-1252` or \
                 `utf-16le`), or save it as CSV UTF-8"
            )));
        }
        if let Some(column) = column {
            return Err(Error::Unreadable(format!(
                "no column is named {}; set `column` to one of the columns seen: {seen}",
                quoted([column])
            )));
        }
        Self::without_header(preview, fullest)
    }

    fn below_header(preview: &Preview, header: &PreviewRow, headers: IdHeaders) -> Result<Self, Error> {
        let seen = quoted(header.texts());
        let named: Vec<_> = header.filled.iter().filter(|(_, text)| headers.position(text).is_some()).collect();
        let [&(column, ref name)] = named[..] else {
            return Err(Error::Unreadable(format!(
                "more than one column could hold the ids; rename the others, or set `column` to one of the columns \
                 seen: {seen}"
            )));
        };

        // "User ID: jsmith" in a report's preamble looks like a header too.
        let is_other_header = |text: &&str| headers.position(text).is_some_and(|it| Some(it) != headers.position(name));
        if let Some(other_header) = preview.rows.iter().flat_map(PreviewRow::texts).find(is_other_header) {
            return Err(Error::Unreadable(format!(
                "more than one row could be the header; set `column` to one of {}",
                quoted([name, other_header])
            )));
        }

        // Sorting a sheet can bury its header, and the ids above it must not pass for a title.
        let above: Vec<_> = preview.rows.iter().take_while(|row| row.number < header.number).collect();
        if above.len() > 1 && above.iter().all(|row| row.text_in(column).is_some_and(heading::resembles_id)) {
            return Err(Error::Unreadable(format!(
                "the header is on row {}, below what look like ids; move it to the top",
                header.number
            )));
        }
        Ok(Self { header_row: header.number, column, width: header.width, headers })
    }

    fn without_header(preview: &Preview, fullest: &PreviewRow) -> Result<Self, Error> {
        let lone_column = match &fullest.filled[..] {
            [(column, _)] => {
                let texts: Option<Vec<_>> = preview.rows.iter().map(|row| row.text_in(*column)).collect();
                texts.map(|texts| (*column, texts))
            }
            _ => None,
        };
        let Some((column, texts)) = lone_column else {
            return Err(Error::Unreadable(format!(
                "no column is named customer_id, user_id or 用户ID; add such a header, or set `column` to one of the \
                 columns seen: {}",
                quoted(fullest.texts())
            )));
        };
        if let [first, below @ ..] = &texts[..]
            && heading::may_be_heading(first, below)
        {
            return Err(Error::Unreadable(format!(
                "row {} holds {}, which may be a heading and not an id; if it is the column's header, set `column` to \
                 it, and otherwise put the header customer_id above the first id",
                fullest.number,
                quoted([*first])
            )));
        }
        Ok(Self { header_row: 0, column, width: column + 1, headers: IdHeaders::new(None) })
    }

    /// Reads the table from its first row to its last.
    pub(crate) fn collect<T: Table>(&self, mut table: T, rows: &mut Rows) -> Result<(), Error> {
        // Only the first of several columns is safe from a stray delimiter: nothing precedes it to push it along.
        let overflow_moves_id = T::CELLS_CAN_SHIFT && (self.column > 0 || self.width == 1);

        while let Some(number) = table.advance()? {
            if number <= self.header_row {
                continue;
            }
            let (mut id_cell, mut is_empty, mut overflows) = (Cell::Text("".into()), true, false);
            for (column, cell) in table.cells().filter(|(_, cell)| !cell.is_blank()) {
                is_empty = false;
                overflows |= column >= self.width;
                if column == self.column {
                    id_cell = cell;
                }
            }
            if is_empty {
                continue;
            }
            let id = if overflows && overflow_moves_id { Err(Fault::InvalidId) } else { id::from_cell(&id_cell) };
            match id {
                // Files that were joined together repeat their header.
                Ok(id) if self.headers.position(&id).is_some() || heading::is_total(&id) => {
                    rows.push(number, &id, Some(Fault::InvalidId))?;
                }
                Ok(id) => rows.push(number, &id, None)?,
                Err(fault) => rows.push(number, &id::printable(&id_cell.text()), Some(fault))?,
            }
        }
        Ok(())
    }
}
