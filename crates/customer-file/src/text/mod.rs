//! CSV, with any of the usual delimiters.

mod records;

use std::cmp::Reverse;
use std::fs::File;
use std::io::{Read, Seek};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use records::Records;

use crate::collect::collect;
use crate::duplicates::Rows;
use crate::error::quoted;
use crate::layout::{self, Layout};
use crate::table::Preview;
use crate::{Error, Options, Reading, format};

/// In order of preference, where they read a file equally well.
const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// Enough to hold the namespaces that open an XML document.
const START_BYTES: u64 = 1024;

pub(crate) fn read(file: &File, options: &Options, rows: &mut Rows) -> Result<Reading, Error> {
    let encoding = options.charset().map_or(Ok(UTF_8), encoding_named)?;
    let mut start = Vec::new();
    decoded(file, encoding)?.take(START_BYTES).read_to_end(&mut start)?;
    format::refuse_markup(&String::from_utf8_lossy(&start))?;
    let (delimiter, preview) = choose_delimiter(file, encoding, options.column())?;
    collect(Layout::find(&preview, options)?, Records::new(decoded(file, encoding)?, delimiter), rows)
}

fn encoding_named(charset: &str) -> Result<&'static Encoding, Error> {
    Encoding::for_label_no_replacement(charset.as_bytes()).ok_or_else(|| {
        Error::Unreadable(format!(
            "the charset {} is unknown; name one such as `utf-8`, `gbk` or `windows-1252`",
            quoted([charset])
        ))
    })
}

fn decoded<'a>(mut file: &'a File, encoding: &'static Encoding) -> Result<impl Read + 'a, Error> {
    file.rewind()?;
    Ok(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).strip_bom(true).build(file))
}

/// The delimiter that reveals a header; failing that, the one that splits a row into the most cells.
fn choose_delimiter(file: &File, encoding: &'static Encoding, column: Option<&str>) -> Result<(u8, Preview), Error> {
    let mut previews = Vec::new();
    let mut first_error = None;
    for delimiter in DELIMITERS {
        let mut preview = Preview::default();
        // Under the wrong delimiter, sound quoting can look broken.
        match preview.fill(&mut Records::new(decoded(file, encoding)?, delimiter)) {
            Err(error @ Error::Io(_)) => return Err(error),
            outcome => first_error = first_error.or(outcome.err()),
        }
        previews.push((delimiter, preview));
    }

    let header_width = |preview: &Preview| layout::header_row(preview, column).map(|row| row.width);
    let most_filled = |preview: &Preview| preview.fullest_row().map_or(1, |row| row.filled.len());
    if previews.iter().any(|(_, preview)| header_width(preview).is_some()) {
        return previews.into_iter().min_by_key(|(_, it)| Reverse(header_width(it))).ok_or_else(Error::empty_file);
    }
    // With no header to say otherwise, a bar is part of an id (`auth0|5f7c`), and a tab beside one is padding.
    let best = previews.into_iter().filter(|(delimiter, _)| *delimiter != b'|').min_by_key(|(delimiter, preview)| {
        // A comma may also be a decimal mark, so it gives way to another that splits the rows as well.
        let is_rival = *delimiter != b',' && preview.median(|row| row.filled.len()) > 1;
        Reverse((most_filled(preview), is_rival, if *delimiter == b'\t' { 0 } else { preview.width }))
    });
    match (best.ok_or_else(Error::empty_file)?, first_error) {
        // A delimiter that splits nothing also finds nothing wrong.
        ((_, preview), Some(error)) if most_filled(&preview) == 1 => Err(error),
        (best, _) => Ok(best),
    }
}
