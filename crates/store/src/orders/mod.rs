//! Carts, their prices, and what becomes of an order.

pub mod checkout;
pub mod coupon_search;
pub mod ledger;
mod names;
pub mod redemptions;
pub(crate) mod tables;
pub mod takings;
