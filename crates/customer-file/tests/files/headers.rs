use customer_file::Fault::InvalidId;

use crate::upload::{bad, good, upload};

#[test]
fn a_known_header_is_found_in_any_case_or_spacing() {
    for header in ["CustomerID", "Customer Id", "CUSTOMER-ID", "user_id", "userId", "用户ID", "用户 id", "用户ＩＤ"]
    {
        assert_eq!(upload(format!("order,{header}\n9,c1\n")).ids(), ["c1"], "{header}");
    }
}

#[test]
fn unknown_columns_are_listed_until_one_is_chosen() {
    let file = "Mailing list\ncampaign_id;household_id\n1;105\n";
    upload(file).assert_unreadable("\"campaign_id\", \"household_id\"");
    upload(file).column(" ").assert_unreadable("\"campaign_id\", \"household_id\"");
    upload(file).column("home").assert_unreadable("no column is named \"home\"");
    assert_eq!(upload(file).column("Household ID").rows(), [good(3, "105")]);
}

#[test]
fn two_id_columns_are_refused_until_one_is_chosen() {
    let file = "customer_id,user_id\nc1,u1\n";
    upload(file).assert_unreadable("\"customer_id\", \"user_id\"");
    assert_eq!(upload(file).column("user_id").ids(), ["u1"]);
    upload("user_id,User ID\nu1,u2\n").column("user_id").assert_unreadable("more than one column");
}

#[test]
fn a_preamble_is_not_taken_for_the_header() {
    let report = "User ID,jsmith\n\nname,customer_id\nAda,c1\n";
    upload(report).assert_unreadable("more than one row");
    assert_eq!(upload(report).column("customer_id").ids(), ["c1"]);
    assert_eq!(upload("Customer ID\nname,customer_id\nAda,c1\n").ids(), ["c1"]);
}

#[test]
fn an_unknown_heading_over_a_lone_column_gets_no_coupon() {
    for (heading, ids) in [
        ("household_id", "105\n1238"),
        ("email", "ada@example.com\nbo@example.com"),
        ("Kundennummer", "105\n1238"),
        ("Usernames", "ada\nbo"),
        ("shopify_id", "ada\nbo"),
        ("Column1", "105\n1238"),
        ("Spring 2031", "105\n1238"),
        ("Mailing2031", "105\n1238\n77"),
        ("Q3-2031", "c1\nc2\nc3"),
        ("List2", "ada@example.com\nb.o@example.com\ncy3@example.com"),
    ] {
        let file = format!("{heading}\n{ids}\n");
        upload(&file).assert_unreadable(&format!("row 1 holds \"{heading}\""));
        assert_eq!(upload(&file).column(heading).ids().join("\n"), ids);
    }
}

#[test]
fn a_lone_column_of_ids_needs_no_header() {
    for ids in ["david\ningrid", "user_a\nuser_b", "customer1\ncustomer2", "auth0|5f7c\nauth0|9a1b", "a@b.example", "7"]
    {
        assert_eq!(upload(ids).ids().join("\n"), ids);
    }
}

#[test]
fn several_columns_with_no_header_are_chosen_by_number() {
    for file in ["c1,Ada\nc2,Bo\n", "c1\tAda\nc2\tBo\n"] {
        upload(file)
            .assert_unreadable("`column_number` to the one with the ids: 1 starts with \"c1\", 2 starts with \"Ada\"");
        assert_eq!(upload(file).column_number(1).ids(), ["c1", "c2"]);
        upload(file).column_number(3).assert_unreadable("column 3 is empty");
        upload(file).column_number(1).column("c1").assert_unreadable("not both");
        upload(file).header_row(1).assert_unreadable("needs `column_number`");
    }
}

#[test]
fn a_note_beside_one_id_loses_none() {
    let ids: Vec<_> = (101..=140).map(|id| id.to_string()).collect();
    let file = ids.join("\n").replace("110", "110,call first");

    upload(&file).assert_unreadable("1 starts with \"101\", 2 starts with \"call first\"");
    upload(&file).column("110").assert_unreadable("below what look like ids");
    assert_eq!(upload(&file).column_number(1).ids(), ids);
    assert_eq!(upload(&file).column("call first").reading().ignored_row_count, 9);
    assert_eq!(upload(file + "\n17,850").column_number(1).rows()[40], bad(41, "17", InvalidId));
}

#[test]
fn a_numbered_column_whose_first_cell_may_be_a_heading_needs_its_header_row() {
    let file = "Kunde,Name\nann,Ada\nbob,Bo\n";
    upload(file).column_number(1).assert_unreadable("row 1 holds \"Kunde\"");
    assert_eq!(upload(file).column_number(1).header_row(1).ids(), ["ann", "bob"]);
    assert_eq!(upload("admin\n101\n102\n").column_number(1).header_row(0).ids(), ["admin", "101", "102"]);
    assert_eq!(upload("user_id,User ID\nu1,u2\n").column_number(2).ids(), ["u2"]);
}

#[test]
fn a_blank_first_header_loses_no_row() {
    assert_eq!(upload(",customer_id\n0,101\n1,102\n").ids(), ["101", "102"]);

    let indexed = ",household\n0,105\n1,1238\n";
    upload(indexed).assert_unreadable("columns seen: \"household\"");
    assert_eq!(upload(indexed).column("household").ids(), ["105", "1238"]);

    upload(",0\n0,105\n1,1238\n").column_number(2).assert_unreadable("row 1 holds \"0\"");

    let ids_as_index = ",name\nc1,Ada\nc2,Bo\n";
    upload(ids_as_index)
        .assert_unreadable("columns seen: \"name\"; or, if the ids have no header, set `column_number`");
    assert_eq!(upload(ids_as_index).column_number(1).ids(), ["c1", "c2"]);
    assert_eq!(upload(ids_as_index).column("c1").warnings(), [("ids_not_read", 1)]);
}

#[test]
fn ids_above_the_header_are_refused_or_counted() {
    let sorted = "101\n102\ncustomer_id\nx9\n";
    upload(sorted).assert_unreadable("the header is on row 3");
    assert_eq!(
        upload(sorted).column_number(1).header_row(0).rows()[2..],
        [bad(3, "customer_id", InvalidId), good(4, "x9")]
    );

    for (file, count) in [
        ("101\ncustomer_id\n102\n", 1),
        ("My list\n101\n102\ncustomer_id\n103\n", 2),
        ("ann\nbob\ncustomer_id\ndan\n", 2),
    ] {
        assert_eq!(upload(file).warnings(), [("ids_not_read", count)], "{file:?}");
    }
}

#[test]
fn a_wrapped_header_is_read_with_a_space() {
    for line_break in ["\n", "\r\n", " \n", "_x000D_\n"] {
        let wrapped = |file: &str| upload(file.replace('⏎', line_break));
        assert_eq!(wrapped("Name,\"Customer⏎ID\"\nAda,c1\n").rows(), [good(2, "c1")]);
        for file in ["\"Member⏎no\",Name\nc1,Ada\n", "\"Member⏎no\";Name\nc1;Ada\n"] {
            wrapped(file).assert_unreadable("columns seen: \"Member no\", \"Name\"");
            assert_eq!(wrapped(file).column("Member no").rows(), [good(2, "c1")]);
        }
    }
}

#[test]
fn a_footer_is_not_a_customer() {
    for footer in ["40 rows exported", "(3 rows)", "End of report", "Exported: today", "Total:3", "共3条记录"] {
        for ids in ["customer_id\n101\n102\n103", "101\n102\n103", "customer_id\nann\nbob\ncy"] {
            let mut rows = upload(format!("{ids}\n\n{footer}\n")).rows();
            let last = rows.pop().unwrap();
            assert_eq!((last.id.as_str(), last.fault), (footer, Some(InvalidId)));
            assert!(rows.len() == 3 && rows.iter().all(|row| row.fault.is_none()), "{rows:?}");
        }
    }
    assert_eq!(upload("user_id\nPaste below\nc1\nc2\nc3\nPage 1\n").warnings(), [("notes_among_ids", 2)]);
}

#[test]
fn ids_may_have_spaces_where_they_are_not_notes() {
    for ids in ["AB 101\nAB 102\nAB 103", "ann\nMary Jane\nbob\nJean de Ville"] {
        assert_eq!(upload(format!("customer_id\n{ids}")).ids().join("\n"), ids);
    }
}

#[test]
fn a_total_is_not_a_customer() {
    let rows = upload("customer_id,spend\nc1,5\nGrand Total,5\n").rows();
    assert_eq!(rows, [good(2, "c1"), bad(3, "Grand Total", InvalidId)]);
}

#[test]
fn a_repeated_header_is_not_a_customer() {
    let rows = upload("customer_id\nc1\n\u{FEFF}customer_id\nc2\n").rows();
    assert_eq!(rows, [good(2, "c1"), bad(3, "customer_id", InvalidId), good(4, "c2")]);
    let rows = upload("customer_id\ncustomer_id\nc1\n").rows();
    assert_eq!(rows, [good(3, "c1")]);
}

#[test]
fn the_header_below_a_title_is_not_a_customer() {
    let rows = upload("May mailing\nMember no\n101\n102\n").column("May mailing").rows();
    assert_eq!(rows, [bad(2, "Member no", InvalidId), good(3, "101"), good(4, "102")]);
}
