//! Messages that can never succeed. The key and payload stay as they came, so that a letter can be replayed; the
//! rest goes in headers. A consumer group's offsets remember which have been.

use std::time::Duration;

use anyhow::{Context, ensure};
use chrono::{DateTime, Utc};
use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::client_log::ClientLog;
use crate::kafka::{Kafka, Outgoing, Topic, header, without_values};

const REASON: &str = "couponry-reason";
const TOPIC: &str = "couponry-topic";
/// A parser's complaint may quote the whole message.
const MAX_REASON_CHARS: usize = 500;
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) fn of(message: &OwnedMessage, reason: &str) -> Outgoing {
    Outgoing {
        key: message.key().unwrap_or_default().to_vec(),
        payload: message.payload().unwrap_or_default().to_vec(),
        headers: vec![
            (REASON, reason.chars().take(MAX_REASON_CHARS).collect()),
            (TOPIC, message.topic().to_owned()),
            ("couponry-partition", message.partition().to_string()),
            ("couponry-offset", message.offset().to_string()),
        ],
    }
}

/// The letter for a message of our own that its topic would not take.
pub(crate) fn of_oversized(message: Outgoing, topic: &str) -> Outgoing {
    let reason = format!("larger than {topic} allows; raise its max.message.bytes");
    Outgoing { headers: vec![(REASON, reason), (TOPIC, topic.to_owned())], ..message }
}

pub(crate) async fn send(kafka: &Kafka, letters: Vec<Outgoing>) -> anyhow::Result<()> {
    let Some((_, reason)) = letters.first().and_then(|letter| letter.headers.first()) else { return Ok(()) };
    let count = letters.len() as u64;
    tracing::error!(count, first_reason = reason, "messages can never succeed, and go to the dead letters");
    let oversized = kafka.publish(Topic::DeadLetters, letters).await?;
    // Their headers still say why, and where they came from.
    let emptied = oversized.into_iter().map(|letter| Outgoing { key: Vec::new(), payload: Vec::new(), ..letter });
    kafka.publish(Topic::DeadLetters, emptied.collect()).await?;
    counter().increment(count);
    Ok(())
}

pub(crate) fn counter() -> metrics::Counter {
    metrics::counter!("dead_letters_total")
}

pub struct DeadLetter(OwnedMessage);

impl DeadLetter {
    /// `PARTITION:OFFSET` among the dead letters.
    pub fn position(&self) -> String {
        format!("{}:{}", self.0.partition(), self.0.offset())
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        DateTime::from_timestamp_millis(self.0.timestamp().to_millis()?)
    }

    pub fn topic(&self) -> Option<&str> {
        header(&self.0, TOPIC)
    }

    pub fn reason(&self) -> Option<&str> {
        header(&self.0, REASON)
    }

    pub fn payload(&self) -> &[u8] {
        self.0.payload().unwrap_or_default()
    }
}

pub(crate) fn operators_consumer(kafka: &Kafka) -> anyhow::Result<StreamConsumer<ClientLog>> {
    kafka
        .config()
        .set("group.id", format!("{}.operator", kafka.topic_name(Topic::DeadLetters)))
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("auto.offset.reset", "earliest")
        .create_with_context(ClientLog)
        .map_err(without_values)
}

pub(crate) fn partitions_of(consumer: &StreamConsumer<ClientLog>, topic: &str) -> anyhow::Result<Vec<i32>> {
    let metadata = consumer.fetch_metadata(Some(topic), ANSWER_TIMEOUT).context("cannot reach kafka.brokers")?;
    Ok(metadata.topics().iter().flat_map(|topic| topic.partitions()).map(|partition| partition.id()).collect())
}

/// Reads the letters that exist when it is opened, so that one which is replayed and fails again is not met twice.
pub struct DeadLetters {
    kafka: Kafka,
    consumer: StreamConsumer<ClientLog>,
    /// For each partition that has letters left to read, the offset after its last.
    ends: Vec<(i32, i64)>,
}

impl DeadLetters {
    /// Starts after those that are marked as handled, or with `from_start` at the oldest that Kafka still has.
    pub fn open(kafka: Kafka, from_start: bool) -> anyhow::Result<Self> {
        let name = kafka.topic_name(Topic::DeadLetters);
        let (consumer, mut partitions, mut ends) = (operators_consumer(&kafka)?, TopicPartitionList::new(), Vec::new());
        for id in partitions_of(&consumer, &name)? {
            partitions.add_partition_offset(&name, id, if from_start { Offset::Beginning } else { Offset::Stored })?;
            ends.push((id, consumer.fetch_watermarks(&name, id, ANSWER_TIMEOUT)?.1));
        }
        ensure!(!ends.is_empty(), "there is no topic {name}; is kafka.prefix right?");
        consumer.assign(&partitions)?;
        Ok(Self { kafka, consumer, ends })
    }

    pub async fn next(&mut self) -> anyhow::Result<Option<DeadLetter>> {
        while !self.ends.is_empty() {
            match tokio::time::timeout(ANSWER_TIMEOUT, self.consumer.recv()).await.context("Kafka did not answer")? {
                Err(KafkaError::PartitionEOF(partition)) => self.ends.retain(|(id, _)| *id != partition),
                Err(error) => return Err(error.into()),
                Ok(message)
                    if self.ends.iter().any(|(id, end)| *id == message.partition() && message.offset() < *end) =>
                {
                    return Ok(Some(DeadLetter(message.detach())));
                }
                Ok(message) => self.ends.retain(|(id, _)| *id != message.partition()),
            }
        }
        Ok(None)
    }

    /// Sends a letter to the topic that it came from. `false` if that is none of ours, or will not take it.
    pub async fn replay(&self, letter: &DeadLetter) -> anyhow::Result<bool> {
        let mut topics = [Topic::Grants, Topic::Distribution, Topic::Events].into_iter();
        let Some(topic) = topics.find(|topic| letter.topic() == Some(&self.kafka.topic_name(*topic))) else {
            return Ok(false);
        };
        let key = letter.0.key().unwrap_or_default().to_vec();
        let headers = vec![("content-type", topic.content_type().to_owned())];
        let oversized =
            self.kafka.publish(topic, vec![Outgoing { key, payload: letter.payload().to_vec(), headers }]).await?;
        Ok(oversized.is_empty())
    }

    /// Leaves this letter, and those before it in its partition, out of later readings.
    pub fn mark_handled(&self, letter: &DeadLetter) -> anyhow::Result<()> {
        let mut offsets = TopicPartitionList::new();
        offsets.add_partition_offset(letter.0.topic(), letter.0.partition(), Offset::Offset(letter.0.offset() + 1))?;
        Ok(self.consumer.commit(&offsets, CommitMode::Sync)?)
    }
}
