//! Templates' SKU lists. They never change, so they need no invalidation, and they are too large to send with a lookup.
//!
//! A list is cached only if there is room for it. To evict another would mean reading whole lists for every cart once
//! those in use did not fit, while asking SQL about one cart's SKUs costs the same for a list of any length.

use std::sync::Arc;
use std::time::Duration;

use domain::id::TemplateId;
use domain::offers::skus::Skus;
use domain::offers::template::Template;
use foldhash::HashMap;
use moka::future::Cache;
use service_kit::Problem;
use store::offers::templates::scan;

use crate::Catalog;

const MAX_BYTES: u64 = 64 << 20;
/// A slot with a price, and the allocator's least block.
const BYTES_PER_SKU: usize = 56;
/// Nearly all SKUs are ASCII, and none has more characters.
const LONGEST_SKU_BYTES: usize = 128;
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(crate) struct SkuLists {
    lists: Cache<TemplateId, Arc<Skus>>,
    /// No list is added that could take the cache past this.
    room_bytes: u64,
}

impl SkuLists {
    pub fn new() -> Self {
        let bytes = |skus: &Skus| skus.iter().map(|sku| sku.len() + BYTES_PER_SKU).sum::<usize>();
        let weigh = move |_: &TemplateId, skus: &Arc<Skus>| bytes(skus).try_into().unwrap_or(u32::MAX);
        let lists = Cache::builder().max_capacity(MAX_BYTES).weigher(weigh).time_to_idle(KEPT_UNUSED_FOR).build();
        Self { lists, room_bytes: MAX_BYTES }
    }

    pub fn filling_half(&self) -> Self {
        Self { lists: self.lists.clone(), room_bytes: MAX_BYTES / 2 }
    }
}

impl Catalog {
    /// A set for each of the templates that lists SKUs. It is right about the `wanted` ones, and may lack others.
    pub async fn skus<'t>(
        &self,
        templates: impl Iterator<Item = &'t Template>,
        wanted: impl IntoIterator<Item = &str>,
    ) -> Result<HashMap<TemplateId, Arc<Skus>>, Problem> {
        let (mut found, mut uncached) = (HashMap::default(), Vec::new());
        for template in templates {
            let Some(count) = template.terms.sku_count else { continue };
            match self.whole_list(template.id, count as usize).await? {
                Some(skus) => _ = found.insert(template.id, skus),
                None => uncached.push(template),
            }
        }
        if !uncached.is_empty() {
            let listed =
                scan::skus_to_price(&self.db, &uncached, wanted.into_iter().map(String::from).collect()).await?;
            found.extend(listed.into_iter().map(|(id, skus)| (id, Arc::new(skus))));
        }
        Ok(found)
    }

    async fn whole_list(&self, id: TemplateId, count: usize) -> store::Result<Option<Arc<Skus>>> {
        let SkuLists { lists, room_bytes } = &self.sku_lists;
        if let Some(skus) = lists.get(&id).await {
            return Ok(Some(skus));
        }
        lists.run_pending_tasks().await;
        if lists.weighted_size() + (count * (BYTES_PER_SKU + LONGEST_SKU_BYTES)) as u64 > *room_bytes {
            return Ok(None);
        }
        let read = async { scan::all_skus(&self.db, id).await.map(Arc::new) };
        lists.try_get_with(id, read).await.map(Some).map_err(Arc::unwrap_or_clone)
    }
}
