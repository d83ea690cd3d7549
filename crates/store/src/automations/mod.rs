//! Automations, their rewards and their stamps. An automation's row is the lock on all that is its.

pub mod events;
pub mod following;
pub mod granting;
pub mod manage;
pub mod progress;
pub mod referrals;
pub(crate) mod removal;
pub mod rewards;
mod rows;
mod standings;
pub(crate) mod tables;
