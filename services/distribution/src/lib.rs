//! The outbox relay, the workers that grant coupons in bulk, and the jobs that tidy up.

mod advance;
mod backlog;
mod chunks;
mod clock_events;
mod codes;
mod erasures;
mod extensions;
mod grants;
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
use service_kit::host::Backlog;
use store::Database;

const RECORDS_CLEARED_AT_ONCE: u64 = 5000;

struct Worker {
    db: Database,
    catalog: Catalog,
    steps: metrics::Counter,
}

#[async_trait::async_trait]
impl Handler for Worker {
    async fn advance_distribution(&self, step: DistributionStep) -> Result<(), Failure> {
        self.advance(step).await
    }

    async fn grant(&self, grants: Vec<Grant>) -> Result<HashSet<TemplateId>, Failure> {
        self.grant_all(grants).await
    }
}

pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<()> {
    host.runs("distribution");
    let steps = metrics::counter!("distribution_steps_total");
    events::start(host, db, Arc::new(Worker { db: db.clone(), catalog: catalog.clone(), steps }))?;
    webhooks::start_delivering(host, db)?;
    host.repeat(
        "announce_starts_and_ends",
        Duration::from_millis(500),
        db.clone(),
        clock_events::announce_starts_and_ends,
    );
    host.repeat(
        "announce_expiring_coupons",
        Duration::from_secs(1),
        db.clone(),
        clock_events::announce_expiring_coupons,
    );
    let retention = chrono::TimeDelta::days(host.settings().events.retention_days.get().into());
    host.repeat("clear_old_events", Duration::from_secs(60), (db.clone(), retention), clock_events::clear_old_events);
    host.repeat("sweep_distributions", Duration::from_millis(500), db.clone(), sweep::sweep);
    host.repeat("resume_waiting_grants", Duration::from_secs(1), db.clone(), grants::resume_waiting);
    host.repeat("generate_codes", Duration::from_millis(200), db.clone(), codes::generate);
    host.repeat("import_codes", Duration::from_millis(200), db.clone(), codes::import);
    host.repeat("erase_customers", Duration::from_secs(1), db.clone(), erasures::erase);
    host.repeat("revoke_coupons_of_codes", Duration::from_millis(500), db.clone(), codes::revoke_coupons);
    host.repeat("extend_coupons", Duration::from_millis(500), db.clone(), extensions::extend_coupons);
    host.repeat("clear_idempotency_records", Duration::from_secs(60), db.clone(), |db| async move {
        let cleared = store::idempotency::clear_old(&db, RECORDS_CLEARED_AT_ONCE).await;
        cleared.map(|cleared| Backlog::remains_if(cleared == RECORDS_CLEARED_AT_ONCE))
    });
    Ok(())
}
