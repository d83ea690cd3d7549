//! Carts from a day of real invoices. They have no tags, so each SKU is given a category and a brand.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::offers::{BRANDS, CATEGORIES, pick};

const INVOICES: &str = "online-retail-2010-12-01.csv";
const MAX_LINES: usize = 60;

pub struct Line {
    sku: String,
    unit_price: i64,
    quantity: i64,
}

/// Returns and stock corrections are no sales.
pub fn read(folder: &Path) -> anyhow::Result<Vec<Vec<Line>>> {
    let mut sales = BTreeMap::<String, Vec<Line>>::new();
    for row in csv::Reader::from_path(folder.join(INVOICES))?.records() {
        let row = row?;
        let (quantity, unit_price) = (row[3].parse()?, (row[5].parse::<f64>()? * 100.0).round() as i64);
        if !row[0].starts_with('C') && quantity > 0 && unit_price > 0 {
            sales.entry(row[0].to_owned()).or_default().push(Line { sku: row[1].to_owned(), unit_price, quantity });
        }
    }
    Ok(sales.into_values().filter(|lines| lines.len() <= MAX_LINES).collect())
}

pub fn largest(quantity: impl Fn(i64) -> i64) -> Vec<Line> {
    let line = |number: i64| Line {
        sku: format!("SKU-{number}"),
        unit_price: 99 + number * 37 % 2000,
        quantity: quantity(number),
    };
    (0..domain::orders::cart::MAX_LINES as i64).map(line).collect()
}

/// Every other cart is a member's.
pub fn quote(number: usize, lines: &[Line], shop_id: &str) -> Value {
    let line = |(place, Line { sku, unit_price, quantity }): (usize, &Line)| {
        let tags = [
            format!("category:{}", pick("category", sku, CATEGORIES)),
            format!("brand:{}", pick("brand", sku, BRANDS)),
        ];
        json!({"id": place.to_string(), "shop_id": shop_id, "sku": sku, "unit_price": unit_price, "quantity": quantity, "tags": tags})
    };
    let (lines, tags) = (Vec::from_iter(lines.iter().enumerate().map(line)), &["member"][number % 2..]);
    json!({"cart": {"currency": "EUR", "tags": tags, "lines": lines}, "automatic": true})
}
