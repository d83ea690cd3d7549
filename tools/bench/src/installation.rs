//! A whole Couponry on either tier, for the benchmarks that write.

use std::net::SocketAddr;
use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};
use serde_json::json;
use testkit::app::{App, Backing, Tier};
use testkit::eventually_within;

use crate::load;

const IDLE_WAIT: Duration = Duration::from_secs(120);

pub struct Installation {
    pub engine: SocketAddr,
    pub checkout_key: String,
    pub sql: DatabaseConnection,
    pub app: App,
}

impl Installation {
    pub async fn start(tier: Tier, settings: &[(&str, &str)]) -> anyhow::Result<Self> {
        let mut backing = Backing::new(tier).await;
        settings.iter().for_each(|(name, value)| backing.set(name, value));
        Self::start_on(backing).await
    }

    pub async fn start_on(backing: Backing) -> anyhow::Result<Self> {
        let app = App::start_on(backing).await;
        let checkout_key = app.key(json!({"role": "checkout"})).await;
        Ok(Self {
            engine: load::engine_address(app.engine_process())?,
            checkout_key,
            sql: app.backing.sql().await,
            app,
        })
    }

    /// Waits for the relay and the sweeper to catch up, so that no round pays for the one before.
    pub async fn wait_until_idle(&self) {
        const ANY_WAITING: &str = "SELECT 1 FROM outbox UNION ALL SELECT 1 FROM cache_marks LIMIT 1";
        let waiting = || self.sql.query_one_raw(Statement::from_string(self.sql.get_database_backend(), ANY_WAITING));
        eventually_within(IDLE_WAIT, "the outbox to empty", async || matches!(waiting().await, Ok(None))).await;
    }
}
