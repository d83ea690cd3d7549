//! Kafka. It moves messages, at least once each, and knows nothing of what the handler does with them.

mod client_log;
mod consumer;
mod dead_letter_retention;
mod dead_letters;
mod group_access;
mod kafka;
mod sending;

use std::collections::HashSet;
use std::sync::Arc;

pub use dead_letters::{DeadLetter, DeadLetters};
use domain::files::distribution::DistributionStep;
use domain::files::grant::Grant;
use domain::id::TemplateId;
pub use kafka::Kafka;
use service_kit::Host;

/// Why a message was not served.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It may work later, and is retried for as long as that takes.
    #[error("{0}")]
    Temporary(String),
    /// It can never work, and goes to the dead letters.
    #[error("{0}")]
    Permanent(String),
}

impl Failure {
    pub fn temporary(cause: impl ToString) -> Self {
        Self::Temporary(cause.to_string())
    }
}

/// What is done with messages. Each method must be safe to repeat.
#[async_trait::async_trait]
pub trait Handler: Send + Sync {
    async fn advance_distribution(&self, step: DistributionStep) -> Result<(), Failure>;

    /// Gives the ids of the templates that do not exist; their grants go to the dead letters.
    async fn grant(&self, grants: Vec<Grant>) -> Result<HashSet<TemplateId>, Failure>;
}

/// Starts the consumers, and keeps the topics. It succeeds even while Kafka is down.
pub fn start(host: &mut Host, kafka: &Kafka, handler: Arc<dyn Handler>) -> anyhow::Result<()> {
    kafka.keep_topics(host);
    dead_letter_retention::start(host, kafka);
    consumer::start(host, kafka, &handler)
}

async fn serve_step(handler: &dyn Handler, payload: &[u8], trace_parent: Option<&str>) -> Result<(), Failure> {
    use tracing::Instrument;
    let step = read(payload)?;
    let span = service_kit::telemetry::continue_trace("advance distribution", trace_parent);
    handler.advance_distribution(step).instrument(span).await
}

fn read<Message: serde::de::DeserializeOwned>(payload: &[u8]) -> Result<Message, Failure> {
    service_kit::http::body::parse(payload).map_err(|problem| Failure::Permanent(problem.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "01900000-0000-7000-8000-000000000001";

    #[test]
    fn a_step_with_a_later_versions_field_is_read() {
        let step = format!(r#"{{"distribution_id":"{ID}","version":7,"later":true}}"#);

        let step: DistributionStep = read(step.as_bytes()).unwrap();

        assert_eq!(serde_json::to_string(&step).unwrap(), format!(r#"{{"distribution_id":"{ID}","version":7}}"#));
    }

    #[test]
    fn a_grant_with_an_unknown_field_is_refused() {
        let grant = |more: &str| format!(r#"{{"id":"g","template_id":"{ID}","customer_id":"ann"{more}}}"#);

        assert!(read::<Grant>(grant("").as_bytes()).is_ok());
        assert!(matches!(read::<Grant>(grant(r#","count":2"#).as_bytes()), Err(Failure::Permanent(_))));
    }
}
