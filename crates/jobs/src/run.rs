//! A job's view of its work: its subject, its cursor, and the transaction that commits its progress.

use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use store::platform::jobs::leases::{Afterwards, Lease};
use store::{Database, Txn};
use uuid::Uuid;

/// For this long a job takes one step after another. Then the others have their turn.
const TURN: Duration = Duration::from_millis(250);
/// So that a job which names a time that has passed cannot keep a runner busy.
const SHORTEST_WAIT: TimeDelta = TimeDelta::milliseconds(100);

/// What is left after a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Again,
    At(DateTime<Utc>),
    /// [`Next::At`] for a step that has achieved nothing, and so does not end a failure.
    StillWaiting(DateTime<Utc>),
    Done,
}

impl Next {
    pub fn again_if(more: bool) -> Self {
        if more { Self::Again } else { Self::Done }
    }

    pub fn at_or_done(time: Option<DateTime<Utc>>) -> Self {
        time.map_or(Self::Done, Self::At)
    }
}

/// Shows that a step has recorded what is left.
pub struct Committed {
    pub(crate) keeps_lease: bool,
}

pub struct Run {
    pub db: Database,
    pub(crate) lease: Lease,
    every: Option<TimeDelta>,
    cursor: Mutex<Option<String>>,
    began: Instant,
}

impl Run {
    pub(crate) fn new(db: Database, lease: Lease, every: Option<TimeDelta>) -> Self {
        Self { db, cursor: Mutex::new(lease.cursor.clone()), lease, every, began: Instant::now() }
    }

    pub fn subject<Id: From<Uuid>>(&self) -> Id {
        self.lease.subject.into()
    }

    /// How often the job has been taken since it last got on, counting this time. A killed worker's try counts too.
    pub fn attempts(&self) -> i64 {
        self.lease.attempts
    }

    pub fn cursor<Cursor: DeserializeOwned>(&self) -> serde_json::Result<Option<Cursor>> {
        self.cursor.lock().as_deref().map(serde_json::from_str).transpose()
    }

    /// It is kept if this step commits.
    pub fn set_cursor(&self, cursor: &impl Serialize) -> serde_json::Result<()> {
        *self.cursor.lock() = Some(serde_json::to_string(cursor)?);
        Ok(())
    }

    /// Runs `work` in a transaction, which also records what is left. It commits only if this worker still has the job.
    pub async fn write<Work>(&self, work: impl Fn(Txn) -> Work) -> anyhow::Result<Committed>
    where
        Work: Future<Output = store::Result<Next>>,
    {
        let work = &work;
        let step = |txn: Txn| async move {
            let afterwards = self.afterwards(work(txn.share()).await?);
            let cursor = self.cursor.lock().clone().filter(|_| !matches!(afterwards, Afterwards::Finished));
            if !self.lease.record(&txn, afterwards, cursor).await? {
                return Err(db::failure::outage("the job has passed to another worker").into());
            }
            Ok(Committed { keeps_lease: matches!(afterwards, Afterwards::Kept) })
        };
        Ok(self.db.write(step).await?)
    }

    /// For a step whose work is safe to repeat, and has been done outside this transaction.
    pub async fn leave(&self, next: Next) -> anyhow::Result<Committed> {
        self.write(|_| std::future::ready(Ok(next))).await
    }

    fn afterwards(&self, next: Next) -> Afterwards {
        let now = self.db.now();
        let regular = self.every.map(|pause| now + pause);
        let bounded = |time: DateTime<Utc>| time.min(regular.unwrap_or(time)).max(now + SHORTEST_WAIT);
        match next {
            Next::Again if self.began.elapsed() < TURN => Afterwards::Kept,
            Next::Again => Afterwards::DueAt(now),
            Next::At(time) => Afterwards::DueAt(bounded(time)),
            Next::StillWaiting(time) => Afterwards::StillWaiting(bounded(time)),
            Next::Done => regular.map_or(Afterwards::Finished, Afterwards::DueAt),
        }
    }
}
