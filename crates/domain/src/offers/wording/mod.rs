//! An offer in plain English. Customers and merchants are told different things about it, in the same phrases.

pub mod for_customers;
pub mod for_merchants;
pub mod headline;
pub mod numbers;
pub mod phrases;
