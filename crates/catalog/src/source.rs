//! Where the cache gets templates from. To the cache, a draft does not exist.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cache_core::{BoxError, KeyScan, Source};
use domain::id::TemplateId;
use parking_lot::Mutex;
use store::Database;
use store::offers::templates;
use store::offers::templates::scan;
use uuid::Uuid;

use crate::CachedTemplate;

/// A seal costs a commit, and an older one is as true. It only leaves the filter silent on the ids that are dated since.
const SEAL_KEPT_WHILE_IDLE: Duration = Duration::from_secs(15);

pub(crate) struct TemplateSource {
    db: Database,
    /// Any load forgets it, since that may be of a new template, or of an unknown id that a new seal would keep away.
    last_seal: Mutex<Option<(u64, Instant)>>,
}

impl TemplateSource {
    pub fn new(db: Database) -> Self {
        Self { db, last_seal: Mutex::default() }
    }

    fn db_to_load_from(&self) -> &Database {
        self.last_seal.lock().take();
        &self.db
    }
}

/// The cache is keyed by the bare UUID, because the filter reads a key's date from it.
pub(crate) fn keys_of(ids: &[TemplateId]) -> Vec<Uuid> {
    ids.iter().map(|id| id.0).collect()
}

impl Source for TemplateSource {
    type Key = Uuid;
    type Value = CachedTemplate;

    async fn load(&self, id: &Uuid) -> Result<Option<CachedTemplate>, BoxError> {
        let found = templates::find(self.db_to_load_from(), TemplateId(*id)).await?;
        Ok(found.filter(|template| template.draft.is_none()).map(CachedTemplate::new))
    }

    async fn load_many(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, CachedTemplate>, BoxError> {
        let found =
            templates::find_published(self.db_to_load_from(), ids.iter().copied().map(TemplateId).collect()).await?;
        Ok(found.into_iter().map(|(id, template)| (id.0, CachedTemplate::new(template))).collect())
    }
}

impl KeyScan for TemplateSource {
    async fn seal(&self) -> Result<u64, BoxError> {
        if let Some((floor_ms, _)) = self.last_seal.lock().filter(|(_, then)| then.elapsed() < SEAL_KEPT_WHILE_IDLE) {
            return Ok(floor_ms);
        }
        let floor_ms = templates::raise_id_floor(&self.db).await?;
        *self.last_seal.lock() = Some((floor_ms, Instant::now()));
        Ok(floor_ms)
    }

    async fn scan(
        &self,
        born_after_ms: u64,
        up_to_ms: u64,
        after: Option<&Uuid>,
        limit: usize,
    ) -> Result<Vec<Uuid>, BoxError> {
        let cursor = after.copied().map(TemplateId);
        Ok(keys_of(&scan::ids_dated_between(&self.db, born_after_ms, up_to_ms, cursor, limit as u64).await?))
    }
}
