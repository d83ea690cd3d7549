use std::collections::HashSet;
use std::env;
use std::fs::File;
use std::path::Path;

use customer_file::Fault::{DamagedId, InvalidId};

use crate::upload::Upload;

fn open(name: &str) -> Upload {
    let folder = env::var_os("COUPONRY_TEST_DATA").expect("COUPONRY_TEST_DATA names the folder of real data");
    File::open(Path::new(&folder).join(name)).unwrap().into()
}

#[test]
#[ignore = "needs COUPONRY_TEST_DATA"]
fn a_day_of_invoices_has_98_customers() {
    let rows = open("online-retail-2010-12-01.csv").rows();
    let customers: Vec<_> = rows.iter().filter(|row| row.fault.is_none()).map(|row| row.id.as_str()).collect();

    assert_eq!(customers.len(), 98);
    assert!(customers.contains(&"17850"));
    assert!(rows.iter().any(|row| row.id.is_empty()));
    assert!(rows.iter().all(|row| row.id.is_empty() == (row.fault == Some(InvalidId)) && row.fault != Some(DamagedId)));
}

#[test]
#[ignore = "needs COUPONRY_TEST_DATA"]
fn campaign_mailings_are_read_once_their_column_is_named() {
    open("grocery-campaign-households.csv").assert_unreadable("\"campaign_id\", \"household_id\"");

    let rows = open("grocery-campaign-households.csv").column("household_id").rows();
    let households: HashSet<_> = rows.iter().map(|row| &row.id).collect();
    assert_eq!(rows.len(), 6589);
    assert_eq!(rows.iter().filter(|row| row.fault.is_none()).count(), households.len());
}
