//! Shops, and who may act for them.

pub mod approval;
pub mod audit;
pub mod customer_sessions;
pub mod former_ids;
pub mod identity_secret;
pub mod keys;
pub mod letters;
pub mod password_attempts;
pub mod people;
pub mod sessions;
pub mod shops;
pub(crate) mod tables;
pub mod token_secrets;
