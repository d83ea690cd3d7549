//! The consumer groups. An offset is stored only after its message has had its effect, or is among the dead letters.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use domain::files::grant::Grant;
use futures_util::FutureExt;
use rdkafka::Message;
use rdkafka::consumer::{Consumer, StreamConsumer};
use rdkafka::message::OwnedMessage;
use service_kit::Host;
use service_kit::telemetry::{TRACE_PARENT, continue_trace};
use tracing::Instrument;

use crate::group_access::GroupAccess;
use crate::kafka::{Kafka, Topic, header, without_values};
use crate::{Failure, Handler, dead_letters, read, serve_step};

const UNTIL_IT_WORKS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .without_max_times()
    .with_jitter();

/// A step is a transaction of its own, while grants share one.
const MAX_GRANTS_AT_ONCE: usize = 2000;
const MAX_BATCH_BYTES: usize = 4 << 20;

struct Worker {
    topic: Topic,
    consumer: StreamConsumer<GroupAccess>,
    kafka: Kafka,
    handler: Arc<dyn Handler>,
    failures: metrics::Counter,
}

pub(crate) fn start(host: &mut Host, kafka: &Kafka, handler: &Arc<dyn Handler>) -> anyhow::Result<()> {
    // A counter that first appears at 1 shows no increase, so no alert would tell of the first dead letter.
    dead_letters::counter().increment(0);
    let mut groups = Vec::new();
    for (job, topic) in [("consume_distribution_steps", Topic::Distribution), ("consume_grants", Topic::Grants)] {
        let failures = metrics::counter!("job_failures_total", "name" => job);
        let worker = Worker {
            topic,
            consumer: join_group(kafka, topic)?,
            kafka: kafka.clone(),
            handler: handler.clone(),
            failures,
        };
        groups.push(worker.consumer.context().clone());
        let stopping = host.stopping();
        host.spawn(async move {
            if let Some(Err(error)) = stopping.run_until_cancelled(worker.run()).await {
                tracing::error!(%error, "the consumer cannot go on");
            }
            // Closing commits the offsets and leaves the group, and it blocks while it does.
            let _ = tokio::task::spawn_blocking(move || drop(worker)).await;
        });
    }
    host.depend_on("kafka_groups", true, move || std::future::ready(!groups.iter().any(|group| group.is_refused())));
    Ok(())
}

fn join_group(kafka: &Kafka, topic: Topic) -> anyhow::Result<StreamConsumer<GroupAccess>> {
    let mut config = kafka.config();
    // A dead worker's partitions move after this long. It is the lowest value that brokers allow by default.
    for (property, default) in [("session.timeout.ms", "6000"), ("heartbeat.interval.ms", "1000")] {
        if config.get(property).is_none() {
            config.set(property, default);
        }
    }
    config
        .set("group.id", format!("{}.workers", kafka.topic_name(topic)))
        .set("enable.auto.offset.store", "false")
        .set("auto.offset.reset", "earliest")
        .set("auto.commit.interval.ms", "1000")
        .set("queued.max.messages.kbytes", "8192")
        .set("fetch.queue.backoff.ms", "20")
        .create_with_context(GroupAccess::default())
        .map_err(without_values)
}

impl Worker {
    async fn run(&self) -> anyhow::Result<()> {
        // A topic that is missing at the moment of subscribing is only noticed seconds later.
        self.kafka.topics_exist().await;
        self.consumer.subscribe(&[&self.kafka.topic_name(self.topic)])?;
        loop {
            let batch = self.next_batch().await;
            (|| self.serve(&batch))
                .retry(UNTIL_IT_WORKS)
                .notify(|error, _| {
                    self.failures.increment(1);
                    tracing::warn!(%error, "messages failed, and will be tried again");
                })
                .await?;
            for message in &batch {
                // This fails if the partition has moved. Its new owner then gets the message again, which is harmless.
                let _ = self.consumer.store_offset(message.topic(), message.partition(), message.offset());
            }
        }
    }

    /// Waits for one message, and takes with it those that are here already.
    async fn next_batch(&self) -> Vec<OwnedMessage> {
        let most = if self.topic == Topic::Grants { MAX_GRANTS_AT_ONCE } else { 1 };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < most && bytes < MAX_BATCH_BYTES {
            let next =
                if batch.is_empty() { Some(self.consumer.recv().await) } else { self.consumer.recv().now_or_never() };
            match next {
                Some(Ok(message)) => {
                    self.consumer.context().note_success();
                    bytes += message.payload_len();
                    batch.push(message.detach());
                }
                // librdkafka recovers by itself, and `/readyz` shows an outage.
                Some(Err(error)) => {
                    self.consumer.context().note_error(&error);
                    tracing::debug!(%error, "the consumer met an error");
                }
                None => break,
            }
        }
        batch
    }

    async fn serve(&self, batch: &[OwnedMessage]) -> anyhow::Result<()> {
        let unservable =
            if self.topic == Topic::Grants { self.serve_grants(batch).await? } else { self.serve_steps(batch).await? };
        dead_letters::send(
            &self.kafka,
            unservable.into_iter().map(|(message, reason)| dead_letters::of(message, &reason)).collect(),
        )
        .await
    }

    /// Gives the messages that can never succeed, each with the reason.
    async fn serve_steps<'m>(&self, batch: &'m [OwnedMessage]) -> Result<Vec<(&'m OwnedMessage, String)>, Failure> {
        let mut unservable = Vec::new();
        for message in batch {
            match serve_step(&*self.handler, message.payload().unwrap_or_default(), header(message, TRACE_PARENT)).await
            {
                Err(Failure::Permanent(reason)) => unservable.push((message, reason)),
                outcome => outcome?,
            }
        }
        Ok(unservable)
    }

    async fn serve_grants<'m>(&self, batch: &'m [OwnedMessage]) -> Result<Vec<(&'m OwnedMessage, String)>, Failure> {
        let (mut unservable, mut readable, mut grants) = (Vec::new(), Vec::new(), Vec::<Grant>::new());
        for message in batch {
            match read::<Grant>(message.payload().unwrap_or_default()) {
                Ok(grant) => {
                    readable.push((message, grant.template_id));
                    grants.push(grant);
                }
                Err(failure) => unservable.push((message, failure.to_string())),
            }
        }
        // A batch is one transaction, so it can continue only one of its messages' traces.
        let span = continue_trace("grant coupons", batch.iter().find_map(|message| header(message, TRACE_PARENT)));
        let unknown = self.handler.grant(grants).instrument(span).await?;
        let without_template = readable.into_iter().filter(|(_, template_id)| unknown.contains(template_id));
        unservable.extend(
            without_template.map(|(message, id)| (message, format!("template_not_found: there is no template {id}"))),
        );
        Ok(unservable)
    }
}
