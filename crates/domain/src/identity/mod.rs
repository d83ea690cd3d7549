//! Shops, and who may act for them.

pub mod audit;
pub mod key;
pub mod person;
pub mod shop;
