use customer_file::Fault::{DamagedId, InvalidId};
use customer_file::Row;

use crate::upload::{bad, good, upload};

fn row_of(cell: &str) -> Row {
    upload(format!("name,customer_id\nAda,\"{}\"\n", cell.replace('"', "\"\""))).rows().remove(0)
}

#[test]
fn ordinary_ids_are_kept_exactly() {
    let longest = "界".repeat(128);
    for id in [
        "007",
        "12e45",
        "12e-45",
        "123456789012345678",
        "1.5",
        "1.0.0",
        "007.0",
        "+4915112",
        "=1+1",
        "a, b",
        "'t",
        "#1001",
        "#nadia",
        "nancy",
        "N",
        &longest,
    ] {
        assert_eq!(row_of(id), good(2, id));
    }
}

#[test]
fn what_an_export_added_is_taken_off() {
    for (cell, id) in [
        ("17850.0", "17850"),
        ("17850.00", "17850"),
        ("17850,0", "17850"),
        ("=\"007\"", "007"),
        ("'+49", "+49"),
        ("'8100000000001", "8100000000001"),
        ("'007", "007"),
        ("'A17", "A17"),
        ("`4200001", "4200001"),
        ("'ann'", "ann"),
        ("c1_x000D_\n", "c1"),
    ] {
        assert_eq!(row_of(cell), good(2, id));
    }
}

#[test]
fn what_a_spreadsheet_has_ruined_is_damaged() {
    for cell in ["1.23457E+17", "1,23457E+17", "1.2e17", "1E+17", "1234567890123456.0", "17,850", "17,850.00", "17.000"]
    {
        assert_eq!(row_of(cell), bad(2, cell, DamagedId));
    }
}

#[test]
fn a_cell_with_no_id_is_invalid_and_safe_to_store() {
    assert_eq!(row_of(" "), bad(2, "", InvalidId));
    assert_eq!(row_of("#N/A"), bad(2, "#N/A", InvalidId));
    assert_eq!(row_of("a\0b\nc"), bad(2, "a\u{FFFD}b\u{FFFD}c", InvalidId));
    assert_eq!(row_of(&"界".repeat(129)), bad(2, &"界".repeat(128), InvalidId));
}

#[test]
fn what_stands_for_no_value_is_not_a_customer() {
    let words = ["NULL", "(null)", r"\N", "nan", "NaN", "<NA>", "N/A", "n.a.", "None", "undefined", "FALSE"];
    let marks = ["-", "--", "—", "?", "#NV", "#WERT!", "#¡DIV/0!", "#Н/Д", "#####", "Err:502"];
    for cell in words.into_iter().chain(marks) {
        assert_eq!(row_of(cell), bad(2, cell, InvalidId));
    }
    assert_eq!(upload("NULL\n101\n").rows(), [bad(1, "NULL", InvalidId), good(2, "101")]);
}
