//! Requests that need a template's lock wait for it here, and not on a connection: otherwise one popular code would
//! take the whole pool.

use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use service_kit::Problem;
use store::Database;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use uuid::Uuid;

/// One has the lock, and the others have done their work up to it and are ready to follow.
const REQUESTS_AT_ONCE: usize = 3;
const MAX_WAIT: Duration = Duration::from_secs(8);
const MAX_TEMPLATES: u64 = 10_000;

pub struct Turns(Cache<Uuid, Arc<Semaphore>>);

impl Default for Turns {
    fn default() -> Self {
        Self(Cache::new(MAX_TEMPLATES))
    }
}

impl Turns {
    /// For giving back what a redemption took.
    pub async fn take_for(&self, db: &Database, redemption_id: Uuid) -> Result<Vec<OwnedSemaphorePermit>, Problem> {
        self.take(super::order::counted_templates(db, redemption_id).await?).await
    }

    /// Takes them in the order of their ids, so that two requests never wait for each other.
    pub async fn take(&self, mut template_ids: Vec<Uuid>) -> Result<Vec<OwnedSemaphorePermit>, Problem> {
        template_ids.sort_unstable();
        template_ids.dedup();
        let take_all = async {
            let mut turns = Vec::with_capacity(template_ids.len());
            for id in template_ids {
                turns.extend(self.0.get_with(id, || Arc::new(Semaphore::new(REQUESTS_AT_ONCE))).acquire_owned().await);
            }
            turns
        };
        tokio::time::timeout(MAX_WAIT, take_all).await.map_err(|_| Problem::overloaded())
    }
}
