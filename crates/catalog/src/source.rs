//! Where the cache gets templates from.

use std::collections::HashMap;

use cache_core::{BoxError, KeyScan, Source};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use store::Database;
use store::tables::template::{Column, Entity};
use store::templates::{self, first_id_at};
use uuid::Uuid;

use crate::CachedTemplate;

pub(crate) struct TemplateSource(pub Database);

impl Source for TemplateSource {
    type Key = Uuid;
    type Value = CachedTemplate;

    async fn load(&self, id: &Uuid) -> Result<Option<CachedTemplate>, BoxError> {
        Ok(templates::find(&self.0, *id).await?.map(CachedTemplate::new))
    }

    async fn load_many(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, CachedTemplate>, BoxError> {
        let found = templates::find_many(&self.0, ids.to_vec()).await?;
        Ok(found.into_iter().map(|(id, template)| (id, CachedTemplate::new(template))).collect())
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
        let start = first_id_at(born_after_ms + 1).max(after.copied().unwrap_or_default());
        let ids = Entity::find()
            .select_only()
            .column(Column::Id)
            .filter(Column::Id.gt(start))
            .filter(Column::Id.lt(first_id_at(up_to_ms + 1)))
            .order_by_asc(Column::Id)
            .limit(limit as u64);
        Ok(ids.into_tuple().all(&self.0).await?)
    }
}
