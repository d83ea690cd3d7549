//! The log of events, and those who hear of them.

pub mod event_log;
pub(crate) mod tables;
pub mod webhooks;
