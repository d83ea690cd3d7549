//! The secrets of API keys and of one-time links.

pub use domain::identity::key::Role;
use sha2::{Digest, Sha256};

/// The prefix lets people and secret scanners recognise a key.
pub fn new_secret(role: Role) -> String {
    format!("cpn_{}_{}", role.as_ref(), hex::encode(rand::random::<[u8; 24]>()))
}

pub fn new_link_token() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// All that is stored of a secret. 192 random bits cannot be guessed, so a slow hash would add nothing.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
