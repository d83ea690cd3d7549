//! Rows of cells, whichever format they came from.

use std::borrow::Cow;

use crate::{Error, MAX_LINE_BYTES, id};

pub(crate) enum Cell<'a> {
    Text(Cow<'a, str>),
    Number {
        value: f64,
        /// To how many digits its format pads it with zeros.
        digits_shown: usize,
    },
    Date(String),
    /// A truth value or a formula's error.
    Other(String),
}

impl Cell<'_> {
    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => id::trim(text).into(),
            Self::Number { value, .. } => value.to_string().into(),
            Self::Date(text) | Self::Other(text) => text.into(),
        }
    }

    /// The text as a heading is compared and shown, however it was wrapped.
    pub(crate) fn on_one_line(&self) -> String {
        let text = self.text().replace(id::ESCAPED_RETURN, "\r");
        let lines: Vec<_> = text.split(['\r', '\n']).map(id::trim).filter(|line| !line.is_empty()).collect();
        id::printable(&lines.join(" "))
    }

    pub(crate) fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if id::trim(text).is_empty())
    }
}

pub(crate) trait Table {
    /// Whether a stray delimiter can push a cell into the next column.
    const CELLS_CAN_SHIFT: bool;

    /// Moves to the next row, and returns the number that a spreadsheet shows for it.
    fn advance(&mut self) -> Result<Option<u32>, Error>;

    /// The current row's cells, each with its column. Blank ones may be left out.
    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)>;

    /// Whether a spreadsheet does not show the row with this number.
    fn is_hidden(&self, _number: u32) -> bool {
        false
    }
}

/// The first rows that are not empty: enough to find the id column in.
#[derive(Default)]
pub(crate) struct Preview {
    pub rows: Vec<PreviewRow>,
    /// Columns in the widest row, even an empty one.
    pub width: usize,
}

pub(crate) struct PreviewRow {
    pub number: u32,
    /// Columns, blank ones included.
    pub width: usize,
    /// The text of each cell that is not blank, with its column.
    pub filled: Vec<(usize, String)>,
}

impl Preview {
    const MAX_ROWS: usize = 50;

    /// Keeps the rows that came before an error.
    pub(crate) fn fill(&mut self, table: &mut impl Table) -> Result<(), Error> {
        let mut bytes = 0;
        while self.rows.len() < Self::MAX_ROWS
            && bytes < MAX_LINE_BYTES
            && let Some(number) = table.advance()?
        {
            let mut row = PreviewRow { number, width: 0, filled: Vec::new() };
            for (column, cell) in table.cells() {
                row.width = column + 1;
                if !cell.is_blank() {
                    let text = cell.on_one_line();
                    bytes += text.len();
                    row.filled.push((column, text));
                }
            }
            self.width = self.width.max(row.width);
            if !row.filled.is_empty() {
                self.rows.push(row);
            }
        }
        Ok(())
    }

    /// The middle one of the rows' sizes, by any measure; of two, the greater.
    pub(crate) fn median(&self, size: impl Fn(&PreviewRow) -> usize) -> usize {
        let mut sizes: Vec<_> = self.rows.iter().map(size).collect();
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied().unwrap_or_default()
    }

    /// The first of the rows with the most filled cells, which is a header sooner than a title.
    pub(crate) fn fullest_row(&self) -> Option<&PreviewRow> {
        self.rows.iter().rev().max_by_key(|row| row.filled.len())
    }
}

impl PreviewRow {
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.filled.iter().map(|(_, text)| text.as_str())
    }

    pub(crate) fn text_in(&self, column: usize) -> Option<&str> {
        self.filled.iter().find(|(at, _)| *at == column).map(|(_, text)| text.as_str())
    }
}
