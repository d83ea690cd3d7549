//! Money, templates, coupons and their rules. Nothing here does I/O or reads a clock: the time is always an argument.

pub mod coupon;
pub mod distribution;
pub mod draft;
pub mod event;
pub mod input;
pub mod issuing;
pub mod money;
pub mod refusal;
pub mod template;

pub use refusal::{Invalid, Refusal};
