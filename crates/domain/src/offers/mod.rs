//! Templates, their codes, and their coupons.

pub mod book;
pub mod campaign;
pub mod code;
pub mod code_pattern;
pub mod code_text;
mod contradictions;
pub mod coupon;
pub mod coupon_code;
mod definition;
pub mod depth;
pub mod discount;
pub mod draft;
pub mod issuing;
pub mod limit_period;
pub mod limits;
pub mod membership;
pub mod particulars;
pub mod promo_code;
pub mod quantity;
pub mod schedule;
pub mod sets;
pub mod skus;
pub mod tags;
pub mod template;
pub mod template_change;
pub mod terms;
pub mod wording;
