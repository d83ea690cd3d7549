//! Turns a cell into a code. A customer types a code as it is written, so no number is tidied and no word stands for nothing.

use std::borrow::Cow;

use crate::table::Cell;
use crate::{Fault, id};

/// What a program writes where it has no value. Each would otherwise pass for a code that anybody could guess.
const NO_VALUES: &[&str] =
    &["NULL", "null", "#BEZUG!", "#CALC!", "#NULL!", "#NUM!", "#NV", "#REF!", "#SPILL!", "#VALUE!", "#WERT!", "#ZAHL!"];

pub(crate) fn from_cell<'a>(cell: &'a Cell) -> Result<Cow<'a, str>, Fault> {
    let text = match cell {
        Cell::Text(text) => id::unwrapped(text)?,
        Cell::Other(text) if !text.starts_with('#') => text,
        _ => return id::from_cell(cell),
    };
    if NO_VALUES.contains(&text) || text.chars().all(|c| c == '#') {
        Err(Fault::InvalidId)
    } else if id::is_scientific(text) {
        Err(Fault::DamagedId)
    } else {
        Ok(text.into())
    }
}
