//! Money, templates, coupons and their rules. Nothing here does I/O or reads a clock: the time is always an argument.
//!
//! It has the subjects of `store`, and each uses only those before it. The files beside them are words that all of them use.

pub mod automations;
pub mod customers;
pub mod discovery;
pub mod events;
pub mod files;
pub mod id;
pub mod identity;
pub mod input;
pub mod money;
pub mod offers;
pub mod orders;
pub mod page;
pub mod refusal;
pub mod reporting;
pub mod time_zone;

pub use refusal::{Invalid, Refusal, RuleError};
