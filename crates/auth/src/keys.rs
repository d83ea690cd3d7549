//! API keys: their roles and their secrets.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Everything.
    Operator,
    /// The admin API, for one shop.
    Shop,
    /// The engine API, for any customer.
    Checkout,
}

/// The prefix lets people and secret scanners recognise a key.
pub fn new_secret(role: Role) -> String {
    format!("cpn_{}_{}", role.as_ref(), hex::encode(rand::random::<[u8; 24]>()))
}

/// All that is stored of a secret. 192 random bits cannot be guessed, so a slow hash would add nothing.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
