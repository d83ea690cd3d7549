//! Carts, their prices, and what becomes of an order.

pub mod allowance;
pub mod amendment;
pub mod cart;
pub mod checkout;
pub mod ledger;
pub mod listing;
pub mod past;
pub mod price;
pub mod pricing;
pub mod redemption;
pub mod refund;
pub mod split;
pub mod trial;
