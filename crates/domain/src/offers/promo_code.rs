//! Codes, and the batches that generate them, as their merchant sees them.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{CodeBatchId, CodeId, TemplateId};
use crate::offers::code::CodeRecord;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PromoCode {
    #[schema(value_type = Uuid)]
    pub id: CodeId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// In capitals.
    pub code: String,
    pub single_use: bool,
    /// The batch or the import that a single-use code came in.
    #[schema(value_type = Option<Uuid>)]
    pub batch_id: Option<CodeBatchId>,
    pub status: CodeStatus,
    /// The customer who has used a single-use code.
    pub used_by: Option<String>,
    /// The only customer who can use it.
    pub customer_id: Option<String>,
    /// How many coupons it has issued, and its uses before an import. A hold that ends unconfirmed gives its use back.
    #[schema(required = false)]
    pub uses: i64,
    /// Null when there is no cap.
    pub max_uses: Option<i64>,
    /// From then on, typing it gets `code_expired`.
    pub expires_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CodeStatus {
    Enabled,
    /// It has no use left.
    Used,
    Expired,
    /// By hand, or because its template had ended and another took the code over.
    Disabled,
}

impl PromoCode {
    /// A code with no cap keeps no count, so its `coupons` are counted for it.
    pub fn new(record: CodeRecord, coupons: i64, now: DateTime<Utc>) -> Self {
        let (uses_left, max_uses) =
            (record.uses_left(), if record.is_single_use() { Some(1) } else { record.max_uses });
        let status = match uses_left {
            _ if !record.is_current => CodeStatus::Disabled,
            Some(0) => CodeStatus::Used,
            _ if record.has_expired(now) => CodeStatus::Expired,
            _ => CodeStatus::Enabled,
        };
        Self {
            id: record.id,
            template_id: record.template_id,
            single_use: record.is_single_use(),
            uses: max_uses.zip(uses_left).map_or(record.uses_before + coupons, |(most, left)| most - left),
            max_uses,
            expires_at: record.expires_at,
            customer_id: record.customer_id,
            code: record.code,
            batch_id: record.batch_id,
            status,
            used_by: record.usage.used_by,
            created_at: record.created_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CodeBatch {
    #[schema(value_type = Uuid)]
    pub id: CodeBatchId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub status: BatchStatus,
    pub count: i64,
    pub generated: i64,
    #[schema(required = false)]
    pub prefix: String,
    /// The random characters after the prefix.
    #[schema(required = false)]
    pub length: i64,
    pub expires_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BatchStatus {
    Running,
    Completed,
    /// Only for generated codes: by hand, or because the template ended. The codes so far still work.
    Cancelled,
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
