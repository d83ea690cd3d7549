//! Reading the log of events: where, and which.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::events::event::{CloudEvent, TYPE_PREFIX};

/// Every type of event, without its prefix.
pub const NAMES: &[&str] = &[
    "amendment.created",
    "automation.created",
    "automation.ended",
    "automation.paused",
    "automation.resumed",
    "code.created",
    "code.disabled",
    "code_batch.cancelled",
    "code_batch.completed",
    "code_batch.created",
    "code_import.completed",
    "coupon.expiring",
    "coupon.extended",
    "coupon.issued",
    "coupon.moved",
    "coupon.refunded",
    "coupon.restored",
    "coupon.revoked",
    "coupon.voided",
    "customer.merged",
    "distribution.cancelled",
    "distribution.completed",
    "distribution.failed",
    "distribution.revoked",
    "grant.refused",
    "redemption.confirmed",
    "redemption.expired",
    "redemption.held",
    "redemption.released",
    "redemption.replaced",
    "refund.created",
    "reward.cancelled",
    "reward.granted",
    "reward.refused",
    "template.approval_requested",
    "template.budget_exhausted",
    "template.created",
    "template.deleted",
    "template.ended",
    "template.expired",
    "template.funded",
    "template.nearly_out",
    "template.paused",
    "template.published",
    "template.restocked",
    "template.resumed",
    "template.rewritten",
    "template.sold_out",
    "template.started",
    "template.updated",
    "webhook.disabled",
];

/// The place of an event, or of the next one to be read. One entry of the log may stand for thousands of events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct EventCursor {
    pub entry: i64,
    pub index: i64,
}

impl EventCursor {
    pub fn after_entry(entry: i64) -> Self {
        Self { entry: entry + 1, index: 0 }
    }

    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }
}

impl TryFrom<String> for EventCursor {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let number =
            |text: &str| text.parse::<i64>().ok().filter(|it| (0..=crate::input::MAX_SAFE_INTEGER).contains(it));
        let cursor =
            text.split_once('-').and_then(|(entry, index)| Some(Self { entry: number(entry)?, index: number(index)? }));
        cursor.ok_or("is not a cursor that the list of events gave")
    }
}

impl fmt::Display for EventCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.entry, self.index)
    }
}

impl From<EventCursor> for String {
    fn from(cursor: EventCursor) -> Self {
        cursor.to_string()
    }
}

/// The type of an event, such as `couponry.coupon.issued`, or the start of one followed by `*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct EventPattern(String);

impl EventPattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let matches = |name: &&str| match self.0.strip_suffix('*') {
            Some(start) => format!("{TYPE_PREFIX}{name}").starts_with(start),
            None => self.0.strip_prefix(TYPE_PREFIX) == Some(name),
        };
        NAMES.iter().copied().filter(matches)
    }
}

/// One that matches nothing is refused, since a mistyped type would be silent for ever.
impl TryFrom<String> for EventPattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let known =
            [text.clone(), format!("{TYPE_PREFIX}{text}")].into_iter().map(Self).find(|it| it.names().next().is_some());
        known.ok_or("must be the type of an event, such as couponry.coupon.issued, or the start of one followed by *")
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct EventPage {
    /// Oldest first.
    pub data: Vec<CloudEvent>,
    /// Never null: ask again with it for what has happened since.
    #[schema(value_type = String)]
    pub next_cursor: EventCursor,
    /// False once the page has reached the end of the log. It may be true of an empty page.
    pub has_more: bool,
}
