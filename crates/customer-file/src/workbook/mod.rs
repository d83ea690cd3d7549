//! xlsx files.

mod archive;
mod sheet;

use std::{fmt::Display, fs::File, io::BufReader};

use calamine::{Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use sheet::Sheet;

use crate::{
    Error,
    duplicates::Rows,
    error::quoted,
    id,
    layout::{self, Layout},
    table::Preview,
};

type Workbook<'f> = Xlsx<BufReader<&'f File>>;

pub(crate) fn read(file: &File, sheet: Option<&str>, column: Option<&str>, rows: &mut Rows) -> Result<(), Error> {
    archive::check_sizes(file)?;
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(|error| match error {
        XlsxError::FileNotFound(_) => not_a_workbook(),
        error => damaged_file(error),
    })?;
    if workbook.sheets_metadata().is_empty() {
        return Err(not_a_workbook());
    }
    let name = match sheet {
        Some(sheet) => sheet_named(&workbook, sheet)?,
        None => sheet_with_ids(&mut workbook, column)?,
    };
    Layout::find(&preview(&mut workbook, &name)?, column)?.collect(Sheet::open(&mut workbook, &name)?, rows)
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

/// The one visible sheet with an id header; where none has it, the one that is not empty.
fn sheet_with_ids(workbook: &mut Workbook, column: Option<&str>) -> Result<String, Error> {
    let visible = worksheets(workbook).filter(|sheet| sheet.visible == SheetVisible::Visible);
    let (mut with_header, mut without_header) = (Vec::new(), Vec::new());
    for name in visible.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let preview = preview(workbook, &name)?;
        if layout::header_row(&preview, column).is_some() {
            with_header.push(name);
        } else if !preview.rows.is_empty() {
            without_header.push(name);
        }
    }
    match if with_header.is_empty() { &without_header[..] } else { &with_header[..] } {
        [] => Err(Error::empty_file()),
        [name] => Ok(name.clone()),
        names => Err(Error::Unreadable(format!(
            "more than one sheet could hold the ids; set `sheet` to one of {}",
            quoted(names.iter().map(String::as_str))
        ))),
    }
}

fn preview(workbook: &mut Workbook, name: &str) -> Result<Preview, Error> {
    let mut preview = Preview::default();
    preview.fill(&mut Sheet::open(workbook, name)?)?;
    Ok(preview)
}

fn not_a_workbook() -> Error {
    Error::Unreadable(
        "the file is a zip archive but not an xlsx workbook; unpack a zipped file, and save an .ods, .xlsb or Numbers \
         file as .xlsx or CSV"
            .into(),
    )
}

fn damaged_file(cause: impl Display) -> Error {
    Error::Unreadable(format!(
        "the xlsx file is truncated or damaged ({}); save it and upload it again",
        id::printable(&cause.to_string())
    ))
}
