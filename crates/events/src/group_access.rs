//! Whether Kafka's ACLs let a consumer work. A consumer that they refuse only stays idle, so somebody must be told.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext, Rebalance};
use rdkafka::error::KafkaError;
use rdkafka::error::RDKafkaErrorCode::{GroupAuthorizationFailed, TopicAuthorizationFailed};

use crate::client_log::ClientLog;

#[derive(Clone, Default)]
pub(crate) struct GroupAccess {
    is_refused: Arc<AtomicBool>,
}

impl GroupAccess {
    pub fn is_refused(&self) -> bool {
        self.is_refused.load(Ordering::Relaxed)
    }

    pub fn note_success(&self) {
        self.is_refused.store(false, Ordering::Relaxed);
    }

    pub fn note_error(&self, error: &KafkaError) {
        if matches!(error.rdkafka_error_code(), Some(GroupAuthorizationFailed | TopicAuthorizationFailed))
            && !self.is_refused.swap(true, Ordering::Relaxed)
        {
            tracing::error!(%error, "Kafka's ACLs refuse a consumer, so its messages wait");
        }
    }
}

impl ClientContext for GroupAccess {
    fn log(&self, level: RDKafkaLogLevel, kind: &str, message: &str) {
        ClientLog.log(level, kind, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.note_error(&error);
        ClientLog.error(error, reason);
    }
}

impl ConsumerContext for GroupAccess {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance<'_>) {
        if matches!(rebalance, Rebalance::Assign(_)) {
            self.note_success();
        }
    }
}
