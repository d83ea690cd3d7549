//! Everything of one customer. There is no table of customers: one exists wherever their id does.

mod counts;
pub mod erasure;
pub mod erasure_pass;
pub mod export;
mod mentions;
pub mod merging;
mod rewriting;
mod tables;
mod transfer;

pub use counts::count;
