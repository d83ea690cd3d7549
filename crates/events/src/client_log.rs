//! What the Kafka clients may log. Left alone, each writes dozens of lines a second while the brokers are down.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel::{self, Debug, Info, Notice};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;

const REPEAT_AFTER: Duration = Duration::from_secs(60);

/// For all the clients of the process, by librdkafka's name for the kind of message.
static LAST_WARNED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

pub(crate) struct ClientLog;

impl ClientContext for ClientLog {
    fn log(&self, level: RDKafkaLogLevel, kind: &str, message: &str) {
        if !matches!(level, Debug | Info | Notice) && is_due(kind) {
            tracing::warn!(kind, "{message}");
        } else {
            tracing::debug!(kind, "{message}");
        }
    }

    /// These repeat what is logged or returned anyway, and count the end of a partition as an error.
    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!(%error, "{reason}");
    }
}

impl ConsumerContext for ClientLog {}

fn is_due(kind: &str) -> bool {
    let mut last_warned = LAST_WARNED.lock();
    let is_due = last_warned.get(kind).is_none_or(|last| last.elapsed() >= REPEAT_AFTER);
    if is_due {
        last_warned.insert(kind.to_owned(), Instant::now());
    }
    is_due
}
