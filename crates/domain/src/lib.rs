//! Money, templates, coupons and their rules. Nothing here does I/O or reads a clock: the time is always an argument.

pub mod audit;
pub mod cart;
pub mod checkout;
pub mod code;
pub mod coupon;
pub mod discount;
pub mod distribution;
pub mod draft;
pub mod event;
pub mod grant;
pub mod id;
pub mod input;
pub mod issuing;
pub mod key;
pub mod ledger;
pub mod money;
pub mod page;
pub mod price;
pub mod pricing;
pub mod promo_code;
pub mod redemption;
pub mod refund;
pub mod refusal;
pub mod schedule;
pub mod shop;
pub mod split;
pub mod stats;
pub mod tags;
pub mod template;
pub mod template_change;
pub mod terms;
pub mod trial;

pub use refusal::{Invalid, Refusal, RuleError};
