//! Tells a file's format from its first bytes, since an upload's name and content type are often wrong.

use std::fs::File;
use std::io::{BufReader, Read, Seek};

use calamine::{Reader, Xlsx, XlsxError};

use crate::{Error, MAX_BYTES};

pub(crate) enum Format {
    Text,
    Workbook,
}

impl Format {
    pub(crate) fn of(file: &mut File) -> Result<Self, Error> {
        if file.metadata()?.len() > MAX_BYTES {
            return Err(Error::TooLarge(format!("the file is larger than {} MiB; split it", MAX_BYTES >> 20)));
        }
        let mut start = Vec::new();
        file.rewind()?;
        file.take(8).read_to_end(&mut start)?;

        let refusal = match start.as_slice() {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Self::Workbook),
            [0xD0, 0xCF, 0x11, 0xE0, ..] if is_encrypted_workbook(file) => {
                "the workbook is password-protected; save a copy with no password"
            }
            [0xD0, 0xCF, 0x11, 0xE0, ..] => "the file is in the old .xls format; save it as .xlsx or CSV",
            [0x1F, 0x8B, ..] => "the file is compressed with gzip; unpack it and upload the CSV or xlsx file",
            [b'%', b'P', b'D', b'F', b'-', ..] => "the file is a PDF; upload a CSV or xlsx file",
            _ => return Ok(Self::Text),
        };
        Err(Error::Unreadable(refusal.into()))
    }
}

/// Refuses a document that is text but no table, by how it starts. Each of its lines would pass for an id.
pub(crate) fn refuse_markup(start: &str) -> Result<(), Error> {
    let start = start.trim_start().to_lowercase();
    let starts_with = |openings: &[&str]| openings.iter().any(|opening| start.starts_with(opening));
    let is_markup = start.starts_with('<');
    let name = match () {
        () if is_markup && start.contains("urn:schemas-microsoft-com:office:spreadsheet") => {
            "an Excel 2003 XML spreadsheet"
        }
        () if starts_with(&["<!doctype html", "<html", "<head", "<meta", "<style", "<body", "<table", "<div"]) => {
            "a web page (HTML), whatever its name says"
        }
        () if starts_with(&["mime-version:"]) => "a web archive (MHTML)",
        () if starts_with(&["<?xml", "<!--"]) || (is_markup && start.contains(">\n") && start.contains("</")) => {
            "an XML document"
        }
        () if starts_with(&["{\\rtf"]) => "rich text (RTF)",
        () if starts_with(&["{\"", "[\"", "[{", "{\n", "{\r", "[\n", "[\r"]) => "JSON",
        () => return Ok(()),
    };
    Err(Error::Unreadable(format!("the file is {name}; save the list as .xlsx or CSV")))
}

/// An encrypted xlsx file comes in the same container as an `.xls` file.
fn is_encrypted_workbook(file: &File) -> bool {
    matches!(Xlsx::new(BufReader::new(file)), Err(XlsxError::Password))
}
