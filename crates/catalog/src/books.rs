//! Each issuer's book of automatic templates, kept up to date with the cached list of how they stand.
//!
//! The list comes through `cache-core`, and is as fresh as any entry there. A book follows it by reading only the templates
//! whose versions differ.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use domain::id::TemplateId;
use domain::input::Metadata;
use domain::offers::book::{Book, BookEntry, MAX_SKUS};
use domain::offers::template::Template;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use parking_lot::Mutex;
use service_kit::Problem;
use store::Database;
use store::offers::templates;
use store::offers::templates::automatic::Standing;
use store::offers::templates::scan;
use tokio::runtime::Handle;
use tokio::sync::{Mutex as AsyncMutex, Semaphore};

use crate::offers::{Standings, key_of};
use crate::{Catalog, problem_of};

/// Room for about ten books at their largest.
const MAX_BYTES: u64 = 1 << 30;
/// With its texts, its tags and its part of the index.
const BYTES_PER_TEMPLATE: usize = 1200;
const BYTES_PER_SKU: usize = 80;
const KEPT_UNUSED_FOR: Duration = Duration::from_secs(3600);
/// While one quote waits for a book's next edition, the others use the last one for up to this long.
const OUTDATED_FOR_AT_MOST: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const READS_AT_ONCE: usize = 2;
const TEMPLATES_PER_READ: usize = 1000;
const SKUS_PER_READ: i64 = 50_000;

#[derive(Clone)]
pub(crate) struct Books {
    db: Database,
    by_issuer: Cache<String, Arc<IssuersBook>, foldhash::fast::RandomState>,
    reads: Arc<Semaphore>,
    /// An edition is made here, so that it does not hold up the HTTP worker that asked for it.
    runtime: Handle,
}

#[derive(Default)]
struct IssuersBook {
    latest: Mutex<Edition>,
    editing: Arc<AsyncMutex<()>>,
}

#[derive(Default)]
struct Edition {
    book: Arc<Book>,
    bytes: u32,
    made_from: Arc<Standings>,
    last_up_to_date: Option<Instant>,
}

impl Catalog {
    /// The books of these issuers, where they have automatic templates. `None` is the platform.
    pub async fn books_of(&self, issuers: impl IntoIterator<Item = Option<&str>>) -> Result<Vec<Arc<Book>>, Problem> {
        let keys = Vec::from_iter(issuers.into_iter().map(key_of));
        let lists = self.automatic.get_many(&keys).await.map_err(problem_of)?;
        let mut books = Vec::with_capacity(keys.len());
        for (key, list) in keys.into_iter().zip(lists) {
            if let Some(list) = list.filter(|list| !list.value.is_empty()) {
                books.push(self.books.as_of(key, list.value).await?);
            }
        }
        Ok(books)
    }
}

impl Books {
    pub fn new(db: &Database) -> Self {
        let weigh = |_: &String, own: &Arc<IssuersBook>| own.latest.lock().bytes;
        // By recency alone, since a book that was refused a place would be read again for every quote.
        let cache = Cache::builder().max_capacity(MAX_BYTES).weigher(weigh).eviction_policy(EvictionPolicy::lru());
        let by_issuer = cache.time_to_idle(KEPT_UNUSED_FOR).build_with_hasher(Default::default());
        Self { db: db.clone(), by_issuer, reads: Arc::new(Semaphore::new(READS_AT_ONCE)), runtime: Handle::current() }
    }

    /// The same books, with reads that wait apart.
    pub fn reading_from(&self, db: &Database) -> Self {
        Self { db: db.clone(), reads: Arc::new(Semaphore::new(READS_AT_ONCE)), ..self.clone() }
    }

    async fn as_of(&self, key: String, standings: Arc<Standings>) -> Result<Arc<Book>, Problem> {
        let own = self.by_issuer.get_with_by_ref(&key, Arc::default);
        if let Some(book) = own.book_as_of(&standings).or_else(|| own.book_to_make_do_with()) {
            return Ok(book);
        }
        let edition = async {
            let editing = own.editing.clone().lock_owned().await;
            if let Some(book) = own.book_as_of(&standings) {
                return Ok(book);
            }
            let (books, own) = (self.clone(), own.clone());
            let task = self.runtime.spawn(async move {
                let last = own.latest.lock().book.clone();
                let book = books.next_edition(last, &standings).await?;
                let (bytes, last_up_to_date) = (bytes_of(&book), Some(Instant::now()));
                let edition = Edition { book: book.clone(), bytes, made_from: standings, last_up_to_date };
                let earlier = std::mem::replace(&mut *own.latest.lock(), edition);
                if earlier.bytes != bytes {
                    // This weighs it again.
                    books.by_issuer.insert(key, own);
                }
                drop(editing);
                Ok(book)
            });
            task.await.map_err(Problem::internal)?
        };
        Box::pin(tokio::time::timeout(LONGEST_WAIT, edition)).await.map_err(|_| Problem::overloaded())?
    }

    async fn next_edition(&self, last: Arc<Book>, standings: &[Standing]) -> Result<Arc<Book>, Problem> {
        if last.entries().iter().map(|entry| Standing::of(&entry.template)).eq(standings.iter().copied()) {
            return Ok(last);
        }
        let mut entries: HashMap<TemplateId, Arc<BookEntry>> =
            last.entries().iter().map(|entry| (entry.template.id, entry.clone())).collect();
        let is_outdated = |it: &&Standing| entries.get(&it.id).is_none_or(|entry| entry.template.version != it.version);
        let outdated = Vec::from_iter(standings.iter().filter(is_outdated).map(|standing| standing.id));
        if !outdated.is_empty() {
            let skus_of = |standing: &Standing| Some(entries.get(&standing.id)?.skus.as_ref()?.count());
            let room = MAX_SKUS.saturating_sub(standings.iter().filter_map(skus_of).sum());
            self.read(&outdated, room as i64, &mut entries).await?;
        }
        let entries = standings.iter().filter_map(|it| Some(with_counters(entries.remove(&it.id)?, it))).collect();
        let indexed = tokio::task::spawn_blocking(move || last.next_edition(entries)).await;
        indexed.map(Arc::new).map_err(Problem::internal)
    }

    /// An issuer may have more SKUs than there is `room` for, from before there was a limit. Each quote then asks about those.
    async fn read(
        &self,
        ids: &[TemplateId],
        mut room: i64,
        entries: &mut HashMap<TemplateId, Arc<BookEntry>>,
    ) -> store::Result<()> {
        let _permit = self.reads.acquire().await;
        for ids in ids.chunks(TEMPLATES_PER_READ) {
            let found = templates::find_many(&self.db, ids.to_vec()).await?;
            let known_skus = |id: &TemplateId| entries.get(id).and_then(|entry| entry.skus.clone());
            let mut skus: HashMap<_, _> = ids.iter().filter_map(|id| Some((*id, known_skus(id)?))).collect();
            let mut reads: HashMap<i64, Vec<TemplateId>> = HashMap::new();
            for Template { id, terms, .. } in found.values().filter(|template| !skus.contains_key(&template.id)) {
                if let Some(count) = terms.sku_count.filter(|count| *count <= room) {
                    room -= count;
                    reads.entry(room / SKUS_PER_READ).or_default().push(*id);
                }
            }
            for ids in reads.into_values() {
                skus.extend(
                    scan::listed(&self.db, ids, None).await?.into_iter().map(|(id, listed)| (id, Arc::new(listed))),
                );
            }
            for (id, template) in found {
                let template = Template { metadata: Metadata::default(), ..template };
                entries.insert(id, Arc::new(BookEntry::new(template, skus.remove(&id))));
            }
        }
        Ok(())
    }
}

impl IssuersBook {
    fn book_as_of(&self, standings: &Arc<Standings>) -> Option<Arc<Book>> {
        let (now, mut latest) = (Instant::now(), self.latest.lock());
        Arc::ptr_eq(&latest.made_from, standings).then(|| {
            latest.last_up_to_date = Some(now);
            latest.book.clone()
        })
    }

    fn book_to_make_do_with(&self) -> Option<Arc<Book>> {
        let latest = self.latest.lock();
        let is_recent = latest.last_up_to_date.is_some_and(|then| then.elapsed() < OUTDATED_FOR_AT_MOST);
        (is_recent && self.editing.try_lock().is_err()).then(|| latest.book.clone())
    }
}

fn bytes_of(book: &Book) -> u32 {
    let skus: usize = book.entries().iter().filter_map(|entry| entry.skus.as_ref()).map(|skus| skus.count()).sum();
    (book.entries().len() * BYTES_PER_TEMPLATE + skus * BYTES_PER_SKU).try_into().unwrap_or(u32::MAX)
}

/// A template that was read after its standing keeps its own counters if its version has moved on.
fn with_counters(entry: Arc<BookEntry>, standing: &Standing) -> Arc<BookEntry> {
    if entry.template.version != standing.version || Standing::of(&entry.template) == *standing {
        return entry;
    }
    let template = Template { issued: standing.issued, budget_used: standing.budget_used, ..entry.template.clone() };
    Arc::new(BookEntry::new(template, entry.skus.clone()))
}
