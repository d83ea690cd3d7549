//! Webhooks, and when a delivery that has failed is tried again.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::events::event_log::{EventCursor, EventPattern};
use crate::id::WebhookId;

/// After this many failures in a row, the receiver is taken to be down, and is only probed.
pub const FAILURES_WHEN_DOWN: i64 = 20;
const SHORTEST_PAUSE_WHEN_DOWN: TimeDelta = TimeDelta::milliseconds(500);
const LONGEST_PAUSE_WHEN_DOWN: TimeDelta = TimeDelta::minutes(1);
/// For a receiver that answers by itself. It may only be failing on one kind of event, with others waiting behind.
const LONGEST_PAUSE_WHEN_ANSWERING: TimeDelta = TimeDelta::seconds(5);
const FIRST_RETRY: TimeDelta = TimeDelta::seconds(2);
const LONGEST_RETRY: TimeDelta = TimeDelta::hours(4);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    #[schema(value_type = Uuid)]
    pub id: WebhookId,
    /// Null for the operator's, which gets every event.
    pub shop_id: Option<String>,
    pub url: String,
    /// Null for every type.
    pub types: Option<Vec<EventPattern>>,
    // A reply that an earlier version kept for a retry has none.
    #[serde(default)]
    #[schema(required)]
    pub content_type: WebhookContentType,
    pub status: WebhookStatus,
    /// Why it is disabled.
    pub disabled_because: Option<DisabledBecause>,
    /// How long the oldest event that has not been tried has been waiting.
    pub lag_seconds: i64,
    /// The events that have failed, and will be tried again.
    pub retrying: i64,
    /// The events that kept failing while others succeeded, and are no longer tried. A replay takes its events off this.
    pub given_up: i64,
    pub last_error: Option<String>,
    pub last_error_at: Option<DateTime<Utc>>,
    pub last_success_at: Option<DateTime<Utc>>,
    /// Null unless the latest attempt failed.
    pub failing_since: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

/// The `Content-Type` of its deliveries. Their bodies are the same with either.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr, strum::EnumString,
)]
pub enum WebhookContentType {
    #[default]
    #[serde(rename = "application/json")]
    #[strum(serialize = "application/json")]
    Json,
    /// For a receiver that is built on a CloudEvents library.
    #[serde(rename = "application/cloudevents+json")]
    #[strum(serialize = "application/cloudevents+json")]
    CloudEvents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WebhookStatus {
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DisabledBecause {
    Requested,
    /// The receiver answered 410.
    Gone,
    /// Nothing succeeded for as long as deliveries are retried.
    KeptFailing,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WebhookAttempt {
    pub id: Uuid,
    pub event_id: Uuid,
    pub event_type: String,
    pub outcome: AttemptOutcome,
    /// The reply's HTTP status. Null if there was no reply.
    pub status: Option<i32>,
    pub duration_ms: i64,
    /// The start of the reply, or why there was none.
    pub reply: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AttemptOutcome {
    Delivered,
    Failed,
    /// It failed, and was the last attempt at its event.
    GivenUp,
}

impl WebhookAttempt {
    /// Whether the receiver is up, and has only objected to this event.
    pub fn is_refusal(&self) -> bool {
        matches!(self.status, Some(400 | 409 | 413 | 422))
    }

    pub fn error(&self) -> String {
        self.status.map_or_else(|| self.reply.clone(), |status| format!("The receiver answered {status}."))
    }
}

/// An event that has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retry {
    pub place: EventCursor,
    pub failures: i64,
    pub first_failed_at: DateTime<Utc>,
    pub due_at: DateTime<Utc>,
}

/// How a webhook's deliveries have been going.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Refusals of single events are not counted.
    pub failures_in_a_row: i64,
    pub failing_since: Option<DateTime<Utc>>,
    pub last_error: Option<(String, DateTime<Utc>)>,
    pub last_success_at: Option<DateTime<Utc>>,
    pub disabled_because: Option<DisabledBecause>,
    /// Nothing is sent before this.
    pub paused_until: Option<DateTime<Utc>>,
    pub given_up: i64,
}

/// One try at one event.
pub struct Delivery {
    pub place: EventCursor,
    /// `None` on the first.
    pub earlier: Option<Retry>,
    pub attempt: WebhookAttempt,
    pub retry_after: Option<TimeDelta>,
}

impl Health {
    pub fn is_down(&self) -> bool {
        self.failures_in_a_row >= FAILURES_WHEN_DOWN
    }

    /// Whether to send nothing more just now.
    pub fn calls_for_a_stop(&self, now: DateTime<Utc>) -> bool {
        self.disabled_because.is_some() || self.paused_until.is_some_and(|until| now < until)
    }

    /// Takes note of a delivery, and gives its event's next retry if there is to be one. `patience` is how long a failure
    /// may last.
    pub fn note(&mut self, delivery: &mut Delivery, patience: TimeDelta, now: DateTime<Utc>) -> Option<Retry> {
        let attempt = &mut delivery.attempt;
        if attempt.outcome == AttemptOutcome::Delivered {
            (self.failures_in_a_row, self.failing_since, self.last_success_at) = (0, None, Some(now));
            return None;
        }
        // Retries come more often than this, so a longer gap was a time with nothing to send, and no time of failing.
        if self.last_error.replace((attempt.error(), now)).is_some_and(|(_, last)| now - last > patience / 2) {
            self.failing_since = None;
        }
        self.failures_in_a_row = if attempt.is_refusal() { 0 } else { self.failures_in_a_row + 1 };
        let asked = delivery.retry_after.map(|wait| now + wait.min(patience / 3));
        // A clock that was ahead may have dated the first failure in the future.
        let failing_since = self.failing_since.unwrap_or(now).min(now);
        self.failing_since = Some(failing_since);
        let failing_for = now - failing_since;
        let longest_pause = match attempt.status {
            None | Some(502..=504) => LONGEST_PAUSE_WHEN_DOWN,
            Some(_) => LONGEST_PAUSE_WHEN_ANSWERING,
        };
        let probed = self.is_down().then(|| now + (failing_for / 4).clamp(SHORTEST_PAUSE_WHEN_DOWN, longest_pause));
        self.paused_until =
            self.paused_until.max(probed).max(asked.filter(|_| matches!(attempt.status, Some(429 | 503))));
        if attempt.status == Some(410) {
            self.disabled_because = Some(DisabledBecause::Gone);
        } else if failing_for >= patience {
            self.disabled_because = Some(DisabledBecause::KeptFailing);
        }

        let (failures, first_failed_at) =
            delivery.earlier.map_or((0, now), |earlier| (earlier.failures, earlier.first_failed_at.min(now)));
        if now - first_failed_at >= patience && self.disabled_because.is_none() {
            (attempt.outcome, self.given_up) = (AttemptOutcome::GivenUp, self.given_up + 1);
            return None;
        }
        let due_at = (now + jittered(retry_pause(failures).min(LONGEST_RETRY).min(patience / 4), attempt.id))
            .max(asked.unwrap_or(now));
        Some(Retry { place: delivery.place, failures: failures + 1, first_failed_at, due_at })
    }
}

/// Three times as long after each failure.
fn retry_pause(earlier_failures: i64) -> TimeDelta {
    FIRST_RETRY * 3_i32.pow(earlier_failures.min(12) as u32)
}

/// Up to a quarter shorter, so that events which failed together do not come back together. An id ends in random bits.
fn jittered(pause: TimeDelta, attempt_id: Uuid) -> TimeDelta {
    pause - pause * i32::from(attempt_id.as_bytes()[15]) / 1024
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: TimeDelta = TimeDelta::days(3);

    fn fail(health: &mut Health, now: DateTime<Utc>) -> Option<Retry> {
        let attempt = WebhookAttempt {
            id: Uuid::now_v7(),
            event_id: Uuid::nil(),
            event_type: String::new(),
            outcome: AttemptOutcome::Failed,
            status: Some(500),
            duration_ms: 1,
            reply: String::new(),
            created_at: now,
        };
        let mut delivery = Delivery { place: EventCursor::after_entry(0), earlier: None, attempt, retry_after: None };
        health.note(&mut delivery, PATIENCE, now)
    }

    #[test]
    fn events_that_failed_together_are_retried_apart() {
        let pause = |_| fail(&mut Health::default(), DateTime::UNIX_EPOCH).unwrap().due_at - DateTime::UNIX_EPOCH;
        let pauses = std::collections::BTreeSet::from_iter((0..200).map(pause));
        assert!(pauses.len() > 50 && pauses.iter().all(|pause| (FIRST_RETRY * 3 / 4..=FIRST_RETRY).contains(pause)));
    }

    #[test]
    fn only_failing_that_goes_on_disables_a_webhook() {
        let disabled_by = |hours: Vec<i64>| {
            let mut health = Health::default();
            hours.into_iter().for_each(|hour| _ = fail(&mut health, DateTime::UNIX_EPOCH + TimeDelta::hours(hour)));
            health.disabled_because
        };
        assert_eq!(disabled_by((0..=72).step_by(4).collect()), Some(DisabledBecause::KeptFailing));
        assert_eq!(disabled_by(vec![0, 4, 100]), None);
        let after_a_wrong_clock = [9000].into_iter().chain((0..=72).step_by(4)).collect();
        assert_eq!(disabled_by(after_a_wrong_clock), Some(DisabledBecause::KeptFailing));
    }
}
