//! Notices a wrong clock, and undoes what one has left in the database.

use std::time::Duration;

use store::Database;
use store::clock::HoldsAhead;

use crate::Host;
use crate::host::Backlog;

const PAUSE: Duration = Duration::from_secs(30);
const TOLERATED_SECONDS: f64 = 5.0;

pub(crate) fn watch(host: &mut Host, db: &Database) {
    host.repeat("watch_clock", PAUSE, (db.clone(), HoldsAhead::default()), |(db, holds)| async move {
        let seconds_ahead = store::clock::lead_over_database(&db).await?.as_seconds_f64();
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
