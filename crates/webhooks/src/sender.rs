//! One attempt at one event.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use domain::events::event::CloudEvent;
use domain::events::webhook::{AttemptOutcome, WebhookAttempt};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, redirect};
use service_kit::settings::WebhookSettings;
use store::Clock;
use store::events::webhooks::WebhookRecord;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::addresses::Guard;
use crate::signing::signed;

const TIMEOUT: Duration = Duration::from_secs(15);
/// How many deliveries all the webhooks may have under way, beyond the few that each is sure of.
const SHARED_DELIVERIES: usize = 2048;
const REPLY_BYTES_KEPT: usize = 300;

#[derive(Clone)]
pub struct Sender {
    client: Client,
    guard: Guard,
    clock: Clock,
    shared_deliveries: Arc<Semaphore>,
}

impl Sender {
    pub fn new(settings: &WebhookSettings, clock: Clock) -> anyhow::Result<Self> {
        let guard = Guard::new(settings.allowed_networks.iter())?;
        // A proxy would resolve the name itself, and a redirect could lead anywhere.
        let guarded = Client::builder().dns_resolver(guard.clone()).no_proxy().redirect(redirect::Policy::none());
        Ok(Self {
            client: guarded.timeout(TIMEOUT).user_agent(concat!("Couponry/", env!("CARGO_PKG_VERSION"))).build()?,
            guard,
            clock,
            shared_deliveries: Arc::new(Semaphore::new(SHARED_DELIVERIES)),
        })
    }

    pub(crate) fn take_shared_place(&self) -> Option<OwnedSemaphorePermit> {
        self.shared_deliveries.clone().try_acquire_owned().ok()
    }

    /// Gives the URL in its usual form. The error completes a sentence about it.
    pub fn check_url(&self, url: &str) -> Result<String, &'static str> {
        self.guard.check(url).map(String::from)
    }

    /// Also gives how long the receiver asked to be left alone.
    pub async fn send(&self, webhook: &WebhookRecord, event: &CloudEvent) -> (WebhookAttempt, Option<TimeDelta>) {
        let (id, created_at, began) = (self.clock.new_id(), self.clock.now(), Instant::now());
        let (status, retry_after, reply) = match self.post(webhook, event).await {
            Ok(reply) => (Some(reply.status()), retry_after(&reply, self.clock.now()), start_of(reply).await),
            Err(reason) => (None, None, reason),
        };
        let outcome = if status.is_some_and(|status| status.is_success()) {
            AttemptOutcome::Delivered
        } else {
            AttemptOutcome::Failed
        };
        let (status, duration_ms) = (status.map(|status| status.as_u16().into()), began.elapsed().as_millis() as i64);
        (
            WebhookAttempt {
                id,
                event_id: event.id,
                event_type: event.r#type.clone(),
                outcome,
                status,
                duration_ms,
                reply,
                created_at,
            },
            retry_after,
        )
    }

    async fn post(&self, webhook: &WebhookRecord, event: &CloudEvent) -> Result<Response, String> {
        let url = self.guard.check(&webhook.url).map_err(|reason| format!("The URL {reason}."))?;
        let body = serde_json::to_vec(event).map_err(|error| error.to_string())?;
        let (post, now) = (self.client.post(url).header(CONTENT_TYPE, webhook.content_type.as_ref()), self.clock.now());
        signed(post, webhook.secrets(now), event.id, body, now).send().await.map_err(|error| {
            match error.is_timeout() {
                true => format!("There was no reply within {} seconds.", TIMEOUT.as_secs()),
                // The first cause says what happened, and the errors around it only repeat the URL.
                false => format!(
                    "It could not be sent: {}.",
                    std::iter::successors(Some(&error as &dyn Error), |it| (*it).source()).last().unwrap_or(&error)
                ),
            }
        })
    }
}

/// The header has either a number of seconds or a date.
fn retry_after(reply: &Response, now: DateTime<Utc>) -> Option<TimeDelta> {
    let text = reply.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let seconds = text.parse::<u32>().ok().map(|seconds| TimeDelta::seconds(seconds.into()));
    seconds.or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.to_utc() - now))
}

async fn start_of(mut reply: Response) -> String {
    let mut start = Vec::new();
    while start.len() < REPLY_BYTES_KEPT
        && let Ok(Some(piece)) = reply.chunk().await
    {
        start.extend(piece.iter().take(REPLY_BYTES_KEPT - start.len()));
    }
    String::from_utf8_lossy(&start).replace(char::is_control, " ")
}
