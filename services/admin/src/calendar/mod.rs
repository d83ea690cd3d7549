//! What runs when.

pub mod page;
