//! Opens the store for a service.

use anyhow::ensure;
use store::{Config, Database, Tracer};

use crate::telemetry::{current_trace_parent, part_of_trace};
use crate::{Host, Settings};

impl Settings {
    pub fn store_config(&self) -> Config {
        Config {
            url: self.database.url.clone(),
            data_dir: self.data_dir.clone(),
            max_connections: self.database.max_connections,
            tracer: Tracer { current_parent: current_trace_parent, child_span: part_of_trace },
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
        let (database, migrated) = Database::open_migrated(&self.settings().store_config()).await?;
        if !migrated.left.is_empty() {
            tracing::warn!(
                "the upgrade is unfinished; run couponry migrate --finish once the earlier version has gone"
            );
        }
        self.after_draining(database.clone().close());
        let probed = database.clone();
        self.depend_on("database", true, move || {
            let database = probed.clone();
            async move { database.is_usable().await }
        });
        crate::clock::watch(self, &database);
        Ok(database)
    }
}
