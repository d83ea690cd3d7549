#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod builder;
mod cache;
mod change;
mod client;
mod clock;
mod coherence;
mod counters;
mod error;
mod fetch;
mod filter;
mod key;
mod load_limiter;
mod lock;
mod memory;
mod policy;
mod read;
mod shared;
mod source;

pub use builder::CacheBuilder;
pub use cache::{Cache, Hit};
pub use client::{Redis, RedisConfig, Topology};
pub use error::{BoxError, Error};
pub use filter::{FilterPass, FilterPlan, FilterStatus};
pub use key::{Birth, Key, MAX_KEY_BYTES};
pub use lock::{Lock, LockGuard, MultiLock, MultiLockGuard, Quorum};
pub use policy::{Policy, Waiting};
pub use source::{KeyScan, Source, Value};
