//! Templates, their codes, and their coupons.

pub mod announce;
pub(crate) mod assignments;
pub mod codes;
pub mod coupons;
pub mod drafts;
pub mod experiments;
pub mod issuing;
pub(crate) mod tables;
pub mod takings;
pub mod templates;
