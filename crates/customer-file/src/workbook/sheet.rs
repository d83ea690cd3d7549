//! Gathers a worksheet's stream of cells into rows.

use std::{fs::File, io::BufReader};

use calamine::{DataRef, XlsxCellReader};

use super::{Workbook, damaged_file};
use crate::{
    Error,
    table::{Cell, Table},
};

type SheetCell<'w> = calamine::Cell<DataRef<'w>>;

pub(super) struct Sheet<'w, 'f> {
    reader: XlsxCellReader<'w, BufReader<&'f File>>,
    row: Vec<SheetCell<'w>>,
    /// The first cell of the next row, which is how the end of this one shows.
    next_cell: Option<SheetCell<'w>>,
}

impl<'w, 'f> Sheet<'w, 'f> {
    pub(super) fn open(workbook: &'w mut Workbook<'f>, name: &str) -> Result<Self, Error> {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged_file)?;
        let next_cell = reader.next_cell().map_err(damaged_file)?;
        Ok(Self { reader, row: Vec::new(), next_cell })
    }
}

impl Table for Sheet<'_, '_> {
    const CELLS_CAN_SHIFT: bool = false;

    fn advance(&mut self) -> Result<Option<u32>, Error> {
        let Some((index, _)) = self.next_cell.as_ref().map(SheetCell::get_position) else { return Ok(None) };
        self.row.clear();
        while let Some(cell) = self.next_cell.take_if(|cell| cell.get_position().0 == index) {
            self.next_cell = self.reader.next_cell().map_err(damaged_file)?;
            if self.next_cell.as_ref().is_some_and(|next| next.get_position() <= cell.get_position()) {
                return Err(damaged_file("its cells are out of order"));
            }
            self.row.push(cell);
        }
        Ok(Some(index.saturating_add(1)))
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.row.iter().map(|cell| (cell.get_position().1 as usize, convert(cell.get_value())))
    }
}

fn convert<'a>(value: &'a DataRef) -> Cell<'a> {
    match value {
        DataRef::Empty => Cell::Text("".into()),
        DataRef::String(text) => Cell::Text(text.into()),
        DataRef::SharedString(text) => Cell::Text((*text).into()),
        DataRef::Int(number) => Cell::Number(*number as f64),
        DataRef::Float(number) => Cell::Number(*number),
        DataRef::DateTime(date) => Cell::Date(date.as_f64().to_string()),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Date(text.clone()),
        DataRef::Bool(truth) => Cell::Other(truth.to_string().to_uppercase()),
        DataRef::Error(error) => Cell::Other(error.to_string()),
    }
}
