//! The connection to Kafka: its topics, and a producer that waits for every replica.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use parking_lot::RwLock;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{Header, Headers, OwnedHeaders, OwnedMessage};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, Message};
use secrecy::ExposeSecret;
use service_kit::Host;
use service_kit::repeat::Backlog;
use service_kit::settings::KafkaSettings;
use tokio::sync::watch;

use crate::client_log::ClientLog;

/// The event of an order with 2,000 lines can pass the usual limit of 1 MB.
const DEFAULT_MAX_MESSAGE_BYTES: &str = "16777216";
const WATCH_PAUSE: Duration = Duration::from_secs(2);
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the producer tries. The outbox row outlives that, and is sent again.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Topic {
    Grants,
    Distribution,
    Events,
    DeadLetters,
}

impl Topic {
    const ALL: [Self; 4] = [Self::Grants, Self::Distribution, Self::Events, Self::DeadLetters];

    pub(crate) fn content_type(self) -> &'static str {
        if self == Self::Events { "application/cloudevents+json" } else { "application/json" }
    }

    fn suffix(self) -> &'static str {
        match self {
            Self::Grants => "grants.v1",
            Self::Distribution => "distribution.v1",
            Self::Events => "events.v1",
            Self::DeadLetters => "dead-letters.v1",
        }
    }
}

pub(crate) struct Outgoing {
    pub key: Vec<u8>,
    pub payload: Vec<u8>,
    pub headers: Vec<(&'static str, String)>,
}

#[derive(Clone)]
pub struct Kafka(Arc<Clients>);

struct Clients {
    config: ClientConfig,
    prefix: String,
    partitions: i32,
    /// -1 asks for the broker's default.
    replicas: i32,
    producer: RwLock<FutureProducer<ClientLog>>,
    admin: AdminClient<ClientLog>,
    /// Whether the brokers answered last time, and had every topic.
    reachable: watch::Sender<bool>,
}

impl Kafka {
    /// `None` when no brokers are set. Nothing is contacted yet.
    pub fn open(settings: &KafkaSettings) -> anyhow::Result<Option<Self>> {
        let Some(brokers) = &settings.brokers else { return Ok(None) };
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", brokers)
            .set("client.id", "couponry")
            .set("socket.nagle.disable", "true")
            .set("reconnect.backoff.max.ms", "2000")
            // A topic that is created after its consumer started is otherwise noticed five minutes later.
            .set("topic.metadata.refresh.interval.ms", "3000");
        for (name, value) in &settings.properties {
            config.set(name.replace('_', "."), value.expose_secret());
        }
        trust_the_systems_authorities(&mut config);
        Ok(Some(Self(Arc::new(Clients {
            admin: config.create_with_context(ClientLog).map_err(without_values)?,
            producer: RwLock::new(producer(&config)?),
            config,
            prefix: settings.prefix.clone(),
            partitions: settings.partitions.get().try_into().context("kafka.partitions")?,
            replicas: settings.replication_factor.map_or(-1, |replicas| replicas.get().into()),
            reachable: watch::Sender::new(false),
        }))))
    }

    pub(crate) fn topic_name(&self, topic: Topic) -> String {
        format!("{}.{}", self.0.prefix, topic.suffix())
    }

    pub(crate) fn config(&self) -> ClientConfig {
        self.0.config.clone()
    }

    pub(crate) fn admin(&self) -> &AdminClient<ClientLog> {
        &self.0.admin
    }

    /// Creates the topics whenever they are missing, and reports on the brokers to `/readyz`.
    pub(crate) fn keep_topics(&self, host: &mut Host) {
        self.watch(host, |kafka| async move { kafka.create_missing_topics().await });
    }

    /// For a process that never calls Kafka, but is degraded without it: its events wait in the outbox.
    pub fn report_on(host: &mut Host) -> anyhow::Result<()> {
        if let Some(kafka) = Self::open(&host.settings().kafka)? {
            kafka.watch(host, |kafka| async move { kafka.topic_names().await.map(drop) });
        }
        Ok(())
    }

    fn watch<Check>(&self, host: &mut Host, check: fn(Self) -> Check)
    where
        Check: Future<Output = anyhow::Result<()>> + Send + 'static,
    {
        let kafka = self.clone();
        host.depend_on("kafka", false, move || std::future::ready(kafka.is_reachable()));
        host.repeat("watch_kafka", WATCH_PAUSE, self.clone(), move |kafka| async move {
            let outcome = check(kafka.clone()).await;
            kafka.0.reachable.send_replace(outcome.is_ok());
            outcome.map(|()| Backlog::Cleared)
        });
    }

    pub(crate) fn is_reachable(&self) -> bool {
        *self.0.reachable.borrow()
    }

    pub(crate) async fn topics_exist(&self) {
        // The sender is this very struct's, so the wait cannot fail.
        let _ = self.0.reachable.subscribe().wait_for(|reachable| *reachable).await;
    }

    /// An idempotent producer gives up for good if the brokers lose what it sent, as when a topic is deleted.
    fn replace_producer_if_dead(&self) -> anyhow::Result<()> {
        let fatal = self.0.producer.read().client().fatal_error();
        if let Some((_, reason)) = fatal {
            tracing::warn!(reason, "the producer has given up, and is replaced");
            *self.0.producer.write() = producer(&self.0.config)?;
        }
        Ok(())
    }

    async fn topic_names(&self) -> anyhow::Result<Vec<String>> {
        let producer = self.0.producer.read().clone();
        let metadata =
            tokio::task::spawn_blocking(move || producer.client().fetch_metadata(None, METADATA_TIMEOUT)).await??;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    async fn create_missing_topics(&self) -> anyhow::Result<()> {
        self.replace_producer_if_dead()?;
        let existing = self.topic_names().await?;
        let mut missing = Topic::ALL.map(|topic| self.topic_name(topic)).to_vec();
        missing.retain(|name| !existing.contains(name));
        if missing.is_empty() {
            return Ok(());
        }
        let topics: Vec<_> = missing
            .iter()
            .map(|name| {
                NewTopic::new(name, self.0.partitions, TopicReplication::Fixed(self.0.replicas))
                    .set("max.message.bytes", max_message_bytes(&self.0.config))
            })
            .collect();
        for outcome in self.0.admin.create_topics(&topics, &admin_options()).await? {
            match outcome {
                Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
                Err((name, error)) => bail!("cannot create the topic {name}: {error}"),
            }
        }
        Ok(())
    }

    /// Succeeds once the brokers have every message but those too large for them, which it gives back. After a failure,
    /// any of them may have arrived.
    pub(crate) async fn publish(&self, topic: Topic, messages: Vec<Outgoing>) -> anyhow::Result<Vec<Outgoing>> {
        let mut oversized = Vec::new();
        // A broker refuses a whole batch for its size, so only a message that is refused alone is too large.
        for refused in self.publish_together(topic, messages).await? {
            oversized.extend(self.publish_together(topic, vec![refused]).await?);
        }
        Ok(oversized)
    }

    async fn publish_together(&self, topic: Topic, messages: Vec<Outgoing>) -> anyhow::Result<Vec<Outgoing>> {
        let (name, producer) = (self.topic_name(topic), self.0.producer.read().clone());
        let send = |message: &Outgoing| {
            let headers = (message.headers.iter())
                .fold(OwnedHeaders::new(), |headers, (key, value)| headers.insert(Header { key, value: Some(value) }));
            let record = FutureRecord::to(&name).key(&message.key).payload(&message.payload).headers(headers);
            producer.send_result(record).map_err(|(error, _)| error)
        };
        let deliveries: Vec<_> = messages.iter().map(send).collect();
        let mut refused = Vec::new();
        for (message, delivery) in messages.into_iter().zip(deliveries) {
            let outcome = match delivery {
                Ok(delivery) => delivery.await?.map(drop).map_err(|(error, _)| error),
                Err(error) => Err(error),
            };
            match outcome {
                Err(KafkaError::MessageProduction(RDKafkaErrorCode::MessageSizeTooLarge)) => refused.push(message),
                outcome => outcome?,
            }
        }
        Ok(refused)
    }
}

pub(crate) fn admin_options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(DELIVERY_TIMEOUT)).operation_timeout(Some(METADATA_TIMEOUT))
}

/// The OpenSSL that is compiled in looks for them in a folder of the machine that built it.
fn trust_the_systems_authorities(config: &mut ClientConfig) {
    let uses_tls = config.get("security.protocol").is_some_and(|protocol| protocol.to_lowercase().ends_with("ssl"));
    if uses_tls
        && ["ssl.ca.location", "ssl.ca.pem"].iter().all(|name| config.get(name).is_none())
        && let Some(file) = openssl_probe::probe().cert_file
    {
        config.set("ssl.ca.location", file.to_string_lossy());
    }
}

fn max_message_bytes(config: &ClientConfig) -> &str {
    config.get("message.max.bytes").unwrap_or(DEFAULT_MAX_MESSAGE_BYTES)
}

fn producer(config: &ClientConfig) -> anyhow::Result<FutureProducer<ClientLog>> {
    producer_config(config).create_with_context(ClientLog).map_err(without_values)
}

fn producer_config(config: &ClientConfig) -> ClientConfig {
    let mut own = config.clone();
    // librdkafka has two names for each of these.
    for (names, default) in
        [(["compression.type", "compression.codec"], "lz4"), (["linger.ms", "queue.buffering.max.ms"], "2")]
    {
        if names.iter().all(|name| config.get(name).is_none()) {
            own.set(names[0], default);
        }
    }
    own.set("enable.idempotence", "true")
        .set("message.max.bytes", max_message_bytes(config))
        .set("message.timeout.ms", DELIVERY_TIMEOUT.as_millis().to_string());
    own
}

pub(crate) fn header<'m>(message: &'m OwnedMessage, name: &str) -> Option<&'m str> {
    str::from_utf8(message.headers()?.iter().find(|header| header.key == name)?.value?).ok()
}

/// librdkafka's complaint about a property quotes its value, which may be a password.
pub(crate) fn without_values(error: KafkaError) -> anyhow::Error {
    match error {
        KafkaError::ClientConfig(_, _, name, _) => {
            anyhow::anyhow!("kafka.properties: {name} is unknown or has a wrong value")
        }
        error => anyhow::Error::new(error).context("kafka"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operators_compression_and_message_size_replace_the_defaults() {
        let in_force = |properties: &[(&str, &str)]| {
            let given = properties.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
            let config = producer_config(&given).create_native_config().unwrap();
            ["compression.codec", "message.max.bytes"].map(|name| config.get(name).unwrap())
        };

        assert_eq!(in_force(&[]), ["lz4", "16777216"]);
        assert_eq!(in_force(&[("compression.type", "none")]), ["none", "16777216"]);
        assert_eq!(in_force(&[("compression.codec", "zstd"), ("message.max.bytes", "900000")]), ["zstd", "900000"]);
    }
}
