//! What commits together with a change: its reply for retries, its events, its marks for the cache, and its jobs.

pub mod cache_marks;
pub mod idempotency;
pub mod jobs;
pub mod outbox;
pub(crate) mod tables;
