//! The life of an order, as pure functions.
//!
//! Each `plan_…` function takes a [`Snapshot`] of what the store has loaded, and gives its result with a [`Plan`] of
//! what to write. The snapshot then shows that plan carried out, so that it can serve the next order of a group. After
//! an error it is as it was.

mod amend;
mod candidates;
mod code_uses;
mod confirm;
mod error;
mod hold;
mod named;
mod plan;
mod planner;
mod put_forward;
mod quote;
mod records;
mod refund;
mod release;
mod reserve;
mod snapshot;

pub use amend::{Amend, plan_amendment};
pub use candidates::WalletCoupon;
pub use confirm::plan_confirm;
pub use error::PlanError;
pub use hold::{Hold, plan_hold};
pub use named::Named;
pub use plan::{Amended, Change, Context, Plan, RedemptionChange};
pub use quote::{Quote, quote};
pub use records::{Answer, CouponUse, KeptReply, RedemptionRecord};
pub use refund::{Refunding, plan_refund};
pub use release::{plan_lapse, plan_release, plan_void};
pub use snapshot::Snapshot;
