//! How the last days went, and which templates need a look.

pub mod page;
