//! Gathers a worksheet's stream of cells into rows.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Style, XlsxCellReader};

use super::{HiddenRows, Workbook, damaged_file};
use crate::Error;
use crate::table::{Cell, Table};

/// A cell, and the index of its style.
type SheetCell<'w> = (calamine::Cell<DataRef<'w>>, usize);

pub(super) struct Sheet<'w, 'f> {
    reader: XlsxCellReader<'w, BufReader<&'f File>>,
    row: Vec<SheetCell<'w>>,
    /// The first cell of the next row, which is how the end of this one shows.
    next_cell: Option<SheetCell<'w>>,
    /// By the index of a style.
    digits_shown: Vec<usize>,
    hidden: HiddenRows,
}

impl<'w, 'f> Sheet<'w, 'f> {
    pub(super) fn open(workbook: &'w mut Workbook<'f>, name: &str, hidden: HiddenRows) -> Result<Self, Error> {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged_file)?;
        let next_cell = reader.next_cell_with_style_id().map_err(damaged_file)?;
        let digits_shown = reader.styles().iter().map(digits_shown).collect();
        Ok(Self { reader, row: Vec::new(), next_cell, digits_shown, hidden })
    }
}

impl Table for Sheet<'_, '_> {
    const CELLS_CAN_SHIFT: bool = false;

    fn advance(&mut self) -> Result<Option<u32>, Error> {
        let Some((index, _)) = self.next_cell.as_ref().map(|(cell, _)| cell.get_position()) else { return Ok(None) };
        self.row.clear();
        while let Some(cell) = self.next_cell.take_if(|(cell, _)| cell.get_position().0 == index) {
            self.next_cell = self.reader.next_cell_with_style_id().map_err(damaged_file)?;
            if self.next_cell.as_ref().is_some_and(|(next, _)| next.get_position() <= cell.0.get_position()) {
                return Err(damaged_file("its cells are out of order"));
            }
            self.row.push(cell);
        }
        Ok(Some(index.saturating_add(1)))
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.row.iter().map(|(cell, style)| {
            let digits_shown = self.digits_shown.get(*style).copied().unwrap_or_default();
            (cell.get_position().1 as usize, convert(cell.get_value(), digits_shown))
        })
    }

    fn is_hidden(&self, number: u32) -> bool {
        self.hidden.contains(number)
    }
}

/// The zeros that a format such as `00000` or `000-0000` has before its decimal point, outside quotes and brackets.
fn digits_shown(style: &Style) -> usize {
    let Some(format) = &style.number_format else { return 0 };
    let unquoted: String = format.format_code.split(['"', '[', ']']).step_by(2).collect();
    unquoted.chars().take_while(|c| !matches!(c, '.' | ';')).filter(|c| *c == '0').count()
}

fn convert<'a>(value: &'a DataRef, digits_shown: usize) -> Cell<'a> {
    match value {
        DataRef::Empty => Cell::Text("".into()),
        DataRef::String(text) => Cell::Text(text.into()),
        DataRef::SharedString(text) => Cell::Text((*text).into()),
        DataRef::Int(number) => Cell::Number { value: *number as f64, digits_shown },
        DataRef::Float(number) => Cell::Number { value: *number, digits_shown },
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            let time = ((hour, minute, second) != (0, 0, 0)).then(|| format!(" {hour:02}:{minute:02}:{second:02}"));
            Cell::Date(format!("{year:04}-{month:02}-{day:02}{}", time.unwrap_or_default()))
        }
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Date(text.clone()),
        DataRef::Bool(truth) => Cell::Other(truth.to_string().to_uppercase()),
        DataRef::Error(error) => Cell::Other(error.to_string()),
    }
}
