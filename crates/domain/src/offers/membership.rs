//! What a template knows of its place in a campaign.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::id::TemplateId;
use crate::input::is_default;

/// A published template, as the others of its campaign know it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = CampaignMember)]
pub struct Member {
    #[schema(value_type = Uuid)]
    pub id: TemplateId,
    pub currency: String,
    #[schema(value_type = Option<Uuid>)]
    pub replaces: Option<TemplateId>,
    /// The first of the versions with which it shares its stock. That may be itself.
    #[schema(value_type = Uuid)]
    pub stock_of: TemplateId,
    /// Likewise for its budget.
    #[schema(value_type = Uuid)]
    pub budget_of: TemplateId,
    /// Present, and true, if a version before 0.3.0 replaced it. The codes that it still has ended with it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_its_codes: bool,
}

/// What a draft has, until it is published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Unpublished {
    /// The person who last wrote it, or who made the key that did. For a key that no person made, it is that key.
    pub written_by: Uuid,
    /// The template that ends when this one is published.
    #[schema(value_type = Option<Uuid>)]
    pub replaces: Option<TemplateId>,
    pub shares_stock: bool,
    pub shares_budget: bool,
    pub approval_requested_at: Option<DateTime<Utc>>,
}
