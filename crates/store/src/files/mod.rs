//! Work that comes in bulk: distributions, imports of codes, and grants.

pub mod distributions;
pub mod grants;
pub mod imports;
pub(crate) mod tables;
