//! Templates, read through the cache: the one lookup that all the services use.
//!
//! What is read here may trail the database by two seconds. It is enough to refuse on, and never enough to grant on.

mod books;
mod configure;
mod entry;
mod list;
mod marks;
mod offers;
mod origin;
mod pages;
mod skus;
mod source;
mod upkeep;

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use cache_core::{Cache, Hit, Redis};
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::Template;
pub use entry::{CachedTemplate, Lookup};
use foldhash::HashMap;
pub use list::CachedList;
pub use offers::TemplateIds;
pub use pages::page_reply;
use service_kit::{Host, Problem, Settings};
use source::TemplateSource;
use store::Database;

const OFFERS_BYTES: u64 = 16 << 20;
/// No filter knows which shops exist, so made-up ones reach SQL. They get few connections.
const OFFER_READS_AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Catalog {
    db: Database,
    redis: Option<Redis>,
    templates: Cache<TemplateSource>,
    offers: Cache<offers::OfferSource>,
    automatic: Cache<offers::AutomaticSource>,
    books: books::Books,
    sku_lists: skus::SkuLists,
}

/// The catalog for routes that need no credentials. Its loads wait apart, so no flood of them delays a quote or an order.
#[derive(Clone)]
pub struct PublicCatalog(Catalog);

impl Deref for PublicCatalog {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.0
    }
}

impl Catalog {
    /// Succeeds even while Redis is down. From here on, this process's commits reach the cache before their replies.
    pub fn open(settings: &Settings, db: &Database) -> anyhow::Result<Self> {
        let redis = configure::redis(&settings.redis)?;
        let templates = Cache::builder("templates", TemplateSource::new(db.clone()))
            .policy(configure::policy(settings))
            .redis(redis.clone())
            .key_prefix(&settings.redis.prefix)
            .filter(configure::filter_plan(&settings.cache)?)
            .build()
            .context("the cache.… settings")?;
        let of_lists =
            || configure::policy(settings).memory_bytes(OFFERS_BYTES).source_concurrency(OFFER_READS_AT_ONCE);
        let offers = Cache::builder("shop_offers", offers::OfferSource(db.clone()))
            .policy(of_lists())
            .redis(redis.clone())
            .key_prefix(&settings.redis.prefix)
            .build()?;
        let automatic = Cache::builder("automatic_templates", offers::AutomaticSource(db.clone()))
            .policy(of_lists())
            .redis(redis.clone())
            .key_prefix(&settings.redis.prefix)
            .build()?;
        let (books, sku_lists) = (books::Books::new(db), skus::SkuLists::new());
        let catalog = Self { db: db.clone(), redis, templates, offers, automatic, books, sku_lists };
        store::platform::cache_marks::send_to(db, catalog.clone());
        Ok(catalog)
    }

    /// Opens the catalog for a service, which is degraded without its Redis.
    pub async fn open_for(host: &mut Host, db: &Database) -> anyhow::Result<Self> {
        let catalog = Self::open(&host.settings(), db)?;
        match catalog.redis.clone() {
            Some(redis) => {
                let (templates, was_refused) = (catalog.templates.clone(), Arc::default());
                let probe = move || serves_lookups(redis.clone(), templates.clone(), Arc::clone(&was_refused));
                host.depend_on("redis", false, probe);
                catalog.follow_origin(host).await;
            }
            // With no Redis to share a filter in, each process keeps its own.
            None => catalog.keep_filter(host),
        }
        Ok(catalog)
    }

    pub fn for_the_public(&self) -> PublicCatalog {
        let db = self.db.for_the_public();
        PublicCatalog(Self {
            redis: self.redis.clone(),
            templates: self.templates.for_the_public(),
            offers: self.offers.for_the_public(),
            automatic: self.automatic.for_the_public(),
            books: self.books.reading_from(&db),
            sku_lists: self.sku_lists.filling_half(),
            db,
        })
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.db.now()
    }

    pub async fn find(&self, id: TemplateId) -> Result<Option<Hit<CachedTemplate>>, Problem> {
        self.templates.get(&id.0).await.map_err(problem_of)
    }

    /// In the order of `ids`, with one round trip for all that this process does not hold.
    pub async fn find_many(&self, ids: &[TemplateId]) -> Result<Vec<Option<Hit<CachedTemplate>>>, Problem> {
        self.templates.get_many(&source::keys_of(ids)).await.map_err(problem_of)
    }

    /// [`Catalog::find_many`] for ids that SQL refers to. They may repeat.
    pub async fn templates_of(&self, ids: impl IntoIterator<Item = TemplateId>) -> Result<Templates, Problem> {
        let mut ids = Vec::from_iter(ids);
        if ids.is_empty() {
            return Ok(Templates::default());
        }
        ids.sort_unstable();
        ids.dedup();
        let found = self.find_many(&ids).await?.into_iter().flatten();
        Ok(Templates(found.map(|hit| (hit.value.id, hit.value)).collect()))
    }

    /// Reads those that `templates` lacks. The ids come from SQL, so one that the cache does not know yet is read from there.
    /// `passes_cache` is for a caller whom the cache may just have misled.
    pub async fn fill(
        &self,
        templates: &mut Templates,
        ids: impl IntoIterator<Item = TemplateId>,
        passes_cache: bool,
    ) -> Result<(), Problem> {
        let mut ids = Vec::from_iter(ids.into_iter().filter(|id| templates.find(*id).is_none()));
        if !passes_cache {
            templates.add(self.templates_of(ids.iter().copied()).await?);
            ids.retain(|id| templates.find(*id).is_none());
        }
        if !ids.is_empty() {
            let found = Box::pin(store::offers::templates::find_published(&self.db, ids)).await?;
            templates.0.extend(found.into_iter().map(|(id, template)| (id, Arc::new(CachedTemplate::new(template)))));
        }
        Ok(())
    }
}

/// The templates of some coupons or codes.
#[derive(Default)]
pub struct Templates(HashMap<TemplateId, Arc<CachedTemplate>>);

impl Templates {
    pub fn add(&mut self, further: Self) {
        let earlier = std::mem::replace(self, further);
        self.0.extend(earlier.0);
    }

    pub fn find(&self, id: TemplateId) -> Option<&Template> {
        self.0.get(&id).map(|template| &***template)
    }

    pub fn find_entry(&self, id: TemplateId) -> Option<&CachedTemplate> {
        self.0.get(&id).map(|template| &**template)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Template> {
        self.0.values().map(|template| &***template)
    }
}

/// The cache logs an outage itself.
async fn serves_lookups(redis: Redis, templates: Cache<TemplateSource>, was_refused: Arc<AtomicBool>) -> bool {
    if !redis.is_healthy() {
        return false;
    }
    let outcome = templates.check_redis().await;
    if let (false, Err(error)) = (was_refused.swap(outcome.is_err(), Ordering::Relaxed), &outcome) {
        tracing::warn!(%error, "Redis answers, but lookups fail in it");
    }
    outcome.is_ok()
}

pub fn problem_of(error: cache_core::Error) -> Problem {
    match error {
        cache_core::Error::Overloaded | cache_core::Error::Busy => Problem::overloaded(),
        error => Problem::unavailable(error),
    }
}
