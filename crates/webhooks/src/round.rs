//! One round for one webhook: its due retries, and then its next events.

use std::time::{Duration, Instant};

use domain::event::CloudEvent;
use domain::event_log::EventCursor;
use domain::webhook::{AttemptOutcome, Delivery, Retry};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use store::webhooks::WebhookRecord;
use store::webhooks::rounds::{self, Results};
use store::{Txn, event_log};

use crate::Worker;

const DELIVERIES_AT_ONCE: usize = 64;
const EVENTS_PER_ROUND: usize = 2000;
const RETRIES_PER_ROUND: u64 = 200;
/// With this many failed events waiting, no new one is tried.
const MAX_RETRIES: u64 = 100_000;
/// No delivery begins later than this in a round, so that progress is recorded often.
const ROUND_TIME: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(rounds::LEASE.num_seconds() as u64 / 3);

struct Pending {
    place: EventCursor,
    event: CloudEvent,
    earlier: Option<Retry>,
}

impl Worker {
    pub(crate) async fn run_round(&self, mut webhook: WebhookRecord) -> store::Result<()> {
        let (taken, mut results) = (webhook.clone(), Results::default());
        tokio::select! {
            sent = self.send_due(&mut webhook, &mut results) => sent?,
            lost = self.keep_lease(&taken) => return lost,
        }
        let (webhook, results) = (&webhook, &results);
        self.db.write(|txn: Txn| async move { rounds::record(&txn, webhook, results).await }).await
    }

    /// Ends once the webhook has been changed or deleted.
    async fn keep_lease(&self, webhook: &WebhookRecord) -> store::Result<()> {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            if !self.db.write(|txn: Txn| async move { rounds::renew(&txn, webhook).await }).await? {
                return Ok(());
            }
        }
    }

    async fn send_due(&self, webhook: &mut WebhookRecord, results: &mut Results) -> store::Result<()> {
        let (pending, after_all) = self.find_pending(webhook, results).await?;
        let (target, began, was_down) = (webhook.clone(), Instant::now(), webhook.health.is_down());
        let send = async |Pending { place, event, earlier }| {
            let (attempt, retry_after) = self.sender.send(&target, &event).await;
            Delivery { place, earlier, attempt, retry_after }
        };
        let (mut pending, mut under_way) = (pending.into_iter(), FuturesUnordered::new());
        loop {
            let may_go_on = began.elapsed() < ROUND_TIME && !webhook.health.calls_for_a_stop(store::now());
            under_way.extend(
                pending.by_ref().take(if may_go_on { DELIVERIES_AT_ONCE - under_way.len() } else { 0 }).map(&send),
            );
            let Some(mut delivery) = under_way.next().await else { break };
            match webhook.health.note(&mut delivery, self.patience, store::now()) {
                Some(retry) => results.retries.push(retry),
                None => results.settled.extend(delivery.earlier.map(|earlier| earlier.place)),
            }
            metrics::counter!("webhook_attempts_total", "outcome" => delivery.attempt.outcome.as_ref().to_owned())
                .increment(1);
            results.has_recovered |= was_down && delivery.attempt.outcome == AttemptOutcome::Delivered;
            results.attempts.push(delivery.attempt);
        }
        webhook.next = pending.find(|unsent| unsent.earlier.is_none()).map_or(after_all, |unsent| unsent.place);
        webhook.health.paused_until = webhook.health.paused_until.max(Some(store::now()));
        Ok(())
    }

    /// Also gives where the log is to be read from once they have all been tried.
    async fn find_pending(
        &self,
        webhook: &WebhookRecord,
        results: &mut Results,
    ) -> store::Result<(Vec<Pending>, EventCursor)> {
        let (audience, is_down) = (webhook.audience(), webhook.health.is_down());
        // A receiver that is down gets a new event among its probes, in case it only fails on the old ones.
        let (retry_limit, event_limit) = if is_down { (4, 1) } else { (RETRIES_PER_ROUND, EVENTS_PER_ROUND) };
        let retries = rounds::due_retries(&self.db, webhook.id, retry_limit).await?;
        let places: Vec<EventCursor> = retries.iter().map(|retry| retry.place).collect();
        let again = event_log::read_places(&self.db, audience.scope, &places).await?;
        results.settled.extend(places.iter().filter(|place| again.iter().all(|(found, _)| found != *place)));
        let earlier = |place| retries.iter().copied().find(|retry| retry.place == place);
        let mut pending: Vec<Pending> =
            again.into_iter().map(|(place, event)| Pending { place, event, earlier: earlier(place) }).collect();
        if rounds::has_more_retries_than(&self.db, webhook.id, MAX_RETRIES).await? {
            return Ok((pending, webhook.next));
        }
        let new = event_log::read(&self.db, audience, webhook.next, event_limit).await?;
        // After a replay, the log may give an event that is being retried in this very round.
        let not_retried = new.events.into_iter().filter(|(place, _)| !places.contains(place));
        pending.extend(not_retried.map(|(place, event)| Pending { place, event, earlier: None }));
        Ok((pending, new.next))
    }
}
