//! Undoes what a clock that ran ahead has left in the database. It is no job, since that clock may have put every job off.

use std::time::Duration;

use service_kit::Host;
use service_kit::repeat::Backlog;
use store::Database;
use store::upkeep::clock::{HoldsAhead, undo_times_ahead};

const PAUSE: Duration = Duration::from_secs(30);

pub fn start(host: &mut Host, db: &Database) {
    host.repeat("repair_times_ahead", PAUSE, (db.clone(), HoldsAhead::default()), |(db, holds)| async move {
        undo_times_ahead(&db, &holds).await.map(|()| Backlog::Cleared)
    });
}
