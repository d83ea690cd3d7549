//! Takes rows from the outbox, delivers them, and only then deletes them. Events are delivered to the log, and Kafka is sent
//! them from there.

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use domain::event::{Announcement, DistributionStep};
use service_kit::Host;
use service_kit::host::Backlog;
use service_kit::telemetry::TRACE_PARENT;
use store::Database;
use store::event_log::{self, kafka as kafka_position};
use store::outbox::Lane;
use store::outbox::relay::{self as outbox, Message, MessageId};

use crate::kafka::{DELIVERY_TIMEOUT, Kafka, Outgoing, Topic};
use crate::{Failure, Handler, dead_letters, serve_step};

/// How soon a row from another process is noticed.
const POLL_PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// How long rows are left to the relay that took them.
const LEASE: TimeDelta = TimeDelta::seconds(DELIVERY_TIMEOUT.as_secs() as i64 + 2);
const MAX_ROWS: u64 = 500;
/// One row may stand for thousands of coupons, so a batch is bounded by its size too.
const MAX_BATCH_BYTES: i64 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Destination {
    Kafka(Kafka),
    Handler(Arc<dyn Handler>),
}

#[derive(Clone)]
struct Relay {
    db: Database,
    lane: Lane,
    destination: Destination,
}

pub(crate) fn start(host: &mut Host, db: &Database, destination: Destination) {
    for (name, lane) in [("relay_distributions", Lane::Distributions), ("relay_events", Lane::Events)] {
        let relay = Relay { db: db.clone(), lane, destination: destination.clone() };
        host.repeat(name, PAUSE_AFTER_FAILURE, relay, Relay::pass);
    }
    if let Destination::Kafka(kafka) = destination {
        host.repeat("send_events_to_kafka", PAUSE_AFTER_FAILURE, (db.clone(), kafka), send_from_log);
    }
}

async fn send_from_log((db, kafka): (Database, Kafka)) -> anyhow::Result<Backlog> {
    let (ids, batch_is_full) = first_batch(kafka_position::unsent(&db, MAX_ROWS).await?);
    let mut has_sent = false;
    if let Some((&first, &last)) = ids.first().zip(ids.last()) {
        anyhow::ensure!(kafka.is_reachable(), "Kafka is not reachable");
        let entries = kafka_position::lease(&db, (first, last), LEASE).await?;
        has_sent = !entries.is_empty();
        if has_sent {
            let count = entries.len();
            anyhow::ensure!(
                publish(&kafka, Topic::Events, entries).await?.len() == count,
                "a later version must send these events"
            );
            db.write(|txn| async move { kafka_position::mark_sent(&txn, last).await }).await?;
        }
    }
    if !(batch_is_full && has_sent) {
        tokio::time::sleep(POLL_PAUSE).await;
    }
    Ok(Backlog::Remains)
}

/// As many of the oldest rows as one batch takes, and whether more are waiting.
fn first_batch(sizes: Vec<(MessageId, i64)>) -> (Vec<MessageId>, bool) {
    let (mut ids, mut bytes) = (Vec::new(), 0);
    for (id, size) in sizes {
        ids.push(id);
        bytes += size;
        if bytes >= MAX_BATCH_BYTES || ids.len() as u64 == MAX_ROWS {
            return (ids, true);
        }
    }
    (ids, false)
}

impl Relay {
    async fn pass(self) -> anyhow::Result<Backlog> {
        let mut written = self.db.listen(store::outbox::WRITTEN);
        let (ids, batch_is_full) = first_batch(outbox::available(&self.db, self.lane, MAX_ROWS).await?);
        if !ids.is_empty() {
            self.deliver(ids).await?;
        }
        match self.lane {
            _ if batch_is_full => {}
            Lane::Distributions => written.wait(None, POLL_PAUSE).await,
            // Letting events gather keeps the relay from adding two commits to every one of the writers'.
            Lane::Events => tokio::time::sleep(POLL_PAUSE).await,
        }
        Ok(Backlog::Remains)
    }

    async fn deliver(&self, ids: Vec<MessageId>) -> anyhow::Result<()> {
        let delivered = match (&self.destination, self.lane) {
            (_, Lane::Events) => return self.append_to_log(&ids).await,
            (Destination::Kafka(kafka), Lane::Distributions) => {
                anyhow::ensure!(kafka.is_reachable(), "Kafka is not reachable");
                publish(kafka, Topic::Distribution, self.lease(&ids).await?).await?
            }
            (Destination::Handler(handler), Lane::Distributions) => {
                // No lease is needed: a step that another process has served is void.
                for row in outbox::read(&self.db, &ids).await? {
                    serve_directly(handler.as_ref(), &row).await;
                }
                ids
            }
        };
        let delivered = &delivered;
        Ok(self.db.write(|txn| async move { outbox::delete(&txn, delivered).await }).await?)
    }

    async fn append_to_log(&self, ids: &[MessageId]) -> anyhow::Result<()> {
        let has_kafka = matches!(self.destination, Destination::Kafka(_));
        for id in self.db.write(|txn| async move { event_log::append(&txn, ids, has_kafka).await }).await? {
            tracing::error!(row = id.0, "an outbox row cannot be read, and is left for the version that wrote it");
        }
        Ok(())
    }

    async fn lease(&self, ids: &[MessageId]) -> store::Result<Vec<Message>> {
        self.db.write(|txn| async move { outbox::lease(&txn, ids, LEASE).await }).await
    }
}

/// A step that fails is dropped: the sweeper queues it again, and meanwhile other distributions go on.
async fn serve_directly(handler: &dyn Handler, row: &Message) {
    if let Err(Failure::Temporary(reason) | Failure::Permanent(reason)) =
        serve_step(handler, row.payload.as_bytes(), row.trace_parent.as_deref()).await
    {
        tracing::warn!(reason, "a step of a distribution failed");
    }
}

/// Gives the ids of the rows that Kafka now has.
async fn publish(kafka: &Kafka, topic: Topic, rows: Vec<Message>) -> anyhow::Result<Vec<MessageId>> {
    let (mut ids, mut outgoing) = (Vec::new(), Vec::new());
    for row in rows {
        match messages(topic, &row) {
            Ok(messages) => {
                ids.push(row.id);
                outgoing.extend(messages);
            }
            // A later version may have written it, so it is left for that version's relay.
            Err(error) => tracing::error!(%error, row = row.id.0, "an outbox row cannot be read"),
        }
    }
    let (oversized, name) = (kafka.publish(topic, outgoing).await?, kafka.topic_name(topic));
    dead_letters::send(
        kafka,
        oversized.into_iter().map(|message| dead_letters::of_oversized(message, &name)).collect(),
    )
    .await?;
    Ok(ids)
}

fn messages(topic: Topic, row: &Message) -> serde_json::Result<Vec<Outgoing>> {
    let keyed = if topic == Topic::Events {
        let events = serde_json::from_str::<Announcement>(&row.payload)?.cloud_events(0, usize::MAX, None)?.into_iter();
        events
            .map(|(_, event)| serde_json::to_vec(&event).map(|json| (event.subject, json)))
            .collect::<Result<_, _>>()?
    } else {
        let step: DistributionStep = serde_json::from_str(&row.payload)?;
        vec![(step.distribution_id.to_string(), row.payload.clone().into_bytes())]
    };
    let mut headers = vec![("content-type", topic.content_type().to_owned())];
    headers.extend(row.trace_parent.clone().map(|parent| (TRACE_PARENT, parent)));
    let outgoing = |(key, payload): (String, _)| Outgoing { key: key.into(), payload, headers: headers.clone() };
    Ok(keyed.into_iter().map(outgoing).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "01900000-0000-7000-8000-000000000001";
    const TIME: &str = "2026-01-01T00:00:00Z";

    fn events_of(payload: String) -> Vec<(Vec<u8>, Vec<u8>)> {
        let row = Message { id: MessageId(1), payload, trace_parent: None };
        messages(Topic::Events, &row).unwrap().into_iter().map(|message| (message.key, message.payload)).collect()
    }

    #[test]
    fn announcements_with_a_later_versions_fields_give_the_same_events() {
        let events = |more: &str| {
            let event = format!(r#"{{"id":"{ID}","subject":"s","data":{{"version":1}}{more}}}"#);
            format!(r#"{{"events":{{"name":"template.created","time":"{TIME}","events":[{event}]{more}}}}}"#)
        };
        let coupons = |more: &str| {
            let times = format!(r#""valid_from":"{TIME}","expires_at":"{TIME}","created_at":"{TIME}""#);
            let coupons = format!(r#""coupons":[["{ID}","ann"]],"grant_ids":[]"#);
            format!(r#"{{"coupons_issued":{{"template_id":"{ID}","source":"claim",{times},{coupons}{more}}}}}"#)
        };
        let more = r#","later":[{}]"#;

        for (released, later) in [(events(""), events(more)), (coupons(""), coupons(more))] {
            let expected = events_of(released);
            assert_eq!(expected.len(), 1);
            assert_eq!(events_of(later), expected);
        }
    }
}
