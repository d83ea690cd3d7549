//! A confirmed order, for those who read many.

use chrono::{DateTime, Utc};

use crate::orders::cart::Cart;
use crate::orders::price::Price;

pub struct PastOrder {
    /// Empty for a visitor.
    pub customer_id: String,
    pub cart: Cart,
    pub price: Price,
    /// What it was before each of its amendments.
    pub earlier: Vec<EarlierOrder>,
    pub created_at: DateTime<Utc>,
}

pub struct EarlierOrder {
    pub cart: Cart,
    pub price: Price,
    pub until: DateTime<Utc>,
}

impl PastOrder {
    /// As it was after so many amendments.
    pub fn after(&self, amendments: i64) -> (&Cart, &Price) {
        self.earlier.get(amendments as usize).map_or((&self.cart, &self.price), |it| (&it.cart, &it.price))
    }
}
