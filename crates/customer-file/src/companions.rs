//! The columns that say more about each id.

use crate::reading::{Column, Warning};
use crate::table::{Cell, PreviewRow, Table};
use crate::{Error, Subject, heading, id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Companion {
    /// The cell is empty, or the file has no such column.
    Blank,
    Value(String),
    /// It holds what would be no id, such as `#N/A` or a number that a spreadsheet has rounded.
    Bad,
}

/// Where each companion is, if the file has it.
#[derive(Default)]
pub(crate) struct CompanionColumns(Vec<Option<Column>>);

impl CompanionColumns {
    pub(crate) fn find(subject: Subject, header: Option<&PreviewRow>) -> Result<Self, Error> {
        let find = |headers: heading::IdHeaders| {
            let mut named =
                header.iter().flat_map(|row| &row.filled).filter(|(_, text)| headers.position(text).is_some());
            match (named.next(), named.next()) {
                (Some((_, first)), Some((_, second))) => Err(Error::Unreadable(format!(
                    "the columns {} say the same thing; remove one",
                    crate::error::quoted([first.as_str(), second])
                ))),
                (only, _) => {
                    Ok(only.map(|(column, text)| Column { number: *column as u32 + 1, header: Some(text.clone()) }))
                }
            }
        };
        subject.companions().into_iter().map(find).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn found(&self) -> impl Iterator<Item = &Column> {
        self.0.iter().flatten()
    }

    pub(crate) fn read(&self, table: &impl Table) -> Vec<Companion> {
        let cell_in =
            |column: &Column| table.cells().find(|(at, _)| *at as u32 + 1 == column.number).map(|(_, cell)| cell);
        // A database's dump writes an empty value as a word.
        let is_empty = |cell: &Cell| cell.is_blank() || matches!(&*cell.text(), "NULL" | "\\N");
        let read = |column: &Option<Column>| match column.as_ref().and_then(cell_in).filter(|cell| !is_empty(cell)) {
            Some(cell) => id::from_cell(&cell).map_or(Companion::Bad, |text| Companion::Value(text.into_owned())),
            None => Companion::Blank,
        };
        self.0.iter().map(read).collect()
    }

    /// A column that was meant to bind or cap the codes does neither under another name.
    pub(crate) fn warning(&self, ignored: &[Column]) -> Option<Warning> {
        let seems_meant = |header: &&str| {
            heading::is_label(header)
                || ["limit", "uses", "usage"].iter().any(|word| header.to_lowercase().contains(word))
        };
        let headers: Vec<&str> =
            ignored.iter().filter_map(|column| column.header.as_deref()).filter(seems_meant).collect();
        (self.0.contains(&None) && !headers.is_empty()).then(|| Warning {
            code: "columns_not_read",
            count: headers.len() as u32,
            message: format!(
                "Not read: {}. Only a column named customer_id binds a code to a customer, and only one named max_uses lets it be used more than once.",
                crate::error::quoted(headers)
            ),
        })
    }
}
