//! Notices a wrong clock, keeps jobs from acting on one that is ahead, and undoes what one has left in the database.

use std::fmt::Display;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use store::clock::HoldsAhead;
use store::{Clock, Database, FAR_AHEAD};
use tokio::sync::watch;

use crate::Host;
use crate::host::Backlog;

const PAUSE: Duration = Duration::from_secs(30);
const TOLERATED_SECONDS: f64 = 5.0;

/// The database's time when it was last read. A clock that cannot be set carries it on, so a jump shows at once.
#[derive(Clone)]
pub struct DatabaseClock {
    reading: watch::Sender<Option<(DateTime<Utc>, Instant)>>,
    own: Clock,
}

impl DatabaseClock {
    pub(crate) fn new(own: Clock) -> Self {
        Self { reading: watch::Sender::default(), own }
    }

    /// A test moves both clocks together, so its offset is no jump.
    fn system_time(&self) -> DateTime<Utc> {
        self.own.now() - self.own.offset()
    }

    /// Whether this process's clock is known not to be far ahead.
    pub fn is_trusted(&self) -> bool {
        self.reading.borrow().is_some_and(|(time, read_at)| self.system_time() - read_at.elapsed() - time < FAR_AHEAD)
    }

    async fn until_trusted(&self) {
        let mut readings = self.reading.subscribe();
        while !self.is_trusted() && readings.changed().await.is_ok() {}
    }
}

impl Host {
    /// For a job that a clock ahead would make do what cannot be undone, such as deleting or announcing too early.
    pub fn repeat_while_clock_is_trusted<State, Pass, Error>(
        &mut self,
        name: &'static str,
        pause: Duration,
        state: State,
        job: fn(State) -> Pass,
    ) where
        State: Clone + Send + 'static,
        Pass: Future<Output = Result<Backlog, Error>> + Send + 'static,
        Error: Display + Send,
    {
        self.repeat(name, pause, (self.database_clock().clone(), state), move |(clock, state)| async move {
            clock.until_trusted().await;
            job(state).await
        });
    }
}

pub(crate) fn watch(host: &mut Host, db: &Database) {
    let state = (db.clone(), host.database_clock().clone(), HoldsAhead::default());
    host.repeat("watch_clock", PAUSE, state, |(db, clock, holds)| async move {
        let lead = store::clock::lead_over_database(&db).await?;
        clock.reading.send_replace(Some((clock.system_time() - lead, Instant::now())));
        let seconds_ahead = lead.as_seconds_f64();
        metrics::gauge!("clock_ahead_of_database_seconds").set(seconds_ahead);
        if seconds_ahead.abs() > TOLERATED_SECONDS {
            tracing::warn!(seconds_ahead, "this process's clock and the database's disagree; correct the wrong one");
        } else {
            store::clock::undo_times_ahead(&db, &holds).await?;
        }
        metrics::counter!("clock_checks_total").increment(1);
        Ok::<_, store::Error>(Backlog::Cleared)
    });
}
