//! The secrets of API keys and of one-time links.

pub use domain::identity::key::Role;
use sha2::{Digest, Sha256};

/// The prefix lets people and secret scanners recognise a key.
pub fn new_secret(role: Role) -> String {
    format!("cpn_{}_{}", role.as_ref(), hex::encode(rand::random::<[u8; 24]>()))
}

pub const JOIN_PATH: &str = "/admin/join";

/// A link to the page on which a person chooses a password, and the hash of its token.
pub fn new_link(base_url: &str) -> (String, [u8; 32]) {
    let token = hex::encode(rand::random::<[u8; 24]>());
    (format!("{base_url}{JOIN_PATH}?token={token}"), hash_secret(token.as_bytes()))
}

/// All that is stored of a secret. 192 random bits cannot be guessed, so a slow hash would add nothing.
pub fn hash_secret(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
