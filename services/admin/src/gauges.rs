//! Work that is waiting, as metrics. This service reports it because the one that should do the work may be down.

use std::time::Duration;

use catalog::Catalog;
use metrics::gauge;
use service_kit::Host;
use service_kit::host::Backlog;
use store::outbox::{self, Lane};
use store::{Database, cache_marks, distributions, webhooks};

const BACKLOG_PAUSE: Duration = Duration::from_secs(10);
/// Each reading samples every shard.
const FILTER_PAUSE: Duration = Duration::from_secs(60);

pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) {
    host.repeat("measure_backlogs", BACKLOG_PAUSE, db.clone(), measure_backlogs);
    host.repeat("measure_filter", FILTER_PAUSE, catalog.clone(), measure_filter);
}

async fn measure_backlogs(db: Database) -> store::Result<Backlog> {
    for lane in [Lane::Events, Lane::Distributions] {
        let (waiting, label) = (outbox::waiting(&db, lane).await?, [("lane", lane.as_ref().to_owned())]);
        gauge!("outbox_waiting_messages", &label).set(waiting.messages as f64);
        let age = waiting.since.map_or(0.0, |since| (db.now() - since).as_seconds_f64());
        gauge!("outbox_oldest_age_seconds", &label).set(age);
    }
    gauge!("cache_marks_waiting").set(cache_marks::count(&db).await? as f64);
    gauge!("distributions_running").set(distributions::count_running(&db).await? as f64);
    gauge!("webhooks_failed").set(webhooks::count_failed(&db).await? as f64);
    Ok(Backlog::Cleared)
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
