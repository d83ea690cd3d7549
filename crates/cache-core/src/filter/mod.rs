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

pub(crate) use self::fingerprint::Fingerprint;
pub use self::keeper::FilterPass;
pub(crate) use self::local::LocalFilter;
pub(crate) use self::plan::DEFAULT_SHARDS;
pub use self::plan::FilterPlan;
pub(crate) use self::remote::warn_if_evictable;
pub(crate) use self::shard::Verdict;
pub use self::status::FilterStatus;
