//! The consumer group. An offset is stored only after its message has had its effect, or is among the dead letters.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use rdkafka::Message;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::{Headers, OwnedMessage};
use service_kit::Host;
use service_kit::telemetry::TRACE_PARENT;

use crate::kafka::{Kafka, Outgoing, Topic, without_values};
use crate::{Failure, Handler, serve_step};

const UNTIL_IT_WORKS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times()
    .with_jitter();

pub(crate) fn start(host: &mut Host, kafka: &Kafka, handler: Arc<dyn Handler>) -> anyhow::Result<()> {
    let consumer = subscribe(kafka, Topic::Distribution)?;
    let (kafka, stopping) = (kafka.clone(), host.stopping());
    host.spawn(async move {
        stopping.run_until_cancelled(consume(&consumer, &kafka, handler.as_ref())).await;
        // Closing commits the offsets and leaves the group, and it blocks while it does.
        let _ = tokio::task::spawn_blocking(move || drop(consumer)).await;
    });
    Ok(())
}

fn subscribe(kafka: &Kafka, topic: Topic) -> anyhow::Result<StreamConsumer> {
    let name = kafka.topic_name(topic);
    let mut config = kafka.config();
    // A dead worker's partitions move after this long. It is the lowest value that brokers allow by default.
    for (property, default) in [("session.timeout.ms", "6000"), ("heartbeat.interval.ms", "1000")] {
        if config.get(property).is_none() {
            config.set(property, default);
        }
    }
    let consumer: StreamConsumer = config
        .set("group.id", format!("{name}.workers"))
        .set("enable.auto.offset.store", "false")
        .set("auto.offset.reset", "earliest")
        .set("auto.commit.interval.ms", "1000")
        .set("queued.max.messages.kbytes", "8192")
        .create()
        .map_err(without_values)?;
    consumer.subscribe(&[&name])?;
    Ok(consumer)
}

async fn consume(consumer: &StreamConsumer, kafka: &Kafka, handler: &dyn Handler) {
    loop {
        let message = match consumer.recv().await {
            Ok(message) => message.detach(),
            Err(error) => {
                // librdkafka recovers by itself, and `/readyz` shows an outage.
                tracing::debug!(%error, "the consumer met an error");
                continue;
            }
        };
        (|| settle(kafka, handler, &message))
            .retry(UNTIL_IT_WORKS)
            .notify(|error, _| tracing::warn!(%error, "a message failed, and will be tried again"))
            .await
            .unwrap_or_default();
        // This fails if the partition has moved. Its new owner then gets the message again, which is harmless.
        let _ = consumer.store_offset(message.topic(), message.partition(), message.offset());
    }
}

async fn settle(kafka: &Kafka, handler: &dyn Handler, message: &OwnedMessage) -> anyhow::Result<()> {
    match serve_step(handler, message.payload().unwrap_or_default(), header(message, TRACE_PARENT)).await {
        Err(Failure::Permanent(reason)) => dead_letter(kafka, message, reason).await,
        outcome => Ok(outcome?),
    }
}

/// The key and payload stay as they came, so that the message can be replayed; the rest goes in headers.
async fn dead_letter(kafka: &Kafka, message: &OwnedMessage, reason: String) -> anyhow::Result<()> {
    tracing::error!(topic = message.topic(), offset = message.offset(), reason, "a message can never succeed");
    let letter = Outgoing {
        key: message.key().unwrap_or_default().to_vec(),
        payload: message.payload().unwrap_or_default().to_vec(),
        headers: vec![
            ("couponry-reason", reason),
            ("couponry-topic", message.topic().to_owned()),
            ("couponry-partition", message.partition().to_string()),
            ("couponry-offset", message.offset().to_string()),
        ],
    };
    kafka.publish(Topic::DeadLetters, vec![letter]).await?;
    metrics::counter!("dead_letters_total").increment(1);
    Ok(())
}

fn header<'m>(message: &'m OwnedMessage, name: &str) -> Option<&'m str> {
    str::from_utf8(message.headers()?.iter().find(|header| header.key == name)?.value?).ok()
}
