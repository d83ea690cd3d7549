//! Public data sets, read in place from the folder that `COUPONRY_TEST_DATA` names.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use testkit::app::{App, Tier};
use testkit::on_both_tiers;

use crate::distributions::counts;

on_both_tiers!(
    ignore = "needs the public data sets: run scripts/test",
    the_grocery_campaigns_fill_the_right_wallets,
    the_widest_grocery_coupon_can_be_created_and_looked_up,
);

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(std::path::Path::new(&std::env::var("COUPONRY_TEST_DATA").unwrap()).join(name)).unwrap()
}

/// The second column's values, by the first's.
fn grouped(name: &str) -> BTreeMap<String, Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in csv::Reader::from_reader(&*read(name)).records().map(Result::unwrap) {
        groups.entry(row[0].to_owned()).or_default().push(row[1].to_owned());
    }
    groups
}

async fn the_grocery_campaigns_fill_the_right_wallets(tier: Tier) {
    let app = App::start(tier).await;
    let campaigns = grouped("grocery-campaign-households.csv");
    let mut expected = BTreeMap::<&str, Vec<String>>::new();
    for (campaign, households) in &campaigns {
        let id = app.admin.template(json!({"name": campaign, "stock": null})).await;
        let file = households
            .iter()
            .fold("campaign_id,household_id\n".to_owned(), |file, id| file + campaign + "," + id + "\n");
        let upload = || app.admin.upload(&id, file.clone()).query("column", "household_id");
        let rows = households.len() as i64;

        assert_eq!(counts(&app.admin.distribute(upload()).await), [rows, rows, 0, 0]);
        upload().await.is_problem(409, "duplicate_distribution");
        assert_eq!(counts(&app.admin.distribute(upload().query("repeat", "true")).await), [rows, 0, rows, 0]);
        households.iter().for_each(|household| expected.entry(household).or_default().insert(0, campaign.clone()));
    }

    assert_eq!(
        (campaigns.len(), crate::count(&app.backing.sql().await, "SELECT count(*) FROM coupons").await),
        (27, 6589)
    );
    for (household, campaigns) in expected {
        let wallet = app.engine.wallet(household).await;
        assert_eq!(wallet.iter().map(|coupon| coupon["terms"]["name"].clone()).collect::<Vec<_>>(), campaigns);
    }
}

async fn the_widest_grocery_coupon_can_be_created_and_looked_up(tier: Tier) {
    let app = App::start(tier).await;
    let products = grouped("grocery-coupon-products.csv").into_values().max_by_key(Vec::len).unwrap();
    assert_eq!(products.len(), 14_477);

    let id = app.admin.template(json!({"skus": products})).await;

    assert_eq!(app.engine.look_up(&id).await.is(200)["sku_count"], BTreeSet::from_iter(products).len());
}
