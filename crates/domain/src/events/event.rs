//! What a transaction leaves in the outbox, and the CloudEvents that are made of it.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::offers::coupon::CouponBatch;

pub const TYPE_PREFIX: &str = "couponry.";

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: Uuid,
    /// The id of the resource that it is about.
    pub subject: String,
    pub data: Box<RawValue>,
    /// The shops that may see it, besides the operator.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shop_ids: Vec<String>,
}

impl Event {
    pub fn new(
        subject: impl ToString,
        data: &impl Serialize,
        shop_ids: impl IntoIterator<Item: ToString>,
        id: Uuid,
    ) -> serde_json::Result<Self> {
        let shop_ids = shop_ids.into_iter().map(|id| id.to_string()).collect();
        Ok(Self { id, subject: subject.to_string(), data: serde_json::value::to_raw_value(data)?, shop_ids })
    }
}

#[derive(Serialize)]
struct Issued<'a> {
    #[serde(flatten)]
    coupon: &'a crate::offers::coupon::Coupon,
    #[serde(flatten)]
    about: Option<&'a crate::offers::coupon::AboutIssue>,
}

impl CouponBatch {
    pub fn events_from(&self, first: usize) -> impl Iterator<Item = serde_json::Result<Event>> {
        self.iter_from(first).map(|coupon| {
            let issued = Issued { coupon: &coupon, about: self.about.as_deref() };
            Event::new(coupon.id, &issued, &self.shop_id, coupon.id.0)
        })
    }
}

/// A CloudEvent 1.0 in structured form.
#[derive(Debug, Serialize, ToSchema)]
pub struct CloudEvent {
    specversion: &'static str,
    /// The same on every delivery.
    pub id: Uuid,
    source: &'static str,
    /// Such as `couponry.coupon.issued`.
    pub r#type: String,
    /// The id of the resource that it is about.
    pub subject: String,
    pub time: DateTime<Utc>,
    datacontenttype: &'static str,
    /// The resource, as the API shows it.
    #[schema(value_type = Object)]
    pub data: Box<RawValue>,
}

impl CloudEvent {
    pub fn new(name: &str, time: DateTime<Utc>, Event { id, subject, data, .. }: Event) -> Self {
        let r#type = format!("{TYPE_PREFIX}{name}");
        Self {
            specversion: "1.0",
            id,
            source: "/couponry",
            r#type,
            subject,
            time,
            datacontenttype: "application/json",
            data,
        }
    }
}

impl Announcement {
    pub fn name(&self) -> &str {
        match self {
            Self::Events { name, .. } => name,
            Self::CouponsIssued(_) => "coupon.issued",
        }
    }

    pub fn event_count(&self) -> usize {
        match self {
            Self::Events { events, .. } => events.len(),
            Self::CouponsIssued(batch) => batch.coupons.len(),
        }
    }

    /// The shops that may see any of its events.
    pub fn shop_ids(&self) -> BTreeSet<&str> {
        match self {
            Self::Events { events, .. } => {
                events.iter().flat_map(|event| &event.shop_ids).map(String::as_str).collect()
            }
            Self::CouponsIssued(batch) => batch.shop_id.as_deref().into_iter().collect(),
        }
    }

    /// Up to `limit` of its events from index `first` on, each with its index. With a shop, only those that it may see. The
    /// same announcement always gives the same ids.
    pub fn cloud_events(
        &self,
        first: usize,
        limit: usize,
        shop_id: Option<&str>,
    ) -> serde_json::Result<Vec<(usize, CloudEvent)>> {
        match self {
            Self::Events { name, time, events } => {
                let is_seen = |event: &Event| shop_id.is_none_or(|id| event.shop_ids.iter().any(|own| own == id));
                let seen = events.iter().enumerate().skip(first).filter(|(_, event)| is_seen(event)).take(limit);
                Ok(seen.map(|(index, event)| (index, CloudEvent::new(name, *time, event.clone()))).collect())
            }
            Self::CouponsIssued(batch) if shop_id.is_some() && shop_id != batch.shop_id.as_deref() => Ok(Vec::new()),
            Self::CouponsIssued(batch) => (first..)
                .zip(batch.events_from(first).take(limit))
                .map(|(index, event)| Ok((index, CloudEvent::new(self.name(), batch.created_at, event?))))
                .collect(),
        }
    }
}
