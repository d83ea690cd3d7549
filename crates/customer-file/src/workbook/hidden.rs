//! Which rows of a sheet are hidden, which calamine does not tell.

use std::fs::File;
use std::io::BufReader;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::damaged_file;
use crate::{Error, MAX_ROWS};

type Archive<'f> = ZipArchive<BufReader<&'f File>>;

/// One bit for each row.
#[derive(Default)]
pub(super) struct HiddenRows(Vec<u8>);

impl HiddenRows {
    /// For a workbook whose sizes have been checked.
    pub(super) fn of_sheet(file: &File, sheet: &str) -> Result<Self, Error> {
        let archive = &mut ZipArchive::new(BufReader::new(file)).map_err(damaged_file)?;
        let (mut hidden, mut number) = (Self::default(), 0_u32);
        let part = part_of_sheet(archive, sheet)?.ok_or_else(|| damaged_file("a sheet has no part"))?;
        for_each_element(archive, &part, "row", |row| {
            number = attribute(row, "r").and_then(|it| it.parse().ok()).unwrap_or(number.saturating_add(1));
            if is_hidden(row) && number <= MAX_ROWS {
                let byte = number as usize / 8;
                hidden.0.resize(hidden.0.len().max(byte + 1), 0);
                hidden.0[byte] |= 1 << (number % 8);
            }
        })?;
        Ok(hidden)
    }

    pub(super) fn contains(&self, number: u32) -> bool {
        self.0.get(number as usize / 8).is_some_and(|byte| byte & (1 << (number % 8)) != 0)
    }
}

pub(super) fn is_hidden(row: &BytesStart) -> bool {
    matches!(row.try_get_attribute("hidden"), Ok(Some(hidden)) if hidden.as_bool() == Some(true))
}

/// Follows the links from the package to its workbook, and from there to the sheet.
fn part_of_sheet(archive: &mut Archive, sheet: &str) -> Result<Option<String>, Error> {
    let is_workbook = |link: &BytesStart| attribute(link, "Type").is_some_and(|it| it.ends_with("/officeDocument"));
    let Some(workbook) = linked_part(archive, "", is_workbook)? else { return Ok(None) };
    let mut link_id = None;
    for_each_element(archive, &workbook, "sheet", |element| {
        if attribute(element, "name").as_deref() == Some(sheet) {
            link_id = attribute(element, "id");
        }
    })?;
    linked_part(archive, &workbook, |link| attribute(link, "Id") == link_id)
}

fn linked_part(
    archive: &mut Archive,
    from: &str,
    is_wanted: impl Fn(&BytesStart) -> bool,
) -> Result<Option<String>, Error> {
    let (folder, name) = from.split_at(from.rfind('/').map_or(0, |slash| slash + 1));
    let mut target = None;
    for_each_element(archive, &format!("{folder}_rels/{name}.rels"), "Relationship", |link| {
        if is_wanted(link) {
            target = attribute(link, "Target");
        }
    })?;
    Ok(target.map(|target| target.strip_prefix('/').map_or_else(|| format!("{folder}{target}"), str::to_owned)))
}

fn for_each_element(
    archive: &mut Archive,
    part: &str,
    name: &str,
    mut each: impl FnMut(&BytesStart),
) -> Result<(), Error> {
    // As calamine finds a part: in any case, and with either separator.
    let is_part = |raw: &[u8]| String::from_utf8_lossy(raw).replace('\\', "/").eq_ignore_ascii_case(part);
    let Some(index) = archive.file_names_raw().position(is_part) else { return Ok(()) };
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.by_index(index).map_err(damaged_file)?));
    xml.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match xml.read_event_into(&mut buffer).map_err(damaged_file)? {
            Event::Start(element) | Event::Empty(element) if element.local_name().as_ref() == name => each(&element),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// By its name without a prefix.
fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let found = attributes.with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}
