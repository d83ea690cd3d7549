//! Noticing that the database has been restored, so that Redis does not go on showing what it has forgotten.

use std::sync::Arc;
use std::time::Duration;

use service_kit::Host;
use service_kit::repeat::Backlog;
use store::upkeep::origin;
use tokio::sync::Mutex;

use crate::Catalog;

/// For a standby that is promoted under running processes. A restore is noticed as they start.
const PAUSE: Duration = Duration::from_secs(10);

/// The origin that this process last gave Redis.
type Told = Arc<Mutex<Option<String>>>;

impl Catalog {
    /// The first look comes before the process serves, unless Redis is down.
    pub(crate) async fn follow_origin(&self, host: &mut Host) {
        let told = Told::default();
        // The loop reports a failure, when it meets the same.
        let _ = self.tell_origin(&told).await;
        host.repeat("follow_cache_origin", PAUSE, (self.clone(), told), |(catalog, told)| async move {
            catalog.tell_origin(&told).await.map(|()| Backlog::Cleared)
        });
    }

    pub async fn check_origin(&self) -> anyhow::Result<()> {
        self.tell_origin(&Told::default()).await
    }

    async fn tell_origin(&self, told: &Told) -> anyhow::Result<()> {
        let mut told = told.lock().await;
        let origin = origin::read(&self.db).await?.or(told.clone()).unwrap_or_else(|| self.db.new_id().to_string());
        if told.as_ref() != Some(&origin) {
            let (templates, offers) = (self.templates.set_origin(&origin), self.offers.set_origin(&origin));
            if tokio::try_join!(templates, offers, self.automatic.set_origin(&origin))?.0 {
                tracing::info!(
                    "the cache starts afresh, since the database is new to it, or was restarted or restored"
                );
            }
            *told = Some(origin);
        }
        Ok(())
    }
}
