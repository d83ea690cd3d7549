//! API keys and their roles.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::KeyId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Everything.
    Operator,
    /// The admin API, for one shop.
    Shop,
    /// The engine API, for any customer: everywhere, or at one shop.
    Checkout,
    /// Reading and exporting through the admin API: for the platform, or for one shop.
    Viewer,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Key {
    #[schema(value_type = Uuid)]
    pub id: KeyId,
    pub role: Role,
    pub shop_id: Option<String>,
    pub name: Option<String>,
    /// Null for a key that works until it is revoked.
    pub expires_at: Option<DateTime<Utc>>,
    /// Up to about a minute behind. Null if it has not been used.
    pub last_used_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}
