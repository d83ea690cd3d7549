//! xlsx files.

mod archive;
mod hidden;
mod repack;
mod sheet;

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;

use calamine::{Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use hidden::HiddenRows;
use sheet::Sheet;

use crate::collect::collect;
use crate::duplicates::Rows;
use crate::error::quoted;
use crate::layout::{self, Layout};
use crate::reading::NAMES_SHOWN;
use crate::table::Preview;
use crate::{Error, Options, Reading, heading, id};

type Workbook<'f> = Xlsx<BufReader<&'f File>>;

pub(crate) fn read(file: &File, options: &Options, rows: &mut Rows) -> Result<Reading, Error> {
    let findings = archive::check(file)?;
    let repacked = repack::with_consistent_headers(file)?;
    let mut workbook = Xlsx::new(BufReader::new(repacked.as_ref().unwrap_or(file))).map_err(|error| match error {
        XlsxError::FileNotFound(_) => not_a_workbook(),
        error => damaged_file(error),
    })?;
    if workbook.sheets_metadata().is_empty() {
        return Err(not_a_workbook());
    }
    let name = match options.sheet() {
        Some(sheet) => sheet_named(&workbook, sheet)?,
        None => sheet_with_ids(&mut workbook, options.column())?,
    };
    let layout = Layout::find(&preview(&mut workbook, &name)?, options)?;
    let hidden = if findings.has_hidden_rows { HiddenRows::of_sheet(file, &name)? } else { HiddenRows::default() };
    let reading = collect(layout, Sheet::open(&mut workbook, &name, hidden)?, rows)?;
    let others = worksheets(&workbook).filter(|sheet| sheet.name != name).map(|sheet| id::printable(&sheet.name));
    Ok(Reading { sheet: Some(id::printable(&name)), ignored_sheets: others.take(NAMES_SHOWN).collect(), ..reading })
}

fn worksheets<'w>(workbook: &'w Workbook) -> impl Iterator<Item = &'w calamine::Sheet> {
    workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet)
}

fn sheet_named(workbook: &Workbook, wanted: &str) -> Result<String, Error> {
    let names = || worksheets(workbook).map(|sheet| sheet.name.as_str());
    names().find(|name| name.trim().to_lowercase() == wanted.to_lowercase()).map(str::to_owned).ok_or_else(|| {
        Error::Unreadable(format!("no sheet is named {}; set `sheet` to one of {}", quoted([wanted]), quoted(names())))
    })
}

/// The one visible sheet that could hold ids; where none seems to, the one that is not empty. A known header does not
/// settle it, since the sheet that has one may be the list of those who opted out.
fn sheet_with_ids(workbook: &mut Workbook, column: Option<&str>) -> Result<String, Error> {
    let visible = worksheets(workbook).filter(|sheet| sheet.visible == SheetVisible::Visible);
    let (mut lists, mut notes) = (Vec::new(), Vec::new());
    for name in visible.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let preview = preview(workbook, &name)?;
        if layout::header_row(&preview, column).is_some() || !is_only_notes(&preview) {
            lists.push(name);
        } else if !preview.rows.is_empty() {
            notes.push(name);
        }
    }
    match if lists.is_empty() { &notes[..] } else { &lists[..] } {
        [] => Err(Error::empty_file()),
        [name] => Ok(name.clone()),
        names => Err(Error::Unreadable(format!(
            "more than one sheet could hold the ids; set `sheet` to one of {}",
            quoted(names.iter().map(String::as_str))
        ))),
    }
}

/// Sentences, under at most one word as their title.
fn is_only_notes(preview: &Preview) -> bool {
    let texts = preview.rows.iter().flat_map(|row| row.texts());
    let words: Vec<_> = texts.filter(|text| !text.contains(char::is_whitespace)).collect();
    words.len() <= 1 && !words.into_iter().any(heading::resembles_id)
}

fn preview(workbook: &mut Workbook, name: &str) -> Result<Preview, Error> {
    let mut preview = Preview::default();
    preview.fill(&mut Sheet::open(workbook, name, HiddenRows::default())?)?;
    Ok(preview)
}

fn not_a_workbook() -> Error {
    Error::Unreadable(
        "the file is a zip archive but not an xlsx workbook; unpack it, and upload the CSV or xlsx file".into(),
    )
}

fn damaged_file(cause: impl Display) -> Error {
    Error::Unreadable(format!(
        "the xlsx file is truncated or damaged ({}); save it and upload it again",
        id::printable(&cause.to_string())
    ))
}
