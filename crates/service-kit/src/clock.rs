//! Notices when this process's clock disagrees with the database's, so that no job acts on one that is ahead.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use store::upkeep::clock::TOLERATED_LEAD;
use store::{Clock, Database, FAR_AHEAD};

use crate::Host;
use crate::repeat::Backlog;

const PAUSE: Duration = Duration::from_secs(30);

/// What the database's clock showed, and when.
type Reading = (DateTime<Utc>, Instant);

/// The database's time when it was last read. A clock that cannot be set carries it on, so a jump shows at once.
#[derive(Clone)]
pub struct DatabaseClock {
    reading: Arc<Mutex<Option<Reading>>>,
    own: Clock,
}

impl DatabaseClock {
    pub(crate) fn new(own: Clock) -> Self {
        Self { reading: Arc::default(), own }
    }

    /// A test moves both clocks together, so its offset is no jump.
    fn system_time(&self) -> DateTime<Utc> {
        self.own.now() - self.own.offset()
    }

    /// Gives how far this process's clock is ahead.
    async fn read(&self, db: &Database) -> store::Result<TimeDelta> {
        let lead = store::upkeep::clock::lead_over_database(db).await?;
        *self.reading.lock() = Some((self.system_time() - lead, Instant::now()));
        Ok(lead)
    }

    /// Whether this process's clock is known not to be far ahead.
    pub fn is_trusted(&self) -> bool {
        self.reading.lock().is_some_and(|(time, read_at)| self.system_time() - read_at.elapsed() - time < FAR_AHEAD)
    }
}

pub(crate) async fn watch(host: &mut Host, db: &Database) {
    let state = (db.clone(), host.database_clock().clone());
    // So that no work waits for the first reading. If this one fails, the loop reports it.
    let _ = state.1.read(db).await;
    host.repeat("watch_clock", PAUSE, state, |(db, clock)| async move {
        let seconds_ahead = clock.read(&db).await?.as_seconds_f64();
        metrics::gauge!("clock_ahead_of_database_seconds").set(seconds_ahead);
        if seconds_ahead.abs() > TOLERATED_LEAD.as_seconds_f64() {
            tracing::warn!(seconds_ahead, "this process's clock and the database's disagree; correct the wrong one");
        }
        metrics::counter!("clock_checks_total").increment(1);
        Ok::<_, store::Error>(Backlog::Cleared)
    });
}
