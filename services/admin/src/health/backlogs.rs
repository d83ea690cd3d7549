//! The work that is waiting.

use std::collections::BTreeMap;

use store::Database;
use store::events::event_log;
use store::files::distributions;
use store::platform::cache_marks;
use store::platform::jobs::status;
use store::platform::jobs::status::{Backlog, Waiting};

pub struct Backlogs {
    pub events: Waiting,
    /// The distributions whose next step has yet to be taken or sent.
    pub steps: Waiting,
    pub marks: u64,
    /// By their kind.
    pub jobs: BTreeMap<String, Backlog>,
}

pub async fn read(db: &Database) -> store::Result<Backlogs> {
    let jobs = status::backlogs(db).await?;
    let steps = jobs.get(distributions::JOB.0).map(|jobs| jobs.due.and(jobs.failing)).unwrap_or_default();
    Ok(Backlogs { events: event_log::waiting(db).await?, steps, marks: cache_marks::count(db).await?, jobs })
}
