//! One worker's time with one webhook. It reads what is due, sends for a while, and records what happened. If some deliveries
//! are still under way it does all that again, so that a slow one holds up no other.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use domain::events::event::CloudEvent;
use domain::events::event_log::EventCursor;
use domain::events::webhook::{AttemptOutcome, Delivery, Retry};
use store::events::event_log;
use store::events::webhooks::rounds::Results;
use store::events::webhooks::{WebhookRecord, rounds};
use store::{Database, Txn};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::sender::Sender;

const DELIVERIES_AT_ONCE: usize = 64;
/// However many other receivers hang.
const DELIVERIES_ASSURED: usize = 4;
/// The rest are kept for new events.
const RETRIES_AT_ONCE: usize = DELIVERIES_AT_ONCE / 2;
const EVENTS_PER_READ: usize = 2000;
const RETRIES_PER_READ: usize = 1000;
/// With this many failed events waiting, no new one is tried.
const MAX_RETRIES: u64 = 100_000;
const RECORD_EVERY: Duration = Duration::from_secs(2);
/// How long the last deliveries are waited for, before more events are read. It doubles while nothing happens.
const WAIT_FOR_THE_LAST: Duration = Duration::from_millis(250);
/// After this long, a round makes way if other webhooks are waiting for one.
const FAIR_TIME: Duration = Duration::from_secs(5);

struct Pending {
    place: EventCursor,
    event: CloudEvent,
    earlier: Option<Retry>,
}

struct Due {
    retries: VecDeque<Pending>,
    new: VecDeque<Pending>,
    /// Where the log is to be read from once all the new events have been tried.
    after_all: EventCursor,
    /// Whether there may be new events beyond these, which can be tried.
    log_has_more: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum UnderWay {
    New,
    /// The webhook's position has passed it, so it is stored as a retry in case this process dies.
    NewAndStored,
    Retry,
}

pub struct Round<'a> {
    db: &'a Database,
    sender: &'a Sender,
    /// How long a failure may last.
    patience: TimeDelta,
    webhook: WebhookRecord,
    deliveries: JoinSet<Delivery>,
    under_way: BTreeMap<EventCursor, UnderWay>,
    results: Results,
    wait_for_the_last: Duration,
}

impl<'a> Round<'a> {
    pub fn new(db: &'a Database, sender: &'a Sender, patience: TimeDelta, webhook: WebhookRecord) -> Self {
        let (deliveries, under_way, results) = Default::default();
        Self { db, sender, patience, webhook, deliveries, under_way, results, wait_for_the_last: WAIT_FOR_THE_LAST }
    }

    /// Gives the time of the next round, unless that is left to the next event. If a round is cut short, what it has not
    /// recorded is sent again.
    pub async fn run(mut self, others_wait: impl Fn() -> bool) -> store::Result<Option<DateTime<Utc>>> {
        let began = Instant::now();
        loop {
            let mut due = Due {
                retries: VecDeque::new(),
                new: VecDeque::new(),
                after_all: self.webhook.next,
                log_has_more: true,
            };
            if began.elapsed() < FAIR_TIME || !others_wait() {
                self.read(&mut due).await?;
            }
            self.send(&mut due).await;
            self.webhook.next = due.new.front().map_or(due.after_all, |unsent| unsent.place);
            if !self.record().await? {
                return Ok(Some(self.db.now()));
            } else if self.deliveries.is_empty() {
                return self.next_round_at(due.log_has_more || !due.new.is_empty()).await;
            }
        }
    }

    async fn next_round_at(&self, has_new_events: bool) -> store::Result<Option<DateTime<Utc>>> {
        let Self { db, webhook: WebhookRecord { id, health, .. }, .. } = self;
        let due_at = if has_new_events { Some(db.now()) } else { rounds::first_retry_at(*db, *id).await? };
        let unpaused = |due_at: DateTime<Utc>| due_at.max(health.paused_until.unwrap_or(due_at));
        Ok(due_at.filter(|_| health.disabled_because.is_none()).map(unpaused))
    }

    async fn read(&mut self, due: &mut Due) -> store::Result<()> {
        let (db, Self { webhook, under_way, results, .. }) = (self.db, self);
        // A receiver that is down is sent only as many as can begin at once.
        let (retry_limit, event_limit) = match webhook.health.is_down() {
            true => (RETRIES_AT_ONCE, DELIVERIES_AT_ONCE),
            false => (RETRIES_PER_READ, EVENTS_PER_READ),
        };
        let found = rounds::due_retries(db, webhook.id, (retry_limit + under_way.len()) as u64).await?;
        let is_idle = |place: &EventCursor| !under_way.contains_key(place);
        let places: Vec<EventCursor> = found.iter().map(|retry| retry.place).filter(is_idle).collect();
        let mut events = BTreeMap::from_iter(event_log::read_places(db, webhook.audience().scope, &places).await?);
        for retry in found.into_iter().filter(|retry| is_idle(&retry.place)) {
            match events.remove(&retry.place) {
                Some(event) => due.retries.push_back(Pending { place: retry.place, event, earlier: Some(retry) }),
                // The log no longer has it.
                None => results.settled.push(retry.place),
            }
        }
        due.log_has_more = false;
        if !rounds::has_more_retries_than(db, webhook.id, MAX_RETRIES).await? {
            let new = event_log::read(db, webhook.audience(), webhook.next, event_limit).await?;
            // After a replay by an earlier version, the log may give an event that is being retried already.
            let untried = new.events.into_iter().filter(|(place, _)| is_idle(place) && !places.contains(place));
            due.new.extend(untried.map(|(place, event)| Pending { place, event, earlier: None }));
            (due.after_all, due.log_has_more) = (new.next, new.has_more);
        }
        Ok(())
    }

    async fn send(&mut self, due: &mut Due) {
        let (target, mut deadline) = (Arc::new(self.webhook.clone()), Instant::now() + RECORD_EVERY);
        loop {
            while let Some((Pending { place, event, earlier }, shared_place)) = self.next_to_begin(due) {
                self.wait_for_the_last = WAIT_FOR_THE_LAST;
                self.under_way.insert(place, if earlier.is_some() { UnderWay::Retry } else { UnderWay::New });
                let (sender, target) = (self.sender.clone(), target.clone());
                self.deliveries.spawn(async move {
                    let (attempt, retry_after) = sender.send(&target, &event).await;
                    drop(shared_place);
                    Delivery { place, earlier, attempt, retry_after }
                });
            }
            if due.new.is_empty() && due.retries.is_empty() {
                deadline = deadline.min(Instant::now() + self.wait_for_the_last);
            }
            match timeout_at(deadline, self.deliveries.join_next()).await {
                Ok(Some(Ok(delivery))) => self.note(delivery, target.health.is_down()),
                _ => return self.wait_for_the_last = (2 * self.wait_for_the_last).min(RECORD_EVERY),
            }
            if Instant::now() >= deadline {
                return;
            }
        }
    }

    fn next_to_begin(&self, due: &mut Due) -> Option<(Pending, Option<OwnedSemaphorePermit>)> {
        if self.under_way.len() >= DELIVERIES_AT_ONCE || self.webhook.health.calls_for_a_stop(self.db.now()) {
            return None;
        }
        let shared_place =
            if self.under_way.len() < DELIVERIES_ASSURED { None } else { Some(self.sender.take_shared_place()?) };
        let may_retry = self.under_way.values().filter(|it| **it == UnderWay::Retry).count() < RETRIES_AT_ONCE;
        due.retries.pop_front_if(|_| may_retry).or_else(|| due.new.pop_front()).map(|pending| (pending, shared_place))
    }

    fn note(&mut self, mut delivery: Delivery, was_down: bool) {
        let is_stored = self.under_way.remove(&delivery.place) != Some(UnderWay::New);
        match self.webhook.health.note(&mut delivery, self.patience, self.db.now()) {
            Some(retry) => self.results.retries.push(retry),
            None => self.results.settled.extend(is_stored.then_some(delivery.place)),
        }
        let outcome = delivery.attempt.outcome;
        self.results.given_up.extend((outcome == AttemptOutcome::GivenUp).then_some(delivery.place));
        metrics::counter!("webhook_attempts_total", "outcome" => outcome.as_ref().to_owned()).increment(1);
        self.results.has_recovered |= was_down && outcome == AttemptOutcome::Delivered;
        self.results.attempts.push(delivery.attempt);
    }

    /// False if the webhook has been changed or deleted.
    async fn record(&mut self) -> store::Result<bool> {
        let (mut results, now) = (std::mem::take(&mut self.results), self.db.now());
        for (&place, state) in self.under_way.iter_mut().filter(|(_, state)| **state == UnderWay::New) {
            results.retries.push(Retry { place, failures: 0, first_failed_at: now, due_at: now });
            *state = UnderWay::NewAndStored;
        }
        let (webhook, results) = (&self.webhook, &results);
        let is_recorded = self.db.write(|txn: Txn| async move { rounds::record(&txn, webhook, results).await }).await?;
        self.webhook.note_written();
        Ok(is_recorded)
    }
}
