//! Work that is waiting, as metrics. This service reports it because the one that should do the work may be down.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use catalog::Catalog;
use metrics::gauge;
use parking_lot::Mutex;
use service_kit::Host;
use service_kit::repeat::{Backlog, Pace};
use store::Database;
use store::events::webhooks;
use store::files::distributions;
use store::platform::jobs::status::Waiting;
use store::platform::outbox;

use super::backlogs::{self, Backlogs};

const BACKLOG_PAUSE: Duration = Duration::from_secs(10);
/// While nothing waits, and nothing is written.
const IDLE_PAUSE: Duration = Duration::from_secs(60);
/// Each reading samples every shard.
const FILTER_PAUSE: Duration = Duration::from_secs(60);

pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) {
    let pace = Pace::when_woken(db, outbox::WRITTEN, BACKLOG_PAUSE, IDLE_PAUSE);
    host.repeat("measure_backlogs", pace, (db.clone(), Arc::default()), measure_backlogs);
    host.repeat("measure_filter", FILTER_PAUSE, catalog.clone(), measure_filter);
}

/// The kinds of job that have had a backlog are remembered, so that their gauges go back to zero.
async fn measure_backlogs((db, kinds): (Database, Arc<Mutex<BTreeSet<String>>>)) -> store::Result<Backlog> {
    let Backlogs { events, steps, marks, jobs } = backlogs::read(&db).await?;
    let age = |waiting: Waiting| waiting.since.map_or(0.0, |since| (db.now() - since).as_seconds_f64());
    for (lane, waiting) in [("events", events), ("distributions", steps)] {
        gauge!("outbox_waiting_messages", "lane" => lane).set(waiting.count as f64);
        gauge!("outbox_oldest_age_seconds", "lane" => lane).set(age(waiting));
    }
    kinds.lock().extend(jobs.keys().cloned());
    for kind in kinds.lock().iter() {
        let (backlog, label) = (jobs.get(kind).copied().unwrap_or_default(), [("name", kind.clone())]);
        gauge!("jobs_due", &label).set(backlog.due.count as f64);
        gauge!("jobs_oldest_due_seconds", &label).set(age(backlog.due));
        gauge!("jobs_failing", &label).set(backlog.failing.count as f64);
    }
    gauge!("cache_marks_waiting").set(marks as f64);
    let running = distributions::count_running(&db).await?;
    gauge!("distributions_running").set(running as f64);
    gauge!("webhooks_failed").set(webhooks::count_failed(&db, store::ShopScope::Everything).await? as f64);
    Ok(if events.count + marks + running > 0 || !jobs.is_empty() { Backlog::SOON } else { Backlog::Cleared })
}

/// What cannot be measured is NaN, or an old reading would remain through an outage.
async fn measure_filter(catalog: Catalog) -> anyhow::Result<Backlog> {
    let status = catalog.filter_status().await;
    let filter = status.as_ref().ok();
    gauge!("cache_filter_shards_missing")
        .set(filter.map_or(f64::NAN, |filter| (filter.shards - filter.shards_ready).into()));
    let whole = filter.filter(|filter| filter.shards_ready == filter.shards);
    gauge!("cache_filter_false_positive_rate")
        .set(whole.map_or(f64::NAN, |filter| filter.estimated_false_positive_rate));
    status?;
    Ok(Backlog::Cleared)
}
