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
fn several_columns_need_a_header() {
    upload("c1,Ada\nc2,Bo\n").assert_unreadable("\"c1\", \"Ada\"");
    upload("c1\tAda\nc2\tBo\n").assert_unreadable("\"c1\", \"Ada\"");
}

#[test]
fn ids_above_the_header_are_not_dropped() {
    upload("101\n102\ncustomer_id\nx9\n").assert_unreadable("the header is on row 3");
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
