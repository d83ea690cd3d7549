//! Reads a cache's counters.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cache_core::{Cache, CacheBuilder, Source};
use metrics::{Counter, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};
use parking_lot::Mutex;

#[derive(Default)]
pub struct RecordedCounters(Mutex<BTreeMap<String, Arc<AtomicU64>>>);

impl RecordedCounters {
    pub fn watch<S: Source>(builder: CacheBuilder<S>) -> (Cache<S>, Self) {
        let counters = Self::default();
        (metrics::with_local_recorder(&counters, || builder.build().unwrap()), counters)
    }

    /// A counter, named by its name and then its labels' values.
    pub fn get(&self, name: &str) -> u64 {
        self.0.lock()[name].load(Ordering::SeqCst)
    }

    pub async fn reaches(&self, name: &str, least: u64) {
        testkit::eventually(name, async || self.get(name) >= least).await;
    }
}

impl Recorder for RecordedCounters {
    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        let name = key.labels().fold(key.name().to_owned(), |name, label| name + " " + label.value());
        Counter::from_arc(self.0.lock().entry(name).or_default().clone())
    }

    fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::noop()
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }

    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
}
