//! Templates' SKU lists. They never change, so they need no invalidation, and they are too large to send with a lookup.

use std::sync::Arc;

use domain::id::TemplateId;
use domain::pricing::SkuSet;
use domain::template::Template;
use moka::future::Cache;
use service_kit::Problem;
use store::templates::scan;

use crate::Catalog;

const MAX_BYTES: u64 = 64 << 20;
/// A slot in the set, and the allocator's least block.
const BYTES_PER_SKU: usize = 48;

pub(crate) type SkuLists = Cache<TemplateId, Arc<SkuSet>>;

pub(crate) fn sku_lists() -> SkuLists {
    let weigh = |_: &TemplateId, skus: &Arc<SkuSet>| {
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
        let read = async { scan::all_skus(&self.db, template.id).await.map(Arc::new) };
        let skus = self.sku_lists.try_get_with(template.id, read).await;
        Ok(Some(skus.map_err(Arc::unwrap_or_clone)?))
    }
}
