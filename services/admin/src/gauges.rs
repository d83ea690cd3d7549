//! Work that is waiting, as metrics. This service reports it because the one that should do the work may be down.

use std::time::Duration;

use catalog::Catalog;
use domain::distribution::DistributionStatus::{Revoking, Running};
use metrics::gauge;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryTrait};
use service_kit::Host;
use service_kit::host::Backlog;
use store::outbox::{self, Lane};
use store::tables::{distribution, template};
use store::{Database, cache_marks};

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
        let age = waiting.since.map_or(0.0, |since| (store::now() - since).as_seconds_f64());
        gauge!("outbox_oldest_age_seconds", &label).set(age);
    }
    gauge!("cache_marks_waiting").set(cache_marks::count(&db).await? as f64);
    gauge!("distributions_running").set(running_distributions(&db).await? as f64);
    Ok(Backlog::Cleared)
}

/// Without those of paused templates, which stand still on purpose.
async fn running_distributions(db: &Database) -> store::Result<u64> {
    let its_template = template::Column::Id.into_expr().eq(distribution::Column::TemplateId.into_expr());
    let unpaused = template::Entity::find().filter(its_template).filter(template::Column::Paused.eq(false));
    let running = distribution::Entity::find()
        // Every one that is running is due at some time, and those are indexed.
        .filter(distribution::Column::DueAt.is_not_null())
        .filter(distribution::Column::Status.is_in([Running.as_ref(), Revoking.as_ref()]))
        .filter(Expr::exists(unpaused.into_query()));
    Ok(running.count(db).await?)
}

/// What cannot be measured is NaN, or an old reading would stand through an outage.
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
