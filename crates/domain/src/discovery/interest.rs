//! The shops that a customer follows, and the offers that they like.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::id::TemplateId;

pub const MAX_FOLLOWS: u64 = 5000;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Follow {
    pub shop_id: String,
    pub shop_name: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Like {
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub customer_id: String,
    pub created_at: DateTime<Utc>,
}
