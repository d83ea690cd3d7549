//! What was read from a distribution's file, for a person to check before anything is granted.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::DistributionId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileReading {
    /// Null for a CSV file.
    pub sheet: Option<String>,
    /// The column with the ids.
    pub column: FileColumn,
    /// Null if the ids have no header.
    pub header_row: Option<u32>,
    /// The first 5 ids that are neither bad nor repeats.
    pub first_ids: Vec<FileExcerpt>,
    /// The last 5, without any that are in `first_ids`.
    pub last_ids: Vec<FileExcerpt>,
    /// The rows above the header that are not empty. They are not among the distribution's `rows`.
    pub ignored_row_count: u32,
    /// The first 10 of those.
    pub ignored_rows: Vec<FileExcerpt>,
    /// Up to 40 other columns.
    pub ignored_columns: Vec<FileColumn>,
    /// Up to 40 other sheets.
    pub ignored_sheets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileColumn {
    /// From 1.
    pub number: u32,
    pub header: Option<String>,
}

impl std::fmt::Display for FileColumn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.header {
            Some(header) => write!(f, "“{header}” (column {})", self.number),
            None => write!(f, "column {}", self.number),
        }
    }
}

/// An id, or the start of a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileExcerpt {
    /// As a spreadsheet shows it.
    pub row: u32,
    pub text: String,
}

/// Something that stops nothing, and may not be what the merchant meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DistributionWarning {
    /// For programs, such as `no_header`. Later versions may add codes.
    pub code: String,
    /// The rows or coupons that it is about.
    pub count: i64,
    /// For people.
    pub message: String,
    /// The earlier distribution that it is about, if any.
    #[schema(value_type = Option<Uuid>)]
    pub distribution_id: Option<DistributionId>,
}

impl DistributionWarning {
    pub const ALREADY_SENT: &str = "already_sent";
    pub const PARTLY_SENT: &str = "partly_sent";

    pub fn cancelled_too_late(granted: i64) -> Self {
        let message = "The cancellation came too late, because every row had been served. Revoke the distribution to \
                       take its unused coupons back.";
        Self { code: "cancelled_too_late".into(), count: granted, message: message.into(), distribution_id: None }
    }
}
