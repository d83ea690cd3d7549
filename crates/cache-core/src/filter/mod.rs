//! A sharded Bloom filter that never calls an existing key absent.
//!
//! Each shard carries a watermark: it holds every key born up to then. Since no key is ever born behind a watermark,
//! what a shard rules out stays true however old the shard is, which is why it may be restored, copied or replaced.

mod fingerprint;
mod keeper;
mod local;
mod plan;
mod remote;
mod scan;
mod shard;
mod status;
mod store;
mod upkeep;

pub(crate) use self::{
    fingerprint::Fingerprint, local::LocalFilter, plan::DEFAULT_SHARDS, remote::warn_if_evictable, shard::Verdict,
};
pub use self::{keeper::FilterPass, plan::FilterPlan, status::FilterStatus};
