//! Everything of one customer. There is no table of customers: one exists wherever their id does.

pub mod erasure;
pub mod export;
mod mentions;
mod rewriting;
mod tables;
mod transfer;

pub use transfer::merge;
