//! What the uploader said about the file.

use std::num::NonZeroU32;

use crate::Error;

/// A blank value counts as none.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The encoding of a CSV file with no byte-order mark, by any of its WHATWG labels. UTF-8 by default.
    pub charset: Option<String>,
    /// The header of the id column, in any case or spacing.
    pub column: Option<String>,
    /// The id column's position, from 1, in place of `column`.
    pub column_number: Option<NonZeroU32>,
    /// With `column_number`: the row that the ids are below, or 0 if they start at the top.
    pub header_row: Option<u32>,
    /// The name of an xlsx file's sheet, in any case.
    pub sheet: Option<String>,
    pub subject: Subject,
    /// The columns that say more about each id.
    pub companions: Vec<WantedCompanion>,
    /// Refuses a file with a column that is neither the ids' nor a companion's.
    pub refuses_other_columns: bool,
}

#[derive(Clone, Debug, Default)]
pub struct WantedCompanion {
    /// Also its header, unless `column` says otherwise.
    pub name: &'static str,
    /// A header, or a position from 1.
    pub column: Option<String>,
    pub is_customer_id: bool,
    /// It is only found by its name in a file that has these headers too.
    pub only_beside: &'static [&'static str],
}

/// What the ids are.
#[derive(Clone, Copy, Debug, Default)]
pub enum Subject {
    #[default]
    Customers,
    /// Their column is named `code`.
    Codes {
        /// Gives the same text for two codes that are the same.
        key: fn(&str) -> String,
    },
}

impl Subject {
    pub(crate) fn is_codes(self) -> bool {
        matches!(self, Self::Codes { .. })
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let contradiction = match (self.column(), self.column_number, self.header_row) {
            (Some(_), Some(_), _) => "set either `column` or `column_number`, and not both",
            (_, None, Some(_)) => "`header_row` needs `column_number`; set that too",
            _ => return Ok(()),
        };
        Err(Error::Unreadable(contradiction.into()))
    }

    pub(crate) fn charset(&self) -> Option<&str> {
        non_blank(&self.charset)
    }

    pub(crate) fn column(&self) -> Option<&str> {
        let has_default = self.subject.is_codes() && self.column_number.is_none();
        non_blank(&self.column).or(has_default.then_some("code"))
    }

    pub(crate) fn sheet(&self) -> Option<&str> {
        non_blank(&self.sheet)
    }
}

fn non_blank(option: &Option<String>) -> Option<&str> {
    option.as_deref().map(str::trim).filter(|value| !value.is_empty())
}
