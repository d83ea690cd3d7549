//! Codes, and the batches that generate them, as their merchant sees them.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::code::CodeRecord;
use crate::id::{CodeBatchId, CodeId, TemplateId};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PromoCode {
    #[schema(value_type = Uuid)]
    pub id: CodeId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// In capitals.
    pub code: String,
    pub single_use: bool,
    /// The request that generated a single-use code.
    #[schema(value_type = Option<Uuid>)]
    pub batch_id: Option<CodeBatchId>,
    pub status: CodeStatus,
    /// The customer who has used a single-use code.
    pub used_by: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CodeStatus {
    Enabled,
    Used,
    /// By hand, or because its template had ended and another took the code over.
    Disabled,
}

impl From<CodeRecord> for PromoCode {
    fn from(record: CodeRecord) -> Self {
        let status = match record.used_by {
            _ if !record.is_current => CodeStatus::Disabled,
            Some(_) => CodeStatus::Used,
            None => CodeStatus::Enabled,
        };
        Self {
            id: record.id,
            template_id: record.template_id,
            single_use: record.is_single_use(),
            code: record.code,
            batch_id: record.batch_id,
            status,
            used_by: record.used_by,
            created_at: record.created_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CodeBatch {
    #[schema(value_type = Uuid)]
    pub id: CodeBatchId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub status: BatchStatus,
    pub count: i64,
    pub generated: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BatchStatus {
    Running,
    Completed,
}

/// The revoking of the unused coupons that a code has issued.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CodeRevocation {
    #[schema(value_type = Uuid)]
    pub code_id: CodeId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub status: BatchStatus,
    /// How many coupons have been revoked so far.
    pub revoked: i64,
    /// How many an order was holding. Each of those is revoked later, unless its order is confirmed.
    pub held: i64,
    pub created_at: DateTime<Utc>,
}
