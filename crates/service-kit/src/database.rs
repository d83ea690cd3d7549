//! Opens the store for a service.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use store::{Config, Database, Topic, Tracer};

use crate::telemetry::{current_trace_parent, part_of_trace};
use crate::{Host, Settings};

const SCHEMA_PAUSE: Duration = Duration::from_secs(30);

impl Settings {
    pub fn store_config(&self) -> Config {
        Config {
            url: self.database.url.clone(),
            data_dir: self.data_dir.clone(),
            max_connections: self.database.max_connections,
            tracer: Tracer { current_parent: current_trace_parent, child_span: part_of_trace },
            clock: self.clock.clone(),
        }
    }
}

impl Host {
    /// For a process that runs one service. Left to the default, each would keep coupons in a file of its own.
    pub async fn open_shared_database(&mut self) -> anyhow::Result<Database> {
        ensure!(self.settings().database.url.is_some(), "database.url must name the database that the services share");
        self.open_database().await
    }

    /// The process is not ready without it.
    pub async fn open_database(&mut self) -> anyhow::Result<Database> {
        let (database, _) = Database::open_migrated(&self.settings().store_config()).await?;
        self.after_draining(database.clone().close());
        let probed = database.clone();
        self.depend_on("database", true, move || {
            let database = probed.clone();
            async move { database.is_usable().await }
        });
        crate::clock::watch(self, &database).await;
        self.stop_when(migrated_by_later_version(database.clone()));
        Ok(database)
    }
}

/// The database refuses this process's writes from the moment of that migration, so only its reads go on meanwhile.
async fn migrated_by_later_version(db: Database) -> anyhow::Error {
    let mut refusals = db.listen(Topic::WRITE_REFUSED);
    loop {
        refusals.wait(None, SCHEMA_PAUSE).await;
        // An outage is reported by whatever else meets it.
        if let Ok(Some(cause)) = db.later_version().await {
            return anyhow!(cause);
        }
    }
}
