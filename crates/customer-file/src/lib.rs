//! Reads customer ids from a CSV or xlsx file as people save them, in bounded memory.
//!
//! ```
//! use std::{io::Write, ops::ControlFlow};
//! use customer_file::{Fault, Options};
//!
//! let mut file = tempfile::tempfile()?;
//! file.write_all(b"Name;Customer ID\nAda;17850.0\n\nAda again;17850\n")?;
//!
//! let mut rows = Vec::new();
//! customer_file::read(file, &Options::default(), |row| {
//!     rows.push((row.number, row.id, row.fault));
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(rows, [(2, "17850".into(), None), (4, "17850".into(), Some(Fault::DuplicateRow))]);
//! # Ok::<(), customer_file::Error>(())
//! ```

mod duplicates;
mod error;
mod format;
mod heading;
mod id;
mod layout;
mod limits;
mod spool;
mod table;
mod text;
mod workbook;

use std::{fs::File, ops::ControlFlow};

use duplicates::Rows;
pub use error::Error;
use format::Format;
pub use limits::*;

/// What the uploader said about the file. A blank value counts as none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The encoding of a CSV file with no byte-order mark, by any of its WHATWG labels. UTF-8 by default.
    pub charset: Option<String>,
    /// The header of the id column, in any case or spacing.
    pub column: Option<String>,
    /// The name of an xlsx file's sheet, in any case.
    pub sheet: Option<String>,
}

/// A row that is neither empty nor part of the heading.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The number that a spreadsheet shows: from 1, with blank lines counted.
    pub number: u32,
    /// The cleaned id; or the bad cell's text, cut to [`MAX_ID_CHARS`] and with control characters replaced.
    pub id: String,
    pub fault: Option<Fault>,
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

/// Gives `each` the file's rows in order, until it breaks. Reads from the start, wherever the file's cursor is.
///
/// The whole file is checked before the first row is given, so only [`Error::Io`] can follow a row, and a file
/// that is accepted has at least one. Meanwhile the ids wait in unnamed files in the system's temporary folder.
pub fn read(mut file: File, options: &Options, each: impl FnMut(Row) -> ControlFlow<()>) -> Result<(), Error> {
    let mut rows = Rows::new();
    let column = non_blank(&options.column);
    match Format::of(&mut file)? {
        Format::Text => text::read(&file, non_blank(&options.charset), column, &mut rows)?,
        Format::Workbook => workbook::read(&file, non_blank(&options.sheet), column, &mut rows)?,
    }
    if rows.is_empty() {
        return Err(Error::Unreadable("the file is empty below its header; put one customer id on each row".into()));
    }
    Ok(rows.replay(each)?)
}

fn non_blank(option: &Option<String>) -> Option<&str> {
    option.as_deref().map(str::trim).filter(|value| !value.is_empty())
}
