use customer_file::{Column, Excerpt};

use crate::upload::upload;

fn shown(excerpts: &[Excerpt]) -> Vec<(u32, &str)> {
    excerpts.iter().map(|excerpt| (excerpt.row, excerpt.text.as_str())).collect()
}

#[test]
fn a_reading_says_what_was_read_and_what_was_not() {
    let rows: String = (1..=20).map(|n| format!("Name {n};c{n}\n")).collect();

    let reading = upload(format!("Spring mailing;by Ada\n\nName;Customer ID\n{rows}Again;c1\nGuest;NULL\n")).reading();

    assert_eq!((reading.sheet, reading.header_row), (None, Some(3)));
    assert_eq!(reading.column, Column { number: 2, header: Some("Customer ID".into()) });
    assert_eq!(shown(&reading.first_ids), [(4, "c1"), (5, "c2"), (6, "c3"), (7, "c4"), (8, "c5")]);
    assert_eq!(shown(&reading.last_ids), [(19, "c16"), (20, "c17"), (21, "c18"), (22, "c19"), (23, "c20")]);
    assert_eq!((reading.ignored_row_count, shown(&reading.ignored_rows)), (1, vec![(1, "Spring mailing, by Ada")]));
    assert_eq!(reading.ignored_columns, [Column { number: 1, header: Some("Name".into()) }]);
    assert_eq!(reading.warnings, []);
}

#[test]
fn a_first_cell_that_is_taken_for_an_id_is_pointed_out() {
    let warning = upload("VIPs\nann\nbob\n").reading().warnings.remove(0);
    assert!(warning.code == "no_header" && warning.message.contains("\"VIPs\" on row 1"), "{warning:?}");
}

#[test]
fn an_id_that_is_unlike_the_others_is_pointed_out() {
    let warning = upload("user_id\n101\n102\nguest\n103\n104\n").reading().warnings.remove(0);
    assert!(warning.code == "unusual_ids" && warning.message.contains("\"guest\" on row 4"), "{warning:?}");
    assert_eq!(upload("user_id\n101\nann\nbob\n102\n").warnings(), []);
}

#[test]
fn a_list_is_known_by_its_set_of_ids() {
    let hash = |file: &str| upload(file).reading().list_hash;

    assert_eq!(hash("c1\n7\n"), hash("name;user_id\r\nAda;7.0\r\nBo;c1\r\nBo;c1\r\nGuest;NULL\r\n"));
    assert_ne!(hash("c1\n7\n"), hash("c1\n7\n8\n"));
    assert_ne!(hash("c1\n7\n"), hash("c17\n"));
    assert_eq!(hash("user_id\nNULL\n"), None);
}
