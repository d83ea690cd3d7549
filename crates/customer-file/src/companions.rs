//! The columns that say more about each id.

use crate::error::quoted;
use crate::heading::IdHeaders;
use crate::reading::Column;
use crate::table::{Cell, PreviewRow, Table};
use crate::{Error, WantedCompanion, id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Companion {
    /// The cell is empty, or the file has no such column.
    Blank,
    Value(String),
    /// A customer's column holds what would be no id, such as `#N/A` or a number that a spreadsheet has rounded.
    Bad,
}

/// Each companion, and where it is if the file has it.
#[derive(Default)]
pub(crate) struct CompanionColumns(Vec<(WantedCompanion, Option<Column>)>);

impl CompanionColumns {
    /// `own` is the column of the ids, and `width` the number of columns.
    pub(crate) fn find(
        wanted: &[WantedCompanion],
        header: Option<&PreviewRow>,
        own: usize,
        width: usize,
    ) -> Result<Self, Error> {
        let (mut taken, mut places) = (vec![own], vec![None; wanted.len()]);
        // Those that the uploader has chosen come first, since one of them may have the header of another.
        for (place, WantedCompanion { name, column, .. }) in places.iter_mut().zip(wanted) {
            let Some(chosen) = column.as_deref().map(str::trim) else { continue };
            let found = match chosen.parse::<usize>() {
                Ok(number) => number.checked_sub(1).filter(|column| *column < width),
                Err(_) => only_one(header, &IdHeaders::new(Some(chosen)), &[])?,
            };
            let refusal = |why: &str| Error::Unreadable(format!("`{name}_column` is {}, {why}", quoted([chosen])));
            let found = found.ok_or_else(|| refusal("which the file does not have"))?;
            if taken.contains(&found) {
                return Err(refusal("which is read as something else"));
            }
            taken.push(*place.insert(found));
        }
        let has = |name: &&str| header.is_some_and(|row| row.texts().any(|text| text == *name));
        for (place, wanted) in places.iter_mut().zip(wanted).filter(|(place, _)| place.is_none()) {
            if wanted.only_beside.iter().all(has) {
                let headers = IdHeaders::new(Some(wanted.name).filter(|name| *name != "customer_id"));
                *place = only_one(header, &headers, &taken)?;
            }
        }
        let column = |at: usize| Column {
            number: at as u32 + 1,
            header: header.and_then(|row| row.text_in(at)).map(String::from),
        };
        Ok(Self(wanted.iter().cloned().zip(places.into_iter().map(|place| place.map(column))).collect()))
    }

    /// Each with the name of what it is read as.
    pub(crate) fn found(&self) -> impl Iterator<Item = (&'static str, &Column)> {
        self.0.iter().filter_map(|(wanted, column)| Some((wanted.name, column.as_ref()?)))
    }

    pub(crate) fn read(&self, table: &impl Table) -> Vec<Companion> {
        if self.found().next().is_none() {
            return Vec::new();
        }
        let cell_in =
            |column: &Column| table.cells().find(|(at, _)| *at as u32 + 1 == column.number).map(|(_, cell)| cell);
        // A database's dump writes an empty value as a word.
        let is_empty = |cell: &Cell| cell.is_blank() || matches!(&*cell.text(), "NULL" | "\\N");
        let read = |(wanted, column): &(WantedCompanion, Option<Column>)| match column.as_ref().and_then(cell_in) {
            Some(cell) if is_empty(&cell) => Companion::Blank,
            Some(cell) if wanted.is_customer_id => {
                id::from_cell(&cell).map_or(Companion::Bad, |text| Companion::Value(text.into_owned()))
            }
            // A spreadsheet shows 15 digits, which hides the error of a formula's arithmetic.
            Some(Cell::Number { value, .. }) => {
                Companion::Value(format!("{value:.14e}").parse().unwrap_or(value).to_string())
            }
            Some(cell) => Companion::Value(id::printable(&cell.text())),
            None => Companion::Blank,
        };
        self.0.iter().map(read).collect()
    }
}

fn only_one(header: Option<&PreviewRow>, headers: &IdHeaders, taken: &[usize]) -> Result<Option<usize>, Error> {
    let cells = header.into_iter().flat_map(|row| &row.filled);
    let mut named = cells.filter(|(column, text)| !taken.contains(column) && headers.position(text).is_some());
    match (named.next(), named.next()) {
        (Some((_, first)), Some((_, second))) => Err(Error::Unreadable(format!(
            "the columns {} say the same thing; remove one",
            quoted([first.as_str(), second])
        ))),
        (only, _) => Ok(only.map(|(column, _)| *column)),
    }
}
