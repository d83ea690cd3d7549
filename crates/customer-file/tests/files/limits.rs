use std::io::{Cursor, Write};

use customer_file::{MAX_BYTES, MAX_COLUMNS, MAX_LINE_BYTES, MAX_ROWS, MAX_SHARED_STRINGS, MAX_UNPACKED_BYTES};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::upload::{Upload, upload};

pub fn archive(part: &str, contents: &str) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(part, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    archive.write_all(contents.as_bytes()).unwrap();
    archive.finish().unwrap().into_inner()
}

/// Rewrites the unpacked size that the archive's directory states for its only part.
fn claiming(size: u64, mut archive: Vec<u8>) -> Vec<u8> {
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[entry + 24..entry + 28].copy_from_slice(&u32::try_from(size).unwrap().to_le_bytes());
    archive
}

#[test]
fn an_oversized_file_is_refused() {
    let file = tempfile::tempfile().unwrap();
    file.set_len(MAX_BYTES + 1).unwrap();
    Upload::from(file).assert_too_large("larger than 1024 MiB");
}

#[test]
#[ignore = "slow"]
fn one_row_too_many_is_refused() {
    upload("\0\n".repeat(MAX_ROWS as usize + 1).replacen('\0', "user_id\n\0", 1)).assert_too_large("20000000 rows");
}

#[test]
fn a_line_may_reach_the_limit_but_not_pass_it() {
    let file = |bytes: usize| format!("customer_id,note\nc1,{}\n", "x".repeat(bytes - "c1,".len()));
    assert_eq!(upload(file(MAX_LINE_BYTES)).ids(), ["c1"]);
    upload(file(MAX_LINE_BYTES + 1)).assert_unreadable("row 2 is longer than 1 MiB");
    upload(format!("customer_id\n\"{}", "c1\n".repeat(MAX_LINE_BYTES))).assert_unreadable("quote");
}

#[test]
fn a_row_may_be_as_wide_as_a_spreadsheet() {
    let file = |columns: usize| format!("customer_id\nc1{}\n", ",".repeat(columns - 1));
    assert_eq!(upload(file(MAX_COLUMNS)).ids(), ["c1"]);
    upload(file(MAX_COLUMNS + 1)).assert_unreadable("row 2 has more than 16384 columns");
}

#[test]
fn a_workbook_that_unpacks_too_far_is_refused_whatever_it_claims() {
    let sheet = archive("xl/worksheets/sheet1.xml", &"<row/>".repeat(10_000));
    upload(claiming(MAX_UNPACKED_BYTES + 1, sheet.clone())).assert_too_large("unpacks to more than");
    upload(claiming(100, sheet)).assert_unreadable("damaged");
}

#[test]
fn a_workbook_with_a_huge_row_is_refused() {
    let runs = "<r><t>text</t></r>".repeat(MAX_LINE_BYTES / 10);
    upload(archive("xl/worksheets/sheet1.xml", &format!("<row><c><is>{runs}</is></c></row>")))
        .assert_too_large("a row");
}

#[test]
fn a_workbook_with_too_many_texts_is_refused() {
    let strings = format!("<sst>{}</sst>", "<si/>".repeat(MAX_SHARED_STRINGS as usize + 1));
    upload(archive("xl/sharedStrings.xml", &strings)).assert_too_large("distinct texts");
}
