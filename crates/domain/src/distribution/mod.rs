//! A distribution: a file of customers who are each granted a coupon.

mod record;
mod row;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::record::{DistributionRecord, FollowUp, RESEND_AFTER};
pub use self::row::{Row, RowReason};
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
    /// The file's rows, without its header and its empty rows.
    pub rows: i64,
    pub granted: i64,
    pub skipped: i64,
    pub rejected: i64,
    /// Of those granted, how many its revocation has taken back, or will once their holds end unconfirmed.
    pub revoked: i64,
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
