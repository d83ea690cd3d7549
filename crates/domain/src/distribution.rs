//! A distribution: a file of customers who are each granted a coupon.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{DistributionId, TemplateId};
use crate::Refusal;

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

/// Why a row was not granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RowReason {
    DuplicateRow,
    CustomerLimitReached,
    InvalidId,
    DamagedId,
    SoldOut,
    TemplateEnded,
    Cancelled,
}

impl RowReason {
    /// A skipped row's customer is served some other way; a rejected row's is not.
    pub fn is_skip(self) -> bool {
        matches!(self, Self::DuplicateRow | Self::CustomerLimitReached)
    }

    /// `None` for a refusal that passes, which makes the distribution wait instead.
    pub fn from_refusal(refusal: Refusal) -> Option<Self> {
        match refusal {
            Refusal::CustomerLimitReached => Some(Self::CustomerLimitReached),
            Refusal::SoldOut => Some(Self::SoldOut),
            Refusal::TemplateEnded => Some(Self::TemplateEnded),
            _ => None,
        }
    }
}

/// A row of a file. It is stored as an array, because there are millions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredRow", into = "StoredRow")]
pub struct Row {
    /// As a spreadsheet shows it.
    pub number: u32,
    pub customer_id: String,
    pub reason: Option<RowReason>,
}

type StoredRow = (u32, String, Option<RowReason>);

impl From<StoredRow> for Row {
    fn from((number, customer_id, reason): StoredRow) -> Self {
        Self { number, customer_id, reason }
    }
}

impl From<Row> for StoredRow {
    fn from(row: Row) -> Self {
        (row.number, row.customer_id, row.reason)
    }
}
