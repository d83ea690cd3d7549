//! Templates' SKU lists. They never change, so they need no invalidation, and they are too large to send with a lookup.

use std::sync::Arc;

use domain::pricing::SkuSet;
use domain::template::Template;
use moka::future::Cache;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use service_kit::Problem;
use store::Database;
use store::tables::template_sku::{Column, Entity};
use uuid::Uuid;

use crate::Catalog;

const MAX_BYTES: u64 = 64 << 20;
/// A slot in the set, and the allocator's least block.
const BYTES_PER_SKU: usize = 48;

pub(crate) type SkuLists = Cache<Uuid, Arc<SkuSet>>;

pub(crate) fn sku_lists() -> SkuLists {
    let weigh = |_: &Uuid, skus: &Arc<SkuSet>| {
        skus.iter().map(|sku| sku.len() + BYTES_PER_SKU).sum::<usize>().try_into().unwrap_or(u32::MAX)
    };
    Cache::builder().max_capacity(MAX_BYTES).weigher(weigh).build()
}

impl Catalog {
    /// `None` when the template covers every SKU.
    pub async fn skus(&self, template: &Template) -> Result<Option<Arc<SkuSet>>, Problem> {
        if template.terms.sku_count.is_none() {
            return Ok(None);
        }
        let skus = self.sku_lists.try_get_with(template.id, read(&self.db, template.id)).await;
        Ok(Some(skus.map_err(Arc::unwrap_or_clone)?))
    }
}

async fn read(db: &Database, template_id: Uuid) -> store::Result<Arc<SkuSet>> {
    let skus = Entity::find().select_only().column(Column::Sku).filter(Column::TemplateId.eq(template_id));
    Ok(Arc::new(skus.into_tuple::<String>().all(db).await?.into_iter().map(String::into_boxed_str).collect()))
}
