//! Finds the jobs that are due, and gives each a task. Any number of processes may do so on one database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use service_kit::outage::Outage;
use store::platform::jobs;
use store::platform::jobs::leases::{Due, Lease};
use store::platform::jobs::{AT_ONCE, Kind, NO_SUBJECT, leases};
use store::{Database, Txn};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::attempt::{attempt, failures};
use crate::job::{Job, Rules};
use crate::turns::Turns;

/// How soon a job is noticed whose wake-up was lost, and where none arrives from other processes.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const POLL_PAUSE: Duration = Duration::from_millis(200);
/// For jobs that are due, and that a transaction has locked.
const PAUSE_WHILE_LOCKED: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Runner {
    db: Database,
    kinds: HashMap<&'static str, Registered>,
    /// Each gives its kind and its shop.
    attempts: JoinSet<(String, Option<String>)>,
    has_enqueued_regular_jobs: bool,
}

struct Registered {
    job: Arc<dyn Job>,
    rules: Rules,
    turns: Turns,
}

/// The jobs that run after events.
#[derive(Clone)]
pub struct EventFollowers(Arc<[Rules]>);

impl EventFollowers {
    /// For the transaction that adds events with these names to the log.
    pub async fn enqueue_for(&self, txn: &Txn, names: &[String]) -> store::Result<()> {
        for Rules { kind, after_events, .. } in self.0.iter() {
            let Some((delay, beginnings)) = after_events else { continue };
            if names.iter().any(|name| beginnings.iter().any(|beginning| name.starts_with(beginning))) {
                let due_at = if delay.is_zero() { AT_ONCE } else { txn.now() + *delay };
                jobs::enqueue(txn, *kind, NO_SUBJECT, None, due_at).await?;
            }
        }
        Ok(())
    }
}

impl Runner {
    pub fn new(db: &Database, jobs: Vec<Arc<dyn Job>>) -> Self {
        let register = |job: Arc<dyn Job>| {
            let rules = job.rules();
            // A counter that first appears at 1 shows no increase.
            failures(rules).increment(0);
            (rules.kind.0, Registered { job, rules, turns: Turns::default() })
        };
        let kinds = jobs.into_iter().map(register).collect();
        Self { db: db.clone(), kinds, attempts: JoinSet::new(), has_enqueued_regular_jobs: false }
    }

    pub fn event_followers(&self) -> EventFollowers {
        EventFollowers(self.rules().into())
    }

    /// In one order, in which their rows are locked.
    fn rules(&self) -> Vec<Rules> {
        let mut rules = Vec::from_iter(self.kinds.values().map(|kind| kind.rules));
        rules.sort_by_key(|rules| rules.kind);
        rules
    }

    /// Runs until `stopping`, and then gives back the jobs that it has.
    pub async fn run(mut self, clock_is_trusted: impl Fn() -> bool, stopping: CancellationToken) {
        let (mut enqueued, mut outage) = (self.db.listen(jobs::ENQUEUED), Outage::of("find_jobs"));
        let look_and_wait = async {
            loop {
                let is_trusted = clock_is_trusted();
                let due_at = self.begin_what_is_due(is_trusted, &stopping).await;
                outage.note(&due_at);
                let pause = match due_at {
                    Err(_) => PAUSE_AFTER_FAILURE,
                    Ok(_) if self.db.misses_wakeups() || !is_trusted => POLL_PAUSE,
                    Ok(_) => LONGEST_PAUSE,
                };
                let mut ended = tokio::select! {
                    () = enqueued.wait(due_at.ok().flatten(), pause) => None,
                    Some(ended) = self.attempts.join_next() => Some(ended),
                };
                while let Some(ended) = ended.take().or_else(|| self.attempts.try_join_next()) {
                    ended.iter().for_each(|(kind, shop_id)| self.end_turn(kind, shop_id));
                }
            }
        };
        stopping.run_until_cancelled(look_and_wait).await;
        while self.attempts.join_next().await.is_some() {}
    }

    /// Gives the time at which to look again.
    async fn begin_what_is_due(
        &mut self,
        clock_is_trusted: bool,
        stopping: &CancellationToken,
    ) -> store::Result<Option<DateTime<Utc>>> {
        if !self.has_enqueued_regular_jobs {
            self.enqueue_regular_jobs().await?;
        }
        let may_begin = |Registered { rules, turns, .. }: &&Registered| {
            turns.running() < rules.at_once && (clock_is_trusted || !rules.needs_trusted_clock)
        };
        let open: Vec<Rules> = self.kinds.values().filter(may_begin).map(|kind| kind.rules).collect();
        let kinds: Vec<Kind> = open.iter().map(|rules| rules.kind).collect();
        let next = leases::next_due_at(&self.db, &kinds).await?;
        if next.is_none_or(|due_at| due_at > self.db.now()) {
            return Ok(next);
        }
        let most = open.iter().map(|rules| rules.at_once).max().unwrap_or_default();
        let due = leases::due(&self.db, &kinds, most).await?;
        let mut chosen = self.choose(due);
        let wanted = &chosen;
        let taken = self.db.write(|txn: Txn| async move { leases::take(&txn, wanted).await }).await;
        let any_is_taken = taken.as_ref().is_ok_and(|taken| !taken.is_empty());
        chosen.retain(|job| !taken.iter().flatten().any(|it| it.subject == job.subject && it.kind == job.kind));
        chosen.iter().for_each(|job| self.end_turn(&job.kind, &job.shop_id));
        taken?.into_iter().for_each(|lease| self.begin(lease, stopping.clone()));
        Ok(Some(if any_is_taken { AT_ONCE } else { self.db.now() + PAUSE_WHILE_LOCKED }))
    }

    async fn enqueue_regular_jobs(&mut self) -> store::Result<()> {
        let rules = &self.rules();
        let enqueue = |txn: Txn| async move {
            for rules in rules.iter().filter(|rules| rules.every.is_some()) {
                jobs::enqueue(&txn, rules.kind, NO_SUBJECT, None, AT_ONCE).await?;
            }
            Ok(())
        };
        self.db.write(enqueue).await?;
        self.has_enqueued_regular_jobs = true;
        Ok(())
    }

    /// Begins the turns of as many as there is room for.
    fn choose(&mut self, mut due: Vec<Due>) -> Vec<Due> {
        let mut chosen = Vec::new();
        for (name, Registered { rules, turns, .. }) in &mut self.kinds {
            let mut waiting: Vec<Due> = due.extract_if(.., |job| job.kind == *name).collect();
            while turns.running() < rules.at_once
                && let Some(place) = turns.begin_next(waiting.iter().map(|job| &job.shop_id))
            {
                chosen.push(waiting.remove(place));
            }
        }
        chosen
    }

    fn begin(&mut self, lease: Lease, stopping: CancellationToken) {
        let Some(Registered { job, .. }) = self.kinds.get(lease.kind.as_str()) else { return };
        let (db, job, turn) = (self.db.clone(), job.clone(), (lease.kind.clone(), lease.shop_id.clone()));
        self.attempts.spawn(async move {
            attempt(db, &*job, lease, stopping).await;
            turn
        });
    }

    fn end_turn(&mut self, kind: &str, shop_id: &Option<String>) {
        if let Some(kind) = self.kinds.get_mut(kind) {
            kind.turns.end(shop_id);
        }
    }
}
