//! The life of an order, as pure functions.
//!
//! Each `plan_…` function takes a [`Snapshot`] of what the store has loaded, and gives its result with a [`Plan`] of
//! what to write. The snapshot then shows that plan carried out, so that it can serve the next order of a group. After
//! an error it is as it was.

mod candidates;
mod confirm;
mod error;
mod hold;
mod named;
mod plan;
mod planner;
mod quote;
mod records;
mod refund;
mod release;
mod reserve;
mod snapshot;

pub use candidates::WalletCoupon;
pub use confirm::plan_confirm;
pub use error::PlanError;
pub use hold::{Hold, plan_hold};
pub use named::Named;
pub use plan::{Change, Context, Plan, RedemptionChange};
pub use quote::{Quote, quote};
pub use records::{CouponUse, RedemptionRecord, RefundRecord};
pub use refund::{RefundResult, plan_refund};
pub use release::{plan_lapse, plan_release, plan_void};
pub use snapshot::Snapshot;
