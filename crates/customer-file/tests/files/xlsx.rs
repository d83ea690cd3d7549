use std::io::Cursor;

use customer_file::Fault::{DamagedId, DuplicateRow, InvalidId};
use rust_xlsxwriter::{Format, Formula, Workbook};

use crate::limits::archive;
use crate::upload::{bad, good, upload};

/// Sheets of one column each.
fn workbook(sheets: &[(&str, &[&str])]) -> Workbook {
    let mut workbook = Workbook::new();
    for (name, cells) in sheets {
        workbook.add_worksheet().set_name(*name).unwrap().write_column(0, 0, cells.iter().copied()).unwrap();
    }
    workbook
}

fn saved(mut workbook: Workbook) -> Vec<u8> {
    workbook.save_to_buffer().unwrap()
}

fn compound_file(stream: &str) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream(stream).unwrap();
    file.into_inner().into_inner()
}

#[test]
fn a_table_is_found_below_a_title_and_keeps_its_row_numbers() {
    let mut workbook = workbook(&[("List", &["Spring mailing"])]);
    let sheet = workbook.worksheet_from_index(0).unwrap();
    sheet.write_row(2, 1, ["Name", "Customer ID"]).unwrap();
    sheet.write_row(3, 1, ["Ada", " 007 ", "a note"]).unwrap();
    sheet.write_blank(4, 2, &Format::new().set_bold()).unwrap();
    sheet.write_row(6, 1, ["Guest"]).unwrap();
    sheet.write_row(7, 1, ["Ada", "007"]).unwrap();

    assert_eq!(upload(saved(workbook)).rows(), [good(4, "007"), bad(7, "", InvalidId), bad(8, "007", DuplicateRow)]);
}

#[test]
fn only_a_whole_number_of_up_to_15_digits_is_an_id() {
    let mut workbook = workbook(&[("List", &["user_id"])]);
    let sheet = workbook.worksheet_from_index(0).unwrap();
    sheet.write_column(1, 0, [17850.0, 999_999_999_999_999.0, 1e15, 1.5]).unwrap();
    sheet.write_with_format(5, 0, 45000, &Format::new().set_num_format("d-mmm")).unwrap();
    sheet.write(6, 0, true).unwrap();
    sheet.write(7, 0, Formula::new("=40+2").set_result("42")).unwrap();
    sheet.write(8, 0, Formula::new("=NA()").set_result("#N/A")).unwrap();

    let expected = [
        good(2, "17850"),
        good(3, "999999999999999"),
        bad(4, "1000000000000000", DamagedId),
        bad(5, "1.5", DamagedId),
        bad(6, "2023-03-15", DamagedId),
        bad(7, "TRUE", InvalidId),
        good(8, "42"),
        bad(9, "#N/A", InvalidId),
    ];
    assert_eq!(upload(saved(workbook)).rows(), expected);
}

#[test]
fn the_visible_sheet_with_ids_is_chosen() {
    let mut book = workbook(&[("Notes", &["Read me"]), ("Old", &["user_id", "c0"]), ("List", &["user_id", "c1"])]);
    book.worksheet_from_index(1).unwrap().set_hidden(true);
    let file = saved(book);
    assert_eq!(upload(&file).ids(), ["c1"]);
    let reading = upload(&file).reading();
    assert_eq!((reading.sheet.unwrap(), reading.ignored_sheets), ("List".into(), vec!["Notes".into(), "Old".into()]));
    assert_eq!(upload(saved(workbook(&[("Blank", &[]), ("List", &["c1", "c2"])]))).ids(), ["c1", "c2"]);
}

#[test]
fn two_sheets_with_ids_are_refused_until_one_is_chosen() {
    let file = saved(workbook(&[("Opted out", &["user_id", "c1"]), ("Winners", &["user_id", "c2"])]));
    upload(&file).assert_unreadable("set `sheet` to one of \"Opted out\", \"Winners\"");
    upload(&file).sheet("Losers").assert_unreadable("no sheet is named \"Losers\"");
    assert_eq!(upload(&file).sheet("winners").ids(), ["c2"]);
}

#[test]
fn a_file_that_is_no_usable_workbook_says_why() {
    let whole = saved(workbook(&[("List", &["c1"])]));
    upload(&whole[..whole.len() / 2]).assert_unreadable("truncated");
    upload(saved(workbook(&[("List", &[])]))).assert_unreadable("empty");
    upload(compound_file("EncryptedPackage")).assert_unreadable("password-protected");
    upload(compound_file("Workbook")).assert_unreadable(".xls format");
    upload(archive("xl/workbook.bin", "")).assert_unreadable("is an Excel binary workbook (.xlsb)");
    upload(archive("content.xml", "")).assert_unreadable("(.ods)");
    upload(archive("customers.csv", "c1\n")).assert_unreadable("not an xlsx workbook");
}

#[test]
fn a_corrupted_byte_never_changes_the_ids() {
    let whole = saved(workbook(&[("List", &["user_id", "c1", "c2"])]));
    for at in (4..whole.len()).step_by(7) {
        let mut corrupted = whole.clone();
        corrupted[at] ^= 0x15;
        if let Ok(rows) = upload(corrupted).outcome() {
            assert_eq!(rows, [good(2, "c1"), good(3, "c2")], "byte {at}");
        }
    }
}

#[test]
fn a_known_header_does_not_choose_between_two_lists() {
    for wanted in [&["Member", "c2"][..], &["c2"], &["ann", "bob"]] {
        let file = saved(workbook(&[("Send", wanted), ("Do not send", &["customer_id", "c1"])]));
        upload(&file).assert_unreadable("set `sheet` to one of \"Send\", \"Do not send\"");
    }
}

#[test]
fn a_wrapped_header_is_read_with_a_space() {
    for header in ["Customer\nID", "Customer\r\nID", "Customer_x000D_\nID"] {
        let reading = upload(saved(workbook(&[("List", &[header, "c1"])]))).reading();
        assert_eq!((reading.column.header.unwrap(), reading.first_ids.len()), ("Customer ID".into(), 1));
    }
}

#[test]
fn a_workbook_whose_two_times_for_a_part_differ_is_read() {
    let mut file = saved(workbook(&[("List", &["user_id", "c1", "c2"])]));
    let headers: Vec<_> = (0..file.len()).filter(|at| file[*at..].starts_with(b"PK\x03\x04")).collect();
    // The time is 10 bytes into a part's header, and counts in steps of 2 seconds.
    headers.into_iter().for_each(|at| file[at + 10] ^= 1);

    assert_eq!(upload(file).ids(), ["c1", "c2"]);
}

#[test]
fn a_sheet_with_hidden_ids_is_refused() {
    let cells = ["user_id", "c1", "c2", "c3"];
    let mut book = workbook(&[("All", &cells), ("Ann & Bo", &cells)]);
    for row in [1, 3, 9] {
        book.worksheet_from_index(1).unwrap().set_row_hidden(row).unwrap();
    }
    let file = saved(book);

    upload(&file).sheet("Ann & Bo").assert_unreadable("row 2 is hidden");
    assert_eq!(upload(&file).sheet("All").ids(), ["c1", "c2", "c3"]);
}

#[test]
fn numbers_shown_with_leading_zeros_are_damaged() {
    let mut book = workbook(&[("List", &["user_id"])]);
    let cells = [(7, "00000"), (42, "000-000"), (12345, "00000"), (8, "0.00"), (9, "[$-409]0\" of 100\"")];
    for (row, (number, format)) in (1..).zip(cells) {
        let format = Format::new().set_num_format(format);
        book.worksheet_from_index(0).unwrap().write_with_format(row, 0, number, &format).unwrap();
    }
    let file = saved(book);

    let faults = Vec::from_iter(upload(&file).rows().into_iter().map(|row| row.fault));
    assert_eq!(faults, [Some(DamagedId), Some(DamagedId), None, None, None]);
}
