//! Measures an xlsx file before calamine opens it, since calamine loads whatever it is given.

use std::fs::File;
use std::io::{BufReader, Read};

use quick_xml::events::Event;
use zip::ZipArchive;
use zip::result::ZipError;

use super::{damaged_file, hidden};
use crate::{Error, MAX_LINE_BYTES, MAX_SHARED_STRINGS, MAX_SHARED_STRINGS_BYTES, MAX_UNPACKED_BYTES};

/// What one XML part may hold.
struct PartLimits {
    what: &'static str,
    bytes: u64,
    /// Elements, where a row or a shared string counts as one.
    items: u64,
}

impl PartLimits {
    fn of_part(name: &str) -> Self {
        if name.ends_with("sharedstrings.xml") {
            Self { what: "distinct texts", bytes: MAX_SHARED_STRINGS_BYTES, items: MAX_SHARED_STRINGS + 1 }
        } else if ["styles.xml", "workbook.xml", "theme1.xml", ".rels"].iter().any(|end| name.ends_with(end)) {
            Self { what: "styles, names or links", bytes: 32 << 20, items: 300_000 }
        } else {
            // Streamed or never read, so bounded only by the size of the whole.
            Self { what: "cells", bytes: u64::MAX, items: u64::MAX }
        }
    }

    fn exceeded(&self) -> Error {
        Error::TooLarge(format!(
            "the workbook has too many {}; save the sheet as CSV, or copy its id column to a new workbook",
            self.what
        ))
    }
}

/// What the check came across on its way.
#[derive(Default)]
pub(super) struct Findings {
    /// In any sheet. Few workbooks have one, and the others are spared a search.
    pub has_hidden_rows: bool,
}

/// A part that only one other format has, and the name of that format.
const OTHER_FORMATS: [(&str, &str); 4] = [
    ("xl/workbook.bin", "an Excel binary workbook (.xlsb)"),
    ("content.xml", "an OpenDocument file (.ods)"),
    ("Index/Document.iwa", "an Apple Numbers document"),
    ("word/document.xml", "a Word document"),
];

pub(super) fn check(file: &File) -> Result<Findings, Error> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(open_error)?;
    if let Some((_, name)) = OTHER_FORMATS.iter().find(|(part, _)| archive.index_for_name(part).is_some()) {
        return Err(Error::Unreadable(format!("the file is {name}; save the list as .xlsx or CSV")));
    }
    let mut unpacked_bytes = 0_u64;
    for index in 0..archive.len() {
        unpacked_bytes = unpacked_bytes.saturating_add(archive.by_index_raw(index).map_err(open_error)?.size());
    }
    if unpacked_bytes > MAX_UNPACKED_BYTES {
        return Err(Error::TooLarge(format!(
            "the workbook unpacks to more than {} MiB; save the sheet as CSV",
            MAX_UNPACKED_BYTES >> 20
        )));
    }

    let mut findings = Findings::default();
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(open_error)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let (limits, stated_bytes) = (PartLimits::of_part(&name), part.size());
        if stated_bytes > limits.bytes {
            return Err(limits.exceeded());
        }
        if name.ends_with(".xml") || name.ends_with(".rels") {
            check_part(part, stated_bytes, &limits, &mut findings)?;
        }
    }
    Ok(findings)
}

/// Reading to the end also verifies the part's checksum, which calamine stops short of.
fn check_part(part: impl Read, stated_bytes: u64, limits: &PartLimits, findings: &mut Findings) -> Result<(), Error> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(part).take(0));
    xml.config_mut().check_end_names = false;
    let (mut buffer, mut items) = (Vec::new(), 0);
    // How deep the reader is inside a row or a shared string, each of which is held in memory whole.
    let mut depth = 0_u32;
    loop {
        if depth == 0 {
            xml.get_mut().set_limit(MAX_LINE_BYTES as u64 + 1);
        }
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().limit() == 0 {
            return Err(Error::TooLarge(format!(
                "a row of the workbook is longer than {} MiB; copy the id column to a new workbook",
                MAX_LINE_BYTES >> 20
            )));
        }
        if xml.buffer_position() > stated_bytes {
            return Err(damaged_file("a part is larger than it claims"));
        }
        match event {
            Ok(Event::Start(_)) if depth > 0 => depth += 1,
            Ok(Event::End(_)) if depth > 0 => depth -= 1,
            Ok(Event::Start(element)) => {
                items += 1;
                depth = matches!(element.local_name().as_ref(), "row" | "c" | "si").into();
                findings.has_hidden_rows |= depth > 0 && hidden::is_hidden(&element);
            }
            Ok(Event::Empty(_)) if depth == 0 => items += 1,
            Err(quick_xml::Error::Io(error)) => return Err(damaged_file(error)),
            // Bad XML matters only in a part that calamine reads, and calamine reports it there.
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
        if items > limits.items {
            return Err(limits.exceeded());
        }
    }
}

fn open_error(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
            Error::Unreadable("the file is password-protected; save a copy with no password".into())
        }
        error => damaged_file(error),
    }
}
