//! A shop: one merchant of the platform.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Shop {
    pub id: String,
    pub name: String,
    /// Whether each new template is a draft, which an owner who did not write it must publish.
    pub needs_approval: bool,
    pub created_at: DateTime<Utc>,
}
