//! Codes that come from a file, such as another system's export.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::files::DRY_RUN_KEPT_FOR;
use crate::files::distribution::{DistributionWarning, FileColumn, FileReading};
use crate::id::{CodeImportId, TemplateId};
use crate::input::is_default;
use crate::offers::promo_code::BatchStatus;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct CodeImport {
    #[schema(value_type = Uuid)]
    pub id: CodeImportId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// As given at the upload.
    pub name: Option<String>,
    pub status: BatchStatus,
    /// Whether `imported` only counts what would be.
    pub dry_run: bool,
    /// The file's rows, without its header and its empty rows.
    pub rows: i64,
    pub imported: i64,
    /// Rows whose code is on an earlier row, or which the template has already.
    pub skipped: i64,
    pub rejected: i64,
    #[serde(flatten)]
    pub file: ImportedFile,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportedFile {
    pub reading: Option<FileReading>,
    /// The columns that were read besides the codes.
    pub other_columns: Vec<FileColumn>,
    pub warnings: Vec<DistributionWarning>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FileColumns {
    /// 0 if there seems to be no header.
    pub header_row: u32,
    /// Up to 200.
    pub columns: Vec<SampledColumn>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SampledColumn {
    #[serde(flatten)]
    pub column: FileColumn,
    /// Up to 3 of its first values.
    pub samples: Vec<String>,
    /// Such as `code` or `max_uses`. Null if it would not be read.
    pub read_as: Option<String>,
}

impl CodeImport {
    pub fn is_startable(&self, now: DateTime<Utc>) -> bool {
        self.dry_run && now < self.created_at + DRY_RUN_KEPT_FOR
    }

    pub fn count(&mut self, rows: &[CodeRow]) {
        for row in rows {
            *match row.reason {
                None => &mut self.imported,
                Some(reason) if reason.is_skip() => &mut self.skipped,
                Some(_) => &mut self.rejected,
            } += 1;
        }
    }
}

/// Why a row was not imported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CodeRowReason {
    DuplicateRow,
    /// The template has the code, or had it until it was disabled.
    AlreadyImported,
    InvalidCode,
    DamagedCode,
    InvalidCustomerId,
    InvalidMaxUses,
    InvalidUses,
    InvalidStatus,
    InvalidExpiresAt,
    CodeTaken,
    TemplateEnded,
}

impl CodeRowReason {
    pub fn is_skip(self) -> bool {
        matches!(self, Self::DuplicateRow | Self::AlreadyImported)
    }
}

/// There are millions, so what is usual is left out.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRow {
    /// As a spreadsheet shows it.
    pub row: u32,
    pub code: String,
    pub customer_id: Option<String>,
    /// `None` is 1, unless it is unlimited.
    pub max_uses: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unlimited: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: i64,
    pub used_by: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_disabled: bool,
    pub expires_at: Option<DateTime<Utc>>,
    pub reason: Option<CodeRowReason>,
}
