//! What campaigns have earned and cost, and what a draft would.

pub mod forecast;
pub mod results;
pub mod stats;
pub mod uplift;
