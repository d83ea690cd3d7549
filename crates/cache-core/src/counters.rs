//! Metric handles, resolved once so that counting a read is one atomic addition.

use metrics::{Counter, counter};

pub(crate) struct Counters {
    pub read_from_memory: Counter,
    pub read_ruled_out: Counter,
    pub read_fetched: Counter,
    pub read_stale: Counter,
    pub read_failed: Counter,
    pub lookup_hit: Counter,
    pub lookup_filtered: Counter,
    pub lookup_leased: Counter,
    pub lookup_blocked: Counter,
    pub lookup_unleased: Counter,
    pub lookup_failed: Counter,
    pub source_loads: Counter,
    pub source_failures: Counter,
    pub shed_loads: Counter,
    pub refused_writes: Counter,
    pub link_gaps: Counter,
}

impl Counters {
    pub fn new(cache: &str) -> Self {
        let total = |name: &'static str| counter!(name, "cache" => cache.to_owned());
        let outcome = |name: &'static str, outcome: &'static str| counter!(name, "cache" => cache.to_owned(), "outcome" => outcome);
        let read = |name| outcome("cache_reads_total", name);
        let lookup = |name| outcome("cache_redis_lookups_total", name);
        Self {
            read_from_memory: read("memory"),
            read_ruled_out: read("ruled_out"),
            read_fetched: read("fetched"),
            read_stale: read("stale"),
            read_failed: read("failed"),
            lookup_hit: lookup("hit"),
            lookup_filtered: lookup("filtered"),
            lookup_leased: lookup("leased"),
            lookup_blocked: lookup("blocked"),
            lookup_unleased: lookup("unleased"),
            lookup_failed: lookup("failed"),
            source_loads: total("cache_source_loads_total"),
            source_failures: total("cache_source_failures_total"),
            shed_loads: total("cache_shed_loads_total"),
            refused_writes: total("cache_refused_writes_total"),
            link_gaps: total("cache_link_gaps_total"),
        }
    }
}
