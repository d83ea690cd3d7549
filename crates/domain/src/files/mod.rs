//! Work that comes in bulk: distributions, imports of codes, and grants.

pub mod code_cells;
pub mod code_import;
pub mod distribution;
pub mod grant;
