//! Where in a table the ids are.

use std::char::REPLACEMENT_CHARACTER;

use crate::companions::CompanionColumns;
use crate::error::quoted;
use crate::heading::{self, IdHeaders};
use crate::reading::{Column, NAMES_SHOWN, Reading};
use crate::shape::Shape;
use crate::table::{Cell, Preview, PreviewRow};
use crate::{Error, Options, SeenColumn, Subject, columns, id};

pub(crate) struct Layout {
    pub header_row: Option<u32>,
    /// The first row that may hold an id.
    pub first_row: u32,
    /// From 0.
    pub column: usize,
    pub headers: IdHeaders,
    pub companions: CompanionColumns,
    /// Whether most ids have no digit, so that any word may be one.
    pub ids_are_words: bool,
    pub subject: Subject,
    /// Whether a row with a cell such as `Total` is a report's sum, and no customer's.
    pub totals_stand_out: bool,
    /// How many columns a row should have.
    width: usize,
    was_chosen_by_number: bool,
    other_columns: Vec<Column>,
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

fn refuse<T>(message: String) -> Result<T, Error> {
    Err(Error::Unreadable(message))
}

impl Layout {
    /// Refuses whatever it would have to guess, since a wrong guess gives coupons to strangers.
    pub(crate) fn find(preview: &Preview, options: &Options) -> Result<Self, Error> {
        match Self::with_companions(preview, options) {
            Err(Error::Unreadable(reason)) if options.subject.is_codes() && !preview.rows.is_empty() => {
                let header_row =
                    options.header_row.or(columns::likely_header(preview).map(|row| row.number)).unwrap_or(0);
                Err(Error::Columns { reason, header_row, columns: columns::seen(preview, header_row) })
            }
            Ok(layout) if options.refuses_other_columns => layout.unless_a_column_is_unread(preview),
            found => found,
        }
    }

    fn with_companions(preview: &Preview, options: &Options) -> Result<Self, Error> {
        let mut layout = Self::of_ids(preview, options)?;
        let header = preview.rows.iter().find(|row| Some(row.number) == layout.header_row);
        let companions = CompanionColumns::find(&options.companions, header, layout.column, preview.width)?;
        layout.other_columns.retain(|other| companions.found().all(|(_, found)| found != other));
        let rows = || preview.rows.iter().filter(|row| row.number >= layout.first_row);
        let labelled = rows().filter(|row| row.texts().any(heading::labels_a_total)).count();
        // A company or a plan may be called Total.
        let totals_stand_out = labelled <= 1.max(rows().count() / 2);
        Ok(Self { companions, subject: options.subject, totals_stand_out, ..layout })
    }

    /// Such a column may say that a code is spent, or is for one customer.
    fn unless_a_column_is_unread(self, preview: &Preview) -> Result<Self, Error> {
        let header_row = self.header_row.unwrap_or(0);
        let mut columns = columns::seen(preview, header_row);
        for SeenColumn { column, read_as, .. } in &mut columns {
            let companion = self.companions.found().find(|(_, found)| found.number == column.number);
            *read_as =
                if column.number as usize == self.column + 1 { Some("code") } else { companion.map(|(name, _)| name) };
        }
        let name = |Column { number, header }: &Column| header.clone().unwrap_or_else(|| format!("column {number}"));
        let unread = Vec::from_iter(columns.iter().filter(|it| it.read_as.is_none()).map(|it| name(&it.column)));
        if unread.is_empty() {
            return Ok(self);
        }
        let reason = format!(
            "these columns would not be read: {}; if one says whose a code is, how often it may be or has been used, its status \
             or its expiry, name it in `customer_id_column`, `max_uses_column`, `uses_column`, `status_column` or \
             `expires_at_column`; then set `ignore_other_columns=true` for the rest",
            quoted(unread.iter().map(String::as_str))
        );
        Err(Error::Columns { reason, header_row, columns })
    }

    fn of_ids(preview: &Preview, options: &Options) -> Result<Self, Error> {
        let fullest = preview.fullest_row().ok_or_else(Error::empty_file)?;
        if let Some(number) = options.column_number {
            let layout = Self::by_number(preview, number.get() as usize - 1, options.header_row)?;
            return Ok(Self { was_chosen_by_number: true, ..layout });
        }
        if let Some(header) = header_row(preview, options.column()) {
            return Self::below_header(preview, header, IdHeaders::new(options.column()));
        }

        let top = preview.rows.iter().take_while(|row| row.number <= fullest.number);
        if top.flat_map(PreviewRow::texts).any(|text| text.contains(REPLACEMENT_CHARACTER)) {
            return refuse(format!(
                "the header cannot be read: {}; name the file's charset (such as `gbk`, `windows-1252` or \
                 `utf-16le`), or save it as CSV UTF-8",
                quoted(fullest.texts())
            ));
        }
        let choices = columns::how_to_choose(preview);
        match (options.column(), &Vec::from_iter(columns::first_cells(preview))[..]) {
            (Some(name), _) => refuse(format!("no column is named {}; {choices}", quoted([name]))),
            (None, [(column, _)]) => Self::without_header(preview, *column),
            (None, _) => {
                refuse(format!("no column is named customer_id, user_id or 用户ID; add such a header, or {choices}"))
            }
        }
    }

    /// A `header_row` of 0 is none.
    fn new(preview: &Preview, column: usize, header_row: u32, headers: IdHeaders) -> Self {
        let header = preview.rows.iter().find(|row| row.number == header_row);
        let other_columns = columns::first_cells(preview).into_keys().filter(|other| *other != column).map(|other| {
            Column { number: other as u32 + 1, header: header.and_then(|row| row.text_in(other)).map(str::to_owned) }
        });
        let ids = ids_below(preview, column, header_row);
        Self {
            header_row: Some(header_row).filter(|row| *row > 0),
            first_row: header_row.saturating_add(1),
            column,
            headers,
            companions: CompanionColumns::default(),
            ids_are_words: ids.iter().filter(|id| Shape::of(id) == Shape::Word).count() * 2 > ids.len(),
            width: header.map_or_else(|| preview.median(|row| row.width), |row| row.width).max(column + 1),
            subject: Subject::Customers,
            totals_stand_out: true,
            was_chosen_by_number: false,
            other_columns: other_columns.take(NAMES_SHOWN).collect(),
        }
    }

    fn below_header(preview: &Preview, header: &PreviewRow, headers: IdHeaders) -> Result<Self, Error> {
        let named: Vec<_> = header.filled.iter().filter(|(_, text)| headers.position(text).is_some()).collect();
        let [&(column, ref name)] = named[..] else {
            return refuse(format!(
                "more than one column could hold the ids; set `column_number`, or set `column` to one of the columns \
                 seen: {}",
                quoted(header.texts())
            ));
        };

        // "User ID: jsmith" in a report's preamble looks like a header too.
        let is_other_header = |text: &&str| headers.position(text).is_some_and(|it| Some(it) != headers.position(name));
        if let Some(other_header) = preview.rows.iter().flat_map(PreviewRow::texts).find(is_other_header) {
            return refuse(format!(
                "more than one row could be the header; set `column` to one of {}",
                quoted([name, other_header])
            ));
        }

        // Sorting a sheet can bury its header, and the ids above it must not pass for a title.
        let above: Vec<_> = preview.rows.iter().take_while(|row| row.number < header.number).collect();
        if above.len() > 1 && above.iter().all(|row| row.text_in(column).is_some_and(heading::resembles_id)) {
            return refuse(format!(
                "the header is on row {}, below what look like ids; move it to the top, or, to read every row, clear \
                 `column` and set `column_number` to {} and `header_row` to 0",
                header.number,
                column + 1
            ));
        }
        Ok(Self::new(preview, column, header.number, headers))
    }

    fn by_number(preview: &Preview, column: usize, header_row: Option<u32>) -> Result<Self, Error> {
        if !columns::first_cells(preview).contains_key(&column) {
            return refuse(format!(
                "column {} is empty; set `column_number` to the one with the ids: {}",
                column + 1,
                columns::by_number(preview)
            ));
        }
        let known = IdHeaders::new(None);
        let is_known = |row: &&PreviewRow| row.text_in(column).is_some_and(|text| known.position(text).is_some());
        match header_row.or_else(|| preview.rows.iter().find(is_known).map(|row| row.number)) {
            Some(number) => {
                let name = preview.rows.iter().find(|row| row.number == number).and_then(|row| row.text_in(column));
                Ok(Self::new(preview, column, number, IdHeaders::new(name)))
            }
            None => Self::without_header(preview, column),
        }
    }

    fn without_header(preview: &Preview, column: usize) -> Result<Self, Error> {
        let (row, first) =
            preview.rows.iter().find_map(|row| Some((row, row.text_in(column)?))).ok_or_else(Error::empty_file)?;
        let below = ids_below(preview, column, row.number);
        let may_be_heading = id::from_text(first).is_ok_and(|first| heading::may_be_heading(first, &below));
        // A data frame is saved with its index in the first column, under a blank header.
        let indexed = preview.rows.iter().filter(|other| other.text_in(0).is_some()).count();
        let heads_index = row.text_in(0).is_none() && indexed > 0 && indexed == preview.rows.len() - 1;
        if may_be_heading || heads_index || row.texts().any(heading::is_label) {
            return refuse(format!(
                "row {number} holds {}, which may be a heading and not an id; if it is the column's header, set \
                 `column` to it, or set `column_number` to {} and `header_row` to {number}; if it is an id, set that \
                 `column_number` and `header_row` to 0",
                quoted([first]),
                column + 1,
                number = row.number
            ));
        }
        // Above the column's first cell there can only be the headers of the others.
        let layout = Self::new(preview, column, 0, IdHeaders::new(None));
        let is_lone = layout.other_columns.is_empty();
        Ok(Self { first_row: row.number, width: if is_lone { column + 1 } else { layout.width }, ..layout })
    }

    /// Whether this cell, which is not blank, shows that a delimiter inside a cell may have cut or moved the id.
    pub(crate) fn betrays_stray_delimiter(&self, column: usize, cell: &Cell) -> bool {
        column >= self.width
            && match (self.column, self.width) {
                // Whoever chose the column has seen the notes beside it, but `17,850` is still a number cut in two.
                (0, 1) if self.was_chosen_by_number => Shape::of(&cell.text()) == Shape::Number,
                (0, 1) => true,
                // Nothing precedes the first of several columns to push it along.
                (0, _) => self.companions.found().next().is_some(),
                _ => true,
            }
    }

    /// What is known before the rows are read.
    pub(crate) fn reading(&self) -> Reading {
        Reading {
            column: Column { number: self.column as u32 + 1, header: None },
            header_row: self.header_row,
            companion_columns: self.companions.found().map(|(_, column)| column.clone()).collect(),
            ignored_columns: self.other_columns.clone(),
            ..Reading::default()
        }
    }
}

fn ids_below(preview: &Preview, column: usize, row: u32) -> Vec<&str> {
    let below = preview.rows.iter().filter(|below| below.number > row);
    below.filter_map(|below| id::from_text(below.text_in(column)?).ok()).collect()
}
