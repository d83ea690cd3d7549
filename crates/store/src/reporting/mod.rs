//! What campaigns have earned and cost, and what a draft would.

pub mod forecasts;
pub mod results;
pub mod stats;
pub(crate) mod tables;
pub mod uplift;
