//! The log of events, and those who hear of them.

pub mod event;
pub mod event_log;
pub mod webhook;
