//! Where the cache gets templates from.

use std::collections::HashMap;

use cache_core::{BoxError, KeyScan, Source};
use domain::id::TemplateId;
use store::Database;
use store::templates::{self, scan};
use uuid::Uuid;

use crate::CachedTemplate;

pub(crate) struct TemplateSource(pub Database);

/// The cache is keyed by the bare UUID, because the filter reads a key's date from it.
pub(crate) fn keys_of(ids: &[TemplateId]) -> Vec<Uuid> {
    ids.iter().map(|id| id.0).collect()
}

impl Source for TemplateSource {
    type Key = Uuid;
    type Value = CachedTemplate;

    async fn load(&self, id: &Uuid) -> Result<Option<CachedTemplate>, BoxError> {
        Ok(templates::find(&self.0, TemplateId(*id)).await?.map(CachedTemplate::new))
    }

    async fn load_many(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, CachedTemplate>, BoxError> {
        let found = templates::find_many(&self.0, ids.iter().copied().map(TemplateId).collect()).await?;
        Ok(found.into_iter().map(|(id, template)| (id.0, CachedTemplate::new(template))).collect())
    }
}

impl KeyScan for TemplateSource {
    async fn seal(&self) -> Result<u64, BoxError> {
        Ok(templates::raise_id_floor(&self.0).await?)
    }

    async fn scan(
        &self,
        born_after_ms: u64,
        up_to_ms: u64,
        after: Option<&Uuid>,
        limit: usize,
    ) -> Result<Vec<Uuid>, BoxError> {
        let cursor = after.copied().map(TemplateId);
        Ok(keys_of(&scan::ids_dated_between(&self.0, born_after_ms, up_to_ms, cursor, limit as u64).await?))
    }
}
