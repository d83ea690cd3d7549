//! The cache's guarantees, a module to each, on real servers.
//!
//! Tests wait on conditions. They sleep only where the passing of time is itself the condition.

#![allow(clippy::unwrap_used)]

mod counters;
mod deployment;
mod table;

mod c01_stampede;
mod c02_waiting;
mod c03_no_stale_write;
mod c04_unknown_keys;
mod c05_no_false_absent;
mod c06_filter_size;
mod c07_avalanche;
mod c08_coherence;
mod c09_redis_down;
mod c10_source_down;
mod c11_topology;
mod c12_eviction;
mod interface;
mod lock;
mod multi_lock;
