//! A distribution: a file of customers who are each granted a coupon.

mod details;
mod reading;
mod record;
mod row;
mod same_list;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::details::{Details, ExpectedCounts};
pub use self::reading::{DistributionWarning, FileColumn, FileExcerpt, FileReading};
pub use self::record::{DistributionRecord, FollowUp, RESEND_AFTER};
pub use self::row::{Row, RowReason};
pub use self::same_list::SameList;
use crate::id::{DistributionId, TemplateId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DistributionStatus {
    Scheduled,
    Running,
    Completed,
    Cancelled,
    Revoking,
    Revoked,
    Failed,
}

// The fields that version 0.1.0 lacks are not required, since its events and its kept replies are still read.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Distribution {
    #[schema(value_type = Uuid)]
    pub id: DistributionId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// As given at the upload.
    pub name: Option<String>,
    pub status: DistributionStatus,
    /// Whether `granted` only counts what would be.
    pub dry_run: bool,
    /// Whether each coupon gets a code of its own.
    #[serde(default)]
    pub with_code: bool,
    /// The file's rows, without its header and its empty rows.
    pub rows: i64,
    pub granted: i64,
    pub skipped: i64,
    pub rejected: i64,
    /// Of those `rejected`, how many the template could not serve, for its stock, its budget or its end.
    #[schema(required = false)]
    pub unserved: i64,
    /// How many coupons its revocation has taken back, or will once their holds end unconfirmed.
    pub revoked: i64,
    /// Of those `revoked`, how many a checkout is still holding. One that is then spent leaves both counts.
    #[schema(required = false)]
    pub still_held: i64,
    /// Of those granted, how many its revocation left alone, because another distribution has the same customer.
    #[schema(required = false)]
    pub kept: i64,
    /// What its dry run counted; null unless it was started from one that had completed.
    pub expected: Option<ExpectedCounts>,
    /// What was read from the file; null if version 0.1.0 read it.
    pub reading: Option<FileReading>,
    /// What a person should look at before the coupons are granted.
    #[schema(required = false)]
    pub warnings: Vec<DistributionWarning>,
    /// The mean since it started; null until then.
    pub rows_per_second: Option<i64>,
    /// Why it has `failed`.
    pub failure: Option<String>,
    pub send_at: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub finished_at: Option<DateTime<Utc>>,
    /// Grows with each change.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

/// Asks a worker to take a distribution one step on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DistributionStep {
    pub distribution_id: DistributionId,
    /// The distribution's version when the message was queued. Each step queues the next message, so without this a
    /// message delivered twice would start a second chain of them.
    pub version: i64,
}
