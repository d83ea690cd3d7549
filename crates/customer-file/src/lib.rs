//! Reads customer ids, codes or SKUs from a CSV or xlsx file as people save them, in bounded memory.
//!
//! ```
//! use std::{io::Write, ops::ControlFlow};
//! use customer_file::{Fault, Options};
//!
//! let mut file = tempfile::tempfile()?;
//! file.write_all(b"Name;Customer ID\nAda;17850.0\n\nAda again;17850\n")?;
//!
//! let mut rows = Vec::new();
//! let reading = customer_file::read(file, &Options::default(), |row| {
//!     rows.push((row.number, row.id, row.fault));
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(rows, [(2, "17850".into(), None), (4, "17850".into(), Some(Fault::DuplicateRow))]);
//! assert_eq!(reading.column.header.as_deref(), Some("Customer ID"));
//! # Ok::<(), customer_file::Error>(())
//! ```

mod code;
mod collect;
mod columns;
mod companions;
mod duplicates;
mod error;
mod format;
mod heading;
mod id;
mod layout;
mod limits;
mod options;
mod placeholder;
mod reading;
mod shape;
mod spool;
mod table;
mod text;
mod workbook;

use std::fs::File;
use std::ops::ControlFlow;

pub use columns::SeenColumn;
pub use companions::Companion;
use duplicates::Rows;
pub use error::Error;
use format::Format;
pub use heading::is_total;
pub use limits::*;
pub use options::{Options, Subject, WantedCompanion};
pub use reading::{Column, Excerpt, Reading, Warning};

/// A row that is neither empty nor part of the heading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The number that a spreadsheet shows: from 1, with blank lines counted.
    pub number: u32,
    /// The cleaned id; or the bad cell's text, cut to [`MAX_ID_CHARS`] and with control characters replaced.
    pub id: String,
    pub fault: Option<Fault>,
    /// One for each that the [`Options`] want, or none if the file has none of them.
    pub companions: Vec<Companion>,
}

/// Why a row must get no coupon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// The cell holds no id.
    InvalidId,
    /// A spreadsheet has rewritten the id, and what is left may be somebody else's.
    DamagedId,
    /// An earlier row has the same id.
    DuplicateRow,
}

/// Gives `each` the file's rows in order, until it breaks, and then says what was read. Reads from the start, wherever
/// the file's cursor is.
///
/// The whole file is checked before the first row is given, so only [`Error::Io`] can follow a row, and a file
/// that is accepted has at least one. Meanwhile the ids wait in unnamed files in the system's temporary folder.
pub fn read(mut file: File, options: &Options, mut each: impl FnMut(Row) -> ControlFlow<()>) -> Result<Reading, Error> {
    options.check()?;
    let mut rows = Rows::new(options.subject);
    let mut reading = match Format::of(&mut file)? {
        Format::Text => text::read(&file, options, &mut rows)?,
        Format::Workbook => workbook::read(&file, options, &mut rows)?,
    };
    if rows.is_empty() {
        return Err(Error::Unreadable(
            "the file is empty below its header; put one customer id, or one code, on each row".into(),
        ));
    }
    reading.warnings.extend(rows.shapes.warnings());
    let differing_by_case = rows.replay(|row| {
        reading.add(&row);
        each(row)
    })?;
    reading.warnings.extend(differing_by_case.warning(
        "ids_differ_by_case",
        "The same as an earlier id but for its capitals, and so another customer",
        "If the ids are emails, put them all in small letters, here and in your shop.",
    ));
    Ok(reading)
}
