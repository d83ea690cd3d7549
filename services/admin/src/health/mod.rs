//! How the parts that work in the background are doing.

pub mod page;
