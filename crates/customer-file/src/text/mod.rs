//! CSV, with any of the usual delimiters.

mod records;

use std::{
    cmp::Reverse,
    fs::File,
    io::{Read, Seek},
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use records::Records;

use crate::{
    Error,
    duplicates::Rows,
    error::quoted,
    layout::{self, Layout},
    table::Preview,
};

/// In order of preference, where they read a file equally well.
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(crate) fn read(file: &File, charset: Option<&str>, column: Option<&str>, rows: &mut Rows) -> Result<(), Error> {
    let encoding = charset.map_or(Ok(UTF_8), encoding_named)?;
    let (delimiter, preview) = choose_delimiter(file, encoding, column)?;
    Layout::find(&preview, column)?.collect(records(file, encoding, delimiter)?, rows)
}

fn encoding_named(charset: &str) -> Result<&'static Encoding, Error> {
    Encoding::for_label_no_replacement(charset.as_bytes()).ok_or_else(|| {
        Error::Unreadable(format!(
            "the charset {} is unknown; name one such as `utf-8`, `gbk` or `windows-1252`",
            quoted([charset])
        ))
    })
}

fn records<'a>(
    mut file: &'a File,
    encoding: &'static Encoding,
    delimiter: u8,
) -> Result<Records<impl Read + 'a>, Error> {
    file.rewind()?;
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).strip_bom(true).build(file);
    Ok(Records::new(text, delimiter))
}

/// The delimiter that reveals a header; failing that, the one that splits a row into the most cells.
fn choose_delimiter(file: &File, encoding: &'static Encoding, column: Option<&str>) -> Result<(u8, Preview), Error> {
    let mut previews = Vec::new();
    let mut first_error = None;
    for delimiter in DELIMITERS {
        let mut preview = Preview::default();
        // Under the wrong delimiter, sound quoting can look broken.
        match preview.fill(&mut records(file, encoding, delimiter)?) {
            Err(error @ Error::Io(_)) => return Err(error),
            outcome => first_error = first_error.or(outcome.err()),
        }
        previews.push((delimiter, preview));
    }

    let header_width = |preview: &Preview| layout::header_row(preview, column).map(|row| row.width);
    let best = if previews.iter().any(|(_, preview)| header_width(preview).is_some()) {
        previews.into_iter().min_by_key(|(_, preview)| Reverse(header_width(preview)))
    } else if let Some(error) = first_error {
        return Err(error);
    } else {
        // With no header to say otherwise, a bar is part of an id (`auth0|5f7c`), and a tab beside one is padding.
        previews.into_iter().filter(|(delimiter, _)| *delimiter != b'|').min_by_key(|(delimiter, preview)| {
            let most_filled = preview.fullest_row().map_or(1, |row| row.filled.len());
            Reverse((most_filled, if *delimiter == b'\t' { 0 } else { preview.width }))
        })
    };
    best.ok_or_else(Error::empty_file)
}
