//! Money, templates, coupons and their rules. Nothing here does I/O or reads a clock: the time is always an argument.

pub mod cart;
pub mod code;
pub mod coupon;
pub mod distribution;
pub mod draft;
pub mod event;
pub mod grant;
pub mod id;
pub mod input;
pub mod issuing;
pub mod key;
pub mod money;
pub mod page;
pub mod price;
pub mod pricing;
pub mod redemption;
pub mod refund;
pub mod refusal;
pub mod split;
pub mod template;

pub use refusal::{Invalid, Refusal, RuleError};
