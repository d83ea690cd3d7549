//! The background work: the jobs, the relay of events, and the consumers of Kafka.

mod batches;
mod clock_repair;
mod consumer;
mod files;
mod grants;
mod jobs;
mod mail;
mod relay;

use std::sync::Arc;

use ::jobs::Runner;
use catalog::Catalog;
use events::Kafka;
use service_kit::Host;
use store::Database;

use crate::consumer::Consumer;

pub fn start(host: &mut Host, db: &Database, catalog: &Catalog) -> anyhow::Result<()> {
    host.runs("distribution");
    files::step::steps_taken().increment(0);
    let (settings, clock) = (host.settings(), host.database_clock().clone());
    let kafka = Kafka::open(&settings.kafka)?;
    if let Some(kafka) = &kafka {
        let consumer = Consumer { db: db.clone(), catalog: catalog.clone(), clock: clock.clone() };
        events::start(host, kafka, Arc::new(consumer))?;
    }
    let runner = Runner::new(db, jobs::all(&settings, catalog, kafka.as_ref())?);
    relay::start(host, db, runner.event_followers(), kafka.is_some());
    host.spawn(runner.run(move || clock.is_trusted(), host.stopping()));
    clock_repair::start(host, db);
    Ok(())
}
