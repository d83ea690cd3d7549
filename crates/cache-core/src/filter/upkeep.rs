//! A cache's dealings with its filter.

use std::sync::Arc;

use super::FilterPlan;
use super::keeper::Keeper;
use super::remote::RemoteFilter;
use super::store::Store;
use crate::cache::Core;
use crate::key::Address;
use crate::{Error, KeyScan, Source};

impl<S: Source> Core<S> {
    pub fn filter_plan(&self) -> Result<FilterPlan, Error> {
        self.plan.ok_or_else(|| Error::config("the cache was built without a filter"))
    }

    pub async fn filter_store(&self) -> Result<Store<'_>, Error> {
        Ok(match &self.shared {
            Some(shared) => Store::Remote(Box::new(RemoteFilter::open(shared).await?)),
            None => Store::Local(&self.local_filter),
        })
    }

    pub async fn keeper(&self, plan: FilterPlan) -> Result<Keeper<'_, S>, Error>
    where
        S: KeyScan,
    {
        if plan.shards() != self.filter_plan()?.shards() {
            return Err(Error::config("a resize cannot change the number of shards"));
        }
        if self.shared.is_none() {
            plan.check_fits_in_memory()?;
        }
        Ok(Keeper::new(&self.source, self.filter_store().await?, plan, self.policy.load_timeout))
    }

    /// Only shards that readers need are copied, so an idle process costs Redis nothing.
    pub fn copy_shard_if_due(self: &Arc<Self>, address: &Address) {
        let fits = self.plan.is_some_and(|plan| plan.bytes() <= self.policy.filter_copy_bytes);
        if fits && self.shared.is_some() && address.born_ms.is_some() && self.local_filter.claim_copy(address.shard) {
            self.runtime.spawn(self.clone().copy_shard(address.shard));
        }
    }

    async fn copy_shard(self: Arc<Self>, index: u32) {
        let most_bytes = self.policy.filter_copy_bytes / u64::from(self.shards);
        if let Ok(Store::Remote(filter)) = self.filter_store().await
            && let Ok(Some(shard)) = filter.download(index, most_bytes).await
        {
            self.local_filter.finish_copy(index, shard);
        }
    }
}
