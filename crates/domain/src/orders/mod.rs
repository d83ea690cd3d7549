//! Carts, their prices, and what becomes of an order.

pub mod cart;
pub mod checkout;
pub mod ledger;
pub mod listing;
pub mod price;
pub mod pricing;
pub mod redemption;
pub mod refund;
pub mod split;
pub mod trial;
