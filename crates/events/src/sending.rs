//! The messages that Kafka is sent.

use domain::events::event::{Announcement, CloudEvent};
use domain::files::distribution::DistributionStep;
use service_kit::telemetry::TRACE_PARENT;
use store::platform::outbox::relay::Message;

use crate::dead_letters;
use crate::kafka::{Kafka, Outgoing, Topic};

impl Kafka {
    pub async fn send_events(&self, entries: &[Message]) -> anyhow::Result<()> {
        let messages = entries.iter().map(events_in).collect::<Result<Vec<_>, _>>()?;
        self.send(Topic::Events, messages.into_iter().flatten().collect()).await
    }

    pub async fn send_step(&self, step: DistributionStep, trace_parent: Option<&str>) -> anyhow::Result<()> {
        let (key, payload) = (step.distribution_id.to_string(), serde_json::to_vec(&step)?);
        self.send(Topic::Distribution, vec![outgoing(Topic::Distribution, key, payload, trace_parent)]).await
    }

    /// One that is too large for its topic goes to the dead letters.
    async fn send(&self, topic: Topic, messages: Vec<Outgoing>) -> anyhow::Result<()> {
        anyhow::ensure!(self.is_reachable(), "Kafka is not reachable");
        let (oversized, name) = (self.publish(topic, messages).await?, self.topic_name(topic));
        let letters = oversized.into_iter().map(|message| dead_letters::of_oversized(message, &name));
        dead_letters::send(self, letters.collect()).await
    }
}

fn events_in(entry: &Message) -> serde_json::Result<Vec<Outgoing>> {
    let events = serde_json::from_str::<Announcement>(&entry.payload)?.cloud_events(0, usize::MAX, None)?;
    let message = |(_, event): (_, CloudEvent)| {
        let payload = serde_json::to_vec(&event)?;
        Ok(outgoing(Topic::Events, event.subject, payload, entry.trace_parent.as_deref()))
    };
    events.into_iter().map(message).collect()
}

fn outgoing(topic: Topic, key: String, payload: Vec<u8>, trace_parent: Option<&str>) -> Outgoing {
    let mut headers = vec![("content-type", topic.content_type().to_owned())];
    headers.extend(trace_parent.map(|parent| (TRACE_PARENT, parent.to_owned())));
    Outgoing { key: key.into(), payload, headers }
}

#[cfg(test)]
mod tests {
    use store::platform::outbox::relay::MessageId;

    use super::*;

    const ID: &str = "01900000-0000-7000-8000-000000000001";
    const TIME: &str = "2026-01-01T00:00:00Z";

    fn events_of(payload: String) -> Vec<(Vec<u8>, Vec<u8>)> {
        let row = Message { id: MessageId(1), payload, trace_parent: None };
        events_in(&row).unwrap().into_iter().map(|message| (message.key, message.payload)).collect()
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
