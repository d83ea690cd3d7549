//! A marketplace's cart.

use serde_json::{Value, json};

pub const SHOPS: usize = 5;

/// The numbers wrap around, so any number names a shop.
pub fn shop_id(number: usize) -> String {
    format!("shop-{}", number % SHOPS)
}

/// Prices differ, so that splitting a discount has remainders to share out.
pub fn of(lines: usize) -> Value {
    let line = |number: usize| {
        let (unit_price, quantity) = (499 + number * 37 % 5000, 1 + number % 3);
        json!({"shop_id": shop_id(number), "sku": format!("SKU-{number}"), "unit_price": unit_price, "quantity": quantity})
    };
    testkit::app::cart((0..lines).map(line).collect())
}
