//! An installation's topics, as another system would use them.

use std::collections::HashMap;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, ResourceSpecifier};
use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::message::Headers;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Backing;
use crate::eventually;

const PATIENCE: Duration = Duration::from_secs(20);

pub struct Topic {
    pub name: String,
    config: ClientConfig,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub key: String,
    pub payload: String,
    pub headers: HashMap<String, String>,
}

impl Record {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.payload).unwrap_or(Value::Null)
    }
}

impl Backing {
    /// Waits for the topic `<prefix>.<suffix>` to exist.
    pub async fn topic(&self, suffix: &str) -> Topic {
        let topic = self.topic_unchecked(suffix);
        let reader = topic.consumer("reader");
        eventually("the topic", async || topic.extents(&reader).is_some_and(|extents| !extents.is_empty())).await;
        topic
    }

    /// For a broker that may be down.
    pub fn topic_unchecked(&self, suffix: &str) -> Topic {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", self.get("KAFKA__BROKERS"));
        Topic { name: format!("{}.{suffix}", self.get("KAFKA__PREFIX")), config }
    }
}

impl Topic {
    fn consumer(&self, group: &str) -> StreamConsumer {
        let mut config = self.config.clone();
        config.set("group.id", group).set("enable.auto.commit", "false").set("fetch.wait.max.ms", "10");
        config.create().expect("a consumer")
    }

    /// Each partition, and the offset after its last message.
    fn extents(&self, reader: &StreamConsumer) -> Option<Vec<(i32, i64)>> {
        let metadata = reader.fetch_metadata(Some(&self.name), PATIENCE).ok()?;
        let extent = |id| Some((id, reader.fetch_watermarks(&self.name, id, PATIENCE).ok()?.1));
        metadata.topics().first()?.partitions().iter().map(|partition| extent(partition.id())).collect()
    }

    fn partitions_at(&self, extents: &[(i32, i64)], offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        extents.iter().for_each(|(id, _)| list.add_partition_offset(&self.name, *id, offset).expect("an offset"));
        list
    }

    /// Every message that the topic has now.
    pub async fn read(&self) -> Vec<Record> {
        let reader = self.consumer("reader");
        let extents = eventually("the topic's offsets", async || self.extents(&reader)).await;
        reader.assign(&self.partitions_at(&extents, Offset::Beginning)).expect("the partitions are assigned");
        let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        let mut records = Vec::new();
        for _ in 0..extents.iter().map(|(_, end)| end).sum::<i64>() {
            let message = tokio::time::timeout(PATIENCE, reader.recv()).await.expect("a message").expect("no error");
            let headers = message.headers().into_iter().flat_map(|headers| headers.iter());
            let headers = headers.map(|header| (header.key.to_owned(), text(header.value))).collect();
            records.push(Record { key: text(message.key()), payload: text(message.payload()), headers });
        }
        records
    }

    /// Sends the payloads in order, under one key and so to one partition.
    pub async fn send(&self, key: &str, payloads: impl IntoIterator<Item = String>) {
        let producer: FutureProducer =
            self.config.clone().set("enable.idempotence", "true").create().expect("a producer");
        let send = |payload: String| {
            producer.send_result(FutureRecord::to(&self.name).key(key).payload(&payload)).expect("room")
        };
        for delivery in payloads.into_iter().map(send).collect::<Vec<_>>() {
            delivery.await.expect("an outcome").expect("the broker takes it");
        }
    }

    /// Sets the most bytes that the broker takes in one batch.
    pub async fn limit_size(&self, bytes: usize) {
        let (admin, bytes): (AdminClient<_>, _) = (self.config.create().expect("an admin client"), bytes.to_string());
        let change = AlterConfig::new(ResourceSpecifier::Topic(&self.name)).set("max.message.bytes", &bytes);
        let outcomes = admin.alter_configs([&change], &AdminOptions::new()).await.expect("an answer");
        assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    }

    pub async fn setting(&self, name: &str) -> Option<String> {
        let admin: AdminClient<_> = self.config.create().expect("an admin client");
        let described = admin.describe_configs(&[ResourceSpecifier::Topic(&self.name)], &AdminOptions::new()).await;
        described.expect("an answer").remove(0).expect("the topic").get(name)?.value.clone()
    }

    /// Makes an ACL that allows the user everything on the workers' group. The client library has no call for this, so it
    /// is version 1 of the request CreateAcls.
    pub async fn allow_workers(&self, user: &str) {
        let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
        let (header, one_group, literal, allow_all) = ([0, 30, 0, 1, 0, 0, 0, 1, 0, 0], [0, 0, 0, 1, 3], [3], [2, 3]);
        let (group, user) = (text(&format!("{}.workers", self.name)), text(&format!("User:{user}")));
        let request = [&header[..], &one_group, &group, &literal, &user, &text("*"), &allow_all].concat();
        let mut broker =
            TcpStream::connect(self.config.get("bootstrap.servers").expect("a broker")).await.expect("a connection");
        broker.write_all(&[&(request.len() as u32).to_be_bytes()[..], &request].concat()).await.expect("it is sent");
        let mut reply = [0; 18];
        broker.read_exact(&mut reply).await.expect("a reply");
        assert_eq!(reply[16..], [0, 0], "the reply's error code");
    }

    pub async fn delete(&self) {
        let admin: AdminClient<_> = self.config.create().expect("an admin client");
        let outcomes = admin.delete_topics(&[&self.name], &AdminOptions::new()).await.expect("an answer");
        assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    }

    /// Sets the workers' offsets back to the start. The broker allows that once they have all left.
    pub async fn rewind_workers(&self) {
        let group = self.consumer(&format!("{}.workers", self.name));
        let start = self.partitions_at(&self.extents(&group).expect("the partitions"), Offset::Offset(0));
        eventually("the group to be empty", async || group.commit(&start, CommitMode::Sync).is_ok()).await;
    }

    /// Waits until at least `count` of its messages pass the filter, and gives all that do.
    pub async fn await_records(&self, count: usize, filter: impl Fn(&Record) -> bool) -> Vec<Record> {
        eventually(&format!("{count} messages on {}", self.name), async || {
            Some(self.read().await.into_iter().filter(&filter).collect::<Vec<_>>()).filter(|found| found.len() >= count)
        })
        .await
    }
}
