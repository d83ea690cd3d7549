//! A whole Couponry on either tier, for the benchmarks that write.

use std::net::SocketAddr;
use std::time::Duration;

use chrono::{DateTime, Utc};
use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};
use serde_json::json;
use testkit::app::{Answer, App, Backing, LOCAL_RECEIVERS, Tier, WebhookReceiver};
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
        Self::start_on(Backing::with(tier, settings).await).await
    }

    /// With a webhook for every event, whose receiver fails each time.
    pub async fn start_with_dead_webhook(tier: Tier) -> anyhow::Result<Self> {
        let (installation, receiver) = (Self::start(tier, &[LOCAL_RECEIVERS]).await?, WebhookReceiver::start());
        receiver.answer(|_| Answer::status(502));
        installation.app.admin.post("/admin/v1/webhooks", json!({"url": receiver.url})).await.is(201);
        Ok(installation)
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

    pub async fn has_added_up_results(&self) -> bool {
        let last_entry = "SELECT occurred_at FROM ledger_entries ORDER BY id DESC LIMIT 1";
        let ask = |query: &str| self.sql.query_one_raw(Statement::from_string(self.sql.get_database_backend(), query));
        let Ok(Some(last)) = ask(last_entry).await else { return true };
        let last_micros = last.try_get_by_index::<DateTime<Utc>>(0).map_or(i64::MAX, |time| time.timestamp_micros());
        let is_past = format!("SELECT 1 FROM result_progress WHERE added_until_micros > {last_micros}");
        matches!(ask(&is_past).await, Ok(Some(_)))
    }

    /// Waits for the relay and the sweeper to catch up, so that no round pays for the one before.
    pub async fn wait_until_idle(&self) {
        const ANY_WAITING: &str = "SELECT 1 FROM outbox UNION ALL SELECT 1 FROM cache_marks UNION ALL \
            SELECT 1 FROM event_log_marks AS sent, event_log WHERE sent.name = 'kafka' AND event_log.position > sent.position LIMIT 1";
        let waiting = || self.sql.query_one_raw(Statement::from_string(self.sql.get_database_backend(), ANY_WAITING));
        eventually_within(IDLE_WAIT, "the outbox to empty", async || matches!(waiting().await, Ok(None))).await;
    }

    /// [`Self::wait_until_idle`] for orders, whose results are added up later still.
    pub async fn wait_for_results(&self) {
        eventually_within(IDLE_WAIT, "the results", async || self.has_added_up_results().await).await;
    }
}
