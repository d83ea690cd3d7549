//! What a transaction leaves in the outbox, and the CloudEvents that are made of it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::coupon::{Coupon, CouponBatch};

/// Something that happened, for other systems to hear of.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Announcement {
    Event {
        id: Uuid,
        /// `<resource>.<past tense>`
        name: String,
        subject: Uuid,
        time: DateTime<Utc>,
        data: Box<RawValue>,
    },
    CouponsIssued(CouponBatch),
    CouponsChanged {
        /// The past tense in `couponry.coupon.<past tense>`.
        verb: String,
        time: DateTime<Utc>,
        /// Each event's id, and its coupon.
        coupons: Vec<(Uuid, Coupon)>,
    },
}

/// A CloudEvent 1.0 in structured form.
#[derive(Debug, Serialize)]
pub struct CloudEvent<'a, Data> {
    specversion: &'static str,
    pub id: Uuid,
    source: &'static str,
    r#type: &'a str,
    pub subject: Uuid,
    time: DateTime<Utc>,
    datacontenttype: &'static str,
    data: Data,
}

impl Announcement {
    /// Each event's subject and JSON. The same announcement always gives the same ids.
    pub fn cloud_events(&self) -> serde_json::Result<Vec<(Uuid, Vec<u8>)>> {
        match self {
            Self::Event { id, name, subject, time, data } => {
                Ok(vec![render(*id, &format!("couponry.{name}"), *subject, *time, data)?])
            }
            Self::CouponsChanged { verb, time, coupons } => {
                let name = format!("couponry.coupon.{verb}");
                coupons.iter().map(|(id, coupon)| render(*id, &name, coupon.id, *time, coupon)).collect()
            }
            Self::CouponsIssued(batch) => batch
                .coupons
                .iter()
                .map(|(id, customer_id)| {
                    render(*id, "couponry.coupon.issued", *id, batch.created_at, batch.coupon(*id, customer_id))
                })
                .collect(),
        }
    }
}

fn render(
    id: Uuid,
    r#type: &str,
    subject: Uuid,
    time: DateTime<Utc>,
    data: impl Serialize,
) -> serde_json::Result<(Uuid, Vec<u8>)> {
    let event = CloudEvent {
        specversion: "1.0",
        id,
        source: "/couponry",
        r#type,
        subject,
        time,
        datacontenttype: "application/json",
        data,
    };
    Ok((subject, serde_json::to_vec(&event)?))
}

/// Asks a worker to take a distribution one step on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DistributionStep {
    pub distribution_id: Uuid,
    /// The distribution's version when the message was queued. Each step queues the next message, so without this a
    /// message delivered twice would start a second chain of them.
    pub version: i64,
}
