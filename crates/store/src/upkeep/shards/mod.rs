//! Spreading the large tables over the workers of Citus.

pub mod conversion;
mod obstacles;
