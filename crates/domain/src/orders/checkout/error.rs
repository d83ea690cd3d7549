//! Why an order cannot be planned.

use crate::orders::price::{Price, Unusable};
use crate::{Refusal, RuleError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlanError {
    Rule(RuleError),
    /// The coupons and codes that stop a hold, in the order of its request.
    Unusable(Vec<Unusable>),
    /// The coupons and codes that stop a late confirmation.
    LapsedAndUnusable(Vec<Unusable>),
    /// The total is not the expected one.
    PriceChanged(Box<Price>),
    /// The snapshot lacks a row or a lock, because the order changed after they were chosen. Choose and load again.
    Incomplete,
}

impl From<Refusal> for PlanError {
    fn from(refusal: Refusal) -> Self {
        Self::Rule(refusal.into())
    }
}
