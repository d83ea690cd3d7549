//! What a transaction leaves in the outbox, and the CloudEvents that are made of it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::coupon::{Coupon, CouponBatch};
use crate::id::DistributionId;

/// Something that happened, for other systems to hear of.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Announcement {
    Events {
        /// `<resource>.<past tense>`
        name: String,
        time: DateTime<Utc>,
        events: Vec<Event>,
    },
    CouponsIssued(CouponBatch),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: Uuid,
    /// The id of the resource that it is about.
    pub subject: String,
    pub data: Box<RawValue>,
}

/// A CloudEvent 1.0 in structured form.
#[derive(Serialize)]
struct CloudEvent<'a, Data> {
    specversion: &'static str,
    id: Uuid,
    source: &'static str,
    r#type: &'a str,
    subject: &'a str,
    time: DateTime<Utc>,
    datacontenttype: &'static str,
    data: Data,
}

impl Announcement {
    /// Each event's subject and JSON. The same announcement always gives the same ids.
    pub fn cloud_events(&self) -> serde_json::Result<Vec<(String, Vec<u8>)>> {
        match self {
            Self::Events { name, time, events } => {
                let name = format!("couponry.{name}");
                events.iter().map(|event| render(event.id, &name, event.subject.clone(), *time, &event.data)).collect()
            }
            Self::CouponsIssued(batch) => {
                let issued = |coupon: Coupon| {
                    render(coupon.id.0, "couponry.coupon.issued", coupon.id.to_string(), batch.created_at, coupon)
                };
                batch.iter().map(issued).collect()
            }
        }
    }
}

fn render(
    id: Uuid,
    r#type: &str,
    subject: String,
    time: DateTime<Utc>,
    data: impl Serialize,
) -> serde_json::Result<(String, Vec<u8>)> {
    let event = CloudEvent {
        specversion: "1.0",
        id,
        source: "/couponry",
        r#type,
        subject: &subject,
        time,
        datacontenttype: "application/json",
        data,
    };
    let json = serde_json::to_vec(&event)?;
    Ok((subject, json))
}

/// Asks a worker to take a distribution one step on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DistributionStep {
    pub distribution_id: DistributionId,
    /// The distribution's version when the message was queued. Each step queues the next message, so without this a
    /// message delivered twice would start a second chain of them.
    pub version: i64,
}
