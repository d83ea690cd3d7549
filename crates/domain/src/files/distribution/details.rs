//! The parts of a distribution that no query filters on. They are stored as one document.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DistributionWarning, FileReading};
use crate::id::{CouponId, DistributionId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// `None` if version 0.1.0 read the file.
    pub reading: Option<FileReading>,
    /// About the file.
    pub warnings: Vec<DistributionWarning>,
    pub with_code: bool,
    pub expected: Option<ExpectedCounts>,
    /// The unfinished distributions of the same list, whose customers it skips.
    pub continues: Vec<DistributionId>,
    /// While it is being finished: the part of its report to go on from.
    pub finishing_from: Option<i32>,
    /// The last part of another distribution's report that the revocation has searched for its own customers.
    pub compared_up_to: Option<(DistributionId, i32)>,
    /// The template's highest coupon id when this last passed a customer over, so no coupon above it was in the way.
    /// Times cannot show that, since they come from the clocks of different processes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest_coupon_met: Option<CouponId>,
}

/// What a dry run counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ExpectedCounts {
    pub granted: i64,
    pub skipped: i64,
    pub rejected: i64,
}
