//! The outbox relay and Kafka. It moves messages, and knows nothing of what the handler does with them.
//!
//! Delivery is at least once. With Kafka, the relay feeds topics and a consumer group calls the handler; without it,
//! the relay calls the handler itself.

mod client_log;
mod consumer;
mod dead_letters;
mod kafka;
mod relay;

use std::collections::HashSet;
use std::sync::Arc;

pub use dead_letters::{DeadLetter, DeadLetters};
use domain::event::DistributionStep;
use domain::grant::Grant;
pub use kafka::Kafka;
use service_kit::Host;
use store::Database;
use uuid::Uuid;

/// Why a message was not served.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It may work later, and is retried for as long as that takes.
    #[error("{0}")]
    Passing(String),
    /// It can never work, and goes to the dead letters.
    #[error("{0}")]
    Permanent(String),
}

impl Failure {
    pub fn passing(cause: impl ToString) -> Self {
        Self::Passing(cause.to_string())
    }
}

/// What is done with messages. Each method must be safe to repeat.
#[async_trait::async_trait]
pub trait Handler: Send + Sync {
    async fn advance_distribution(&self, step: DistributionStep) -> Result<(), Failure>;

    /// Gives the ids of the templates that do not exist; their grants go to the dead letters.
    async fn grant(&self, grants: Vec<Grant>) -> Result<HashSet<Uuid>, Failure>;
}

/// Starts the relay and, with Kafka, the consumers. It succeeds even while Kafka is down.
pub fn start(host: &mut Host, db: &Database, handler: Arc<dyn Handler>) -> anyhow::Result<()> {
    match Kafka::open(&host.settings().kafka)? {
        Some(kafka) => {
            kafka.keep_topics(host);
            consumer::start(host, &kafka, &handler)?;
            relay::start(host, db, relay::Destination::Kafka(kafka));
        }
        None => relay::start(host, db, relay::Destination::Handler(handler)),
    }
    Ok(())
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
