//! Locations, follows, likes and check-ins.

pub mod check_in;
pub mod interest;
pub mod location;
