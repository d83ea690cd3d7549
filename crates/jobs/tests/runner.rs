//! The runner's promises, on both databases. This file also shows all that a new job needs.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run, Runner};
use parking_lot::Mutex;
use sea_orm::ConnectionTrait;
use store::platform::jobs::{AT_ONCE, bring_back_times_ahead, enqueue, hasten_all_about, leases, status};
use store::{Clock, Config, Database, Tracer, Txn};
use testkit::app::{Backing, MOVABLE_CLOCK, Tier};
use testkit::{eventually, on_both_tiers};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

on_both_tiers!(
    a_killed_workers_job_is_finished_exactly_once,
    a_lease_from_a_clock_that_was_ahead_ends_although_the_job_is_asked_for_again,
    a_frozen_worker_commits_nothing_once_its_job_has_passed_to_another,
    a_worker_that_stops_gives_its_job_back_at_once,
    a_job_is_only_enqueued_if_its_transaction_commits,
    a_job_that_is_asked_for_while_it_runs_runs_again,
    a_job_that_a_clock_ahead_asks_for_while_it_runs_does_not_wait_for_that_time,
    a_job_that_keeps_failing_is_listed_and_holds_up_no_other,
    a_shops_backlog_does_not_keep_another_shop_waiting,
    a_job_waits_for_its_time_and_for_a_clock_that_is_trusted,
);

const COUNTING: Kind = Kind("count_to_three");

/// Writes the numbers 1 to 3, one in each step.
#[derive(Default)]
struct CountToThree {
    /// It waits before it writes this number.
    stops_before: watch::Sender<Option<i64>>,
    has_stopped: watch::Sender<bool>,
    fails_for: Mutex<HashSet<Uuid>>,
    steps_ended: watch::Sender<usize>,
}

#[async_trait::async_trait]
impl Job for CountToThree {
    fn rules(&self) -> Rules {
        Rules::of(COUNTING)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let (subject, number): (Uuid, i64) = (run.subject(), run.cursor()?.unwrap_or(0) + 1);
        anyhow::ensure!(!self.fails_for.lock().contains(&subject), "it is broken");
        self.has_stopped.send_replace(*self.stops_before.borrow() == Some(number));
        self.stops_before.subscribe().wait_for(|stop| *stop != Some(number)).await?;
        run.set_cursor(&number)?;
        let write = |txn: Txn| async move {
            let place = "(SELECT count(*) FROM counted)";
            txn.execute_unprepared(&format!("INSERT INTO counted VALUES ({place}, '{} {number}')", subject.as_u128()))
                .await?;
            Ok(Next::again_if(number < 3))
        };
        let committed = run.write(write).await;
        self.steps_ended.send_modify(|steps| *steps += 1);
        committed
    }
}

struct Worker {
    job: Arc<CountToThree>,
    stopping: CancellationToken,
    task: JoinHandle<()>,
}

impl Worker {
    async fn kill(self) {
        self.task.abort();
        assert!(self.task.await.unwrap_err().is_cancelled());
    }
}

struct Installation {
    db: Database,
    backing: Backing,
}

impl Installation {
    async fn new(tier: Tier) -> Self {
        let mut backing = Backing::without_tables(tier).await;
        backing.set(MOVABLE_CLOCK.0, MOVABLE_CLOCK.1);
        let config = Config {
            url: Some(backing.get("DATABASE__URL")).filter(|url| !url.is_empty()).map(Into::into),
            data_dir: backing.get("DATA_DIR").into(),
            max_connections: NonZeroU32::new(4).unwrap(),
            tracer: Tracer { current_parent: || None, child_span: |_| tracing::Span::none() },
            clock: Clock::moved_by(&backing.dir.path().join(MOVABLE_CLOCK.1)),
        };
        let (db, _) = Database::open_migrated(&config).await.unwrap();
        db.pools().writers.execute_unprepared("CREATE TABLE counted (place bigint, step text)").await.unwrap();
        Self { db, backing }
    }

    async fn ask(&self, subject: u128, shop_id: &str) {
        let ask = |txn| async move { enqueue(&txn, COUNTING, Uuid::from_u128(subject), Some(shop_id), AT_ONCE).await };
        self.db.write(ask).await.unwrap();
    }

    fn start(&self, job: CountToThree) -> Worker {
        let (job, stopping) = (Arc::new(job), CancellationToken::new());
        let task = tokio::spawn(Runner::new(&self.db, vec![job.clone()]).run(|| true, stopping.clone()));
        Worker { job, stopping, task }
    }

    /// A worker that has the job of subject 1, and waits before it writes the number.
    async fn worker_stopped_before(&self, number: i64) -> Worker {
        self.ask(1, "acme").await;
        let worker = self.start(CountToThree { stops_before: watch::Sender::new(Some(number)), ..Default::default() });
        worker.job.has_stopped.subscribe().wait_for(|has_stopped| *has_stopped).await.unwrap();
        worker
    }

    /// Each step that has committed, as its subject and its number.
    async fn steps(&self) -> Vec<String> {
        db::sql::rows(&self.db, "SELECT step FROM counted ORDER BY place", []).await.unwrap()
    }

    async fn is_idle(&self) -> bool {
        leases::next_due_at(&self.db, &[COUNTING]).await.unwrap().is_none()
    }

    async fn steps_once_idle(&self) -> Vec<String> {
        eventually("the jobs to end", async || self.is_idle().await).await;
        self.steps().await
    }
}

async fn a_killed_workers_job_is_finished_exactly_once(tier: Tier) {
    let installation = Installation::new(tier).await;
    let killed = installation.worker_stopped_before(2).await;

    killed.kill().await;
    let _others = [(); 2].map(|()| installation.start(CountToThree::default()));

    assert_eq!(installation.steps().await, ["1 1"]);
    installation.backing.advance_clock(leases::LEASE);
    assert_eq!(installation.steps_once_idle().await, ["1 1", "1 2", "1 3"]);
}

async fn a_lease_from_a_clock_that_was_ahead_ends_although_the_job_is_asked_for_again(tier: Tier) {
    let (installation, lead) = (Installation::new(tier).await, TimeDelta::hours(8));
    installation.backing.advance_clock(lead);
    installation.worker_stopped_before(1).await.kill().await;
    installation.backing.advance_clock(-lead);
    let db = &installation.db;

    db.write(|txn| async move { enqueue(&txn, COUNTING, Uuid::from_u128(1), Some("acme"), db.now()).await })
        .await
        .unwrap();
    db.write(|txn| async move { hasten_all_about(&txn, Uuid::from_u128(1)).await }).await.unwrap();
    bring_back_times_ahead(db).await.unwrap();

    assert_eq!(leases::next_due_at(db, &[COUNTING]).await.unwrap(), Some(AT_ONCE));
}

async fn a_frozen_worker_commits_nothing_once_its_job_has_passed_to_another(tier: Tier) {
    let installation = Installation::new(tier).await;
    let frozen = installation.worker_stopped_before(2).await;
    let other = installation.start(CountToThree { stops_before: watch::Sender::new(Some(3)), ..Default::default() });
    let has_taken_over = async || {
        installation.backing.advance_clock(leases::LEASE);
        *other.job.has_stopped.borrow()
    };
    eventually("the other worker", has_taken_over).await;

    frozen.job.stops_before.send_replace(None);
    frozen.job.steps_ended.subscribe().wait_for(|steps| *steps >= 2).await.unwrap();

    other.job.stops_before.send_replace(None);
    assert_eq!(installation.steps_once_idle().await, ["1 1", "1 2", "1 3"]);
}

async fn a_worker_that_stops_gives_its_job_back_at_once(tier: Tier) {
    let installation = Installation::new(tier).await;
    let worker = installation.worker_stopped_before(2).await;

    worker.stopping.cancel();
    worker.task.await.unwrap();

    assert_eq!(leases::next_due_at(&installation.db, &[COUNTING]).await.unwrap(), Some(AT_ONCE));
    let _next = installation.start(CountToThree::default());
    assert_eq!(installation.steps_once_idle().await, ["1 1", "1 2", "1 3"]);
}

async fn a_job_is_only_enqueued_if_its_transaction_commits(tier: Tier) {
    let installation = Installation::new(tier).await;
    let ask_and_fail = |txn| async move {
        enqueue(&txn, COUNTING, Uuid::max(), None, AT_ONCE).await?;
        Err::<(), _>(store::Error::Busy)
    };

    installation.db.write(ask_and_fail).await.unwrap_err();

    assert!(installation.is_idle().await);
}

async fn a_job_that_is_asked_for_while_it_runs_runs_again(tier: Tier) {
    let installation = Installation::new(tier).await;
    let worker = installation.worker_stopped_before(3).await;

    installation.ask(1, "acme").await;
    installation.ask(1, "acme").await;

    worker.job.stops_before.send_replace(None);
    assert_eq!(installation.steps_once_idle().await, ["1 1", "1 2", "1 3", "1 1", "1 2", "1 3"]);
}

async fn a_job_that_a_clock_ahead_asks_for_while_it_runs_does_not_wait_for_that_time(tier: Tier) {
    let installation = Installation::new(tier).await;
    let (worker, db) = (installation.worker_stopped_before(3).await, &installation.db);
    let ahead = db.now() + TimeDelta::hours(8);

    db.write(|txn| async move { enqueue(&txn, COUNTING, Uuid::from_u128(1), Some("acme"), ahead).await })
        .await
        .unwrap();

    worker.job.stops_before.send_replace(None);
    worker.job.steps_ended.subscribe().wait_for(|steps| *steps >= 3).await.unwrap();
    installation.backing.advance_clock(leases::LATEST_LOOK_AGAIN);
    assert_eq!(installation.steps_once_idle().await, ["1 1", "1 2", "1 3", "1 1", "1 2", "1 3"]);
}

async fn a_job_that_keeps_failing_is_listed_and_holds_up_no_other(tier: Tier) {
    let installation = Installation::new(tier).await;
    let (db, broken) = (&installation.db, Uuid::from_u128(1));
    installation.ask(1, "acme").await;
    let worker = installation.start(CountToThree { fails_for: Mutex::new([broken].into()), ..Default::default() });
    let failed_twice = async || status::failures(db, 9).await.unwrap().pop().filter(|failure| failure.attempts > 1);
    let failure = eventually("two failures", failed_twice).await;
    assert_eq!((failure.subject, failure.error.as_str()), (Some(broken), "it is broken"));

    installation.ask(2, "acme").await;

    eventually("the other job", async || installation.steps().await == ["2 1", "2 2", "2 3"]).await;
    assert_eq!(status::backlogs(db).await.unwrap()[COUNTING.0].failing.count, 1);
    worker.job.fails_for.lock().clear();
    assert_eq!(installation.steps_once_idle().await[3..], ["1 1", "1 2", "1 3"]);
}

async fn a_shops_backlog_does_not_keep_another_shop_waiting(tier: Tier) {
    let installation = Installation::new(tier).await;
    for subject in 1..=20 {
        installation.ask(subject, "busy").await;
    }
    installation.ask(99, "quiet").await;

    let _worker = installation.start(CountToThree::default());

    let steps = installation.steps_once_idle().await;
    assert_eq!(steps.iter().filter(|step| step.ends_with(" 1")).position(|step| step == "99 1"), Some(1), "{steps:?}");
}

async fn a_job_waits_for_its_time_and_for_a_clock_that_is_trusted(tier: Tier) {
    let installation = Installation::new(tier).await;
    let (db, hour) = (&installation.db, TimeDelta::hours(1));
    let ask = |txn: Txn| async move { enqueue(&txn, COUNTING, Uuid::from_u128(1), None, txn.now() + hour).await };
    db.write(ask).await.unwrap();
    let (is_trusted, looks) = (watch::Sender::new(true), watch::Sender::new(0));
    let (answer, counter) = (is_trusted.subscribe(), looks.clone());
    let ask_about_clock = move || {
        counter.send_modify(|looks| *looks += 1);
        *answer.borrow()
    };
    let runner = Runner::new(db, vec![Arc::new(CountToThree::default())]);
    tokio::spawn(runner.run(ask_about_clock, CancellationToken::new()));
    installation.ask(2, "acme").await;
    eventually("the job that is due", async || installation.steps().await == ["2 1", "2 2", "2 3"]).await;

    is_trusted.send_replace(false);
    let looks_again = async |times| {
        let enough = *looks.borrow() + times;
        looks.subscribe().wait_for(|looks| *looks >= enough).await.unwrap();
    };
    // A look that began while the clock was trusted must be over first.
    looks_again(1).await;
    installation.backing.advance_clock(hour);
    looks_again(3).await;
    assert_eq!(installation.steps().await.len(), 3);

    is_trusted.send_replace(true);
    assert_eq!(installation.steps_once_idle().await[3..], ["1 1", "1 2", "1 3"]);
}
