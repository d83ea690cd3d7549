use std::collections::HashSet;
use std::ops::ControlFlow;

use customer_file::Fault::{DamagedId, DuplicateRow};

use crate::upload::{bad, good, upload};

#[test]
fn the_first_occurrence_of_a_cleaned_id_is_the_good_one() {
    let rows = upload("c1\n7\n c1 \nC1\n7.0\n007\n").rows();
    let expected = [
        good(1, "c1"),
        good(2, "7"),
        bad(3, "c1", DuplicateRow),
        good(4, "C1"),
        bad(5, "7", DuplicateRow),
        good(6, "007"),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_bad_cell_keeps_its_own_fault_however_often_it_appears() {
    let rows = upload("1.2E+17\n1.2E+17\n").rows();
    assert_eq!(rows, [bad(1, "1.2E+17", DamagedId), bad(2, "1.2E+17", DamagedId)]);
}

#[test]
fn duplicates_are_exact_in_a_file_that_spills_to_disk() {
    let ids: Vec<_> = (0..200_000_u64).map(|n| format!("customer-{}", n * n % 150_001)).collect();
    let rows = upload(ids.join("\r\n")).rows();

    assert_eq!(rows.len(), ids.len());
    let mut seen = HashSet::new();
    for ((number, id), row) in (1..).zip(&ids).zip(rows) {
        assert_eq!(row, if seen.insert(id) { good(number, id) } else { bad(number, id, DuplicateRow) });
    }
}

#[test]
fn the_caller_can_stop_early() {
    let mut rows = Vec::new();
    let outcome = upload("c1\nc2\n").each(|row| {
        rows.push(row);
        ControlFlow::Break(())
    });
    assert!(outcome.is_ok());
    assert_eq!(rows, [good(1, "c1")]);
}
