//! The outbox relay, the workers that grant coupons in bulk, and the jobs that tidy up.

mod advance;
mod backlog;
mod chunks;
mod clock_events;
mod codes;
mod erasures;
mod extensions;
mod grants;
mod reports;
mod revoke;
mod sweep;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use catalog::Catalog;
use domain::event::DistributionStep;
use domain::grant::Grant;
use domain::id::TemplateId;
use events::{Failure, Handler};
use service_kit::Host;
use service_kit::clock::DatabaseClock;
use service_kit::host::Backlog;
use store::Database;

const RECORDS_CLEARED_AT_ONCE: u64 = 5000;

struct Worker {
    db: Database,
    catalog: Catalog,
    clock: DatabaseClock,
    steps: metrics::Counter,
}

impl Worker {
    /// To a clock that is ahead, a template may seem to have ended, and its grants would be refused for good.
    fn require_trusted_clock(&self) -> Result<(), Failure> {
        let wrong = || Failure::temporary("this process's clock may be ahead of the database's");
        self.clock.is_trusted().then_some(()).ok_or_else(wrong)
    }
}

#[async_trait::async_trait]
impl Handler for Worker {
    async fn advance_distribution(&self, step: DistributionStep) -> Result<(), Failure> {
        self.require_trusted_clock()?;
        self.advance(step).await
    }

    async fn grant(&self, grants: Vec<Grant>) -> Result<HashSet<TemplateId>, Failure> {
        self.require_trusted_clock()?;
        self.grant_all(grants).await
    }
}

pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<()> {
    host.runs("distribution");
    let (clock, steps) = (host.database_clock().clone(), metrics::counter!("distribution_steps_total"));
    events::start(host, db, Arc::new(Worker { db: db.clone(), catalog: catalog.clone(), clock, steps }))?;
    webhooks::start_delivering(host, db)?;
    host.repeat_while_clock_is_trusted(
        "announce_starts_and_ends",
        Duration::from_millis(500),
        db.clone(),
        clock_events::announce_starts_and_ends,
    );
    host.repeat_while_clock_is_trusted(
        "announce_expiring_coupons",
        Duration::from_secs(1),
        db.clone(),
        clock_events::announce_expiring_coupons,
    );
    let retention = chrono::TimeDelta::days(host.settings().events.retention_days.get().into());
    host.repeat_while_clock_is_trusted(
        "clear_old_events",
        Duration::from_secs(60),
        (db.clone(), retention),
        clock_events::clear_old_events,
    );
    host.repeat_while_clock_is_trusted("sweep_distributions", Duration::from_millis(500), db.clone(), sweep::sweep);
    host.repeat_while_clock_is_trusted(
        "resume_waiting_grants",
        Duration::from_secs(1),
        db.clone(),
        grants::resume_waiting,
    );
    host.repeat_while_clock_is_trusted("generate_codes", Duration::from_millis(200), db.clone(), codes::generate);
    host.repeat_while_clock_is_trusted("import_codes", Duration::from_millis(200), db.clone(), codes::import);
    host.repeat_while_clock_is_trusted("add_up_results", Duration::from_secs(2), db.clone(), reports::add_up_results);
    host.repeat_while_clock_is_trusted("run_forecasts", Duration::from_millis(500), db.clone(), reports::run_forecasts);
    host.repeat_while_clock_is_trusted(
        "clear_old_forecasts",
        Duration::from_secs(600),
        db.clone(),
        reports::clear_old_forecasts,
    );
    host.repeat("erase_customers", Duration::from_secs(1), db.clone(), erasures::erase);
    host.repeat("revoke_coupons_of_codes", Duration::from_millis(500), db.clone(), codes::revoke_coupons);
    host.repeat("extend_coupons", Duration::from_millis(500), db.clone(), extensions::extend_coupons);
    host.repeat_while_clock_is_trusted(
        "clear_idempotency_records",
        Duration::from_secs(60),
        db.clone(),
        |db| async move {
            let cleared = store::idempotency::clear_old(&db, RECORDS_CLEARED_AT_ONCE).await;
            cleared.map(|cleared| Backlog::remains_if(cleared == RECORDS_CLEARED_AT_ONCE))
        },
    );
    Ok(())
}
