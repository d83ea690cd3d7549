//! Work that comes in bulk: distributions, imports of codes, and grants.

pub mod code_cells;
pub mod code_import;
pub mod distribution;
pub mod grant;

/// How long a dry run keeps its rows, so that it can be started.
pub const DRY_RUN_KEPT_FOR: chrono::TimeDelta = chrono::TimeDelta::days(7);
