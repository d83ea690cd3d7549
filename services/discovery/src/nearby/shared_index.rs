//! This process's copy of the locations, which follows the changes in SQL.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use domain::discovery::location::Location;
use domain::page::Limit;
use parking_lot::{RwLock, RwLockReadGuard};
use service_kit::Host;
use service_kit::repeat::{Backlog, Pace};
use store::discovery::locations::{self, Changes};
use store::identity::shops;
use store::{Database, ShopScope};
use tokio::sync::Mutex;

use super::index::{Index, Place, Shop};

const FOLLOW_PAUSE: Duration = Duration::from_millis(250);
/// How soon a change is noticed whose writer died just after its commit.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Searches wait while this many are applied.
const CHANGES_AT_ONCE: u64 = 500;

pub struct SharedIndex {
    index: RwLock<Index>,
    follower: Mutex<Follower>,
}

struct Follower {
    db: Database,
    /// The number of the last change that the index has.
    seen: i64,
    shops: HashMap<String, Arc<Shop>>,
}

impl SharedIndex {
    /// Returns once every location is in it, so that the process never answers with a part of them.
    pub async fn start(host: &mut Host, db: &Database) -> anyhow::Result<Arc<Self>> {
        let mut follower = Follower { db: db.clone(), seen: 0, shops: HashMap::new() };
        let shared = Arc::new(Self { index: RwLock::new(follower.load_all().await?), follower: Mutex::new(follower) });
        let pace = Pace::when_woken(db, locations::CHANGED, FOLLOW_PAUSE, LONGEST_PAUSE);
        host.repeat("follow_locations", pace, shared.clone(), Self::follow);
        Ok(shared)
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read()
    }

    async fn follow(self: Arc<Self>) -> anyhow::Result<Backlog> {
        metrics::gauge!("locations_indexed").set(self.read().len() as f64);
        let mut follower = self.follower.lock().await;
        match locations::changes_after(&follower.db, follower.seen, CHANGES_AT_ONCE).await? {
            Changes::None => return Ok(Backlog::Cleared),
            Changes::Unknown => {
                let whole = follower.load_all().await?;
                let _dropped_outside_the_lock = std::mem::replace(&mut *self.index.write(), whole);
            }
            Changes::Some { last, ids, current } => {
                let places = follower.places_of(current).await?;
                let mut index = self.index.write();
                ids.into_iter().for_each(|id| index.remove(id));
                places.into_iter().for_each(|place| index.insert(place));
                follower.seen = last;
            }
        }
        Ok(Backlog::Remains)
    }
}

impl Follower {
    /// Whatever changes meanwhile has a higher number, and so is applied afterwards.
    async fn load_all(&mut self) -> anyhow::Result<Index> {
        let (last, mut places, mut cursor) = (locations::last_change(&self.db).await?, Vec::new(), None);
        loop {
            let page = locations::list(&self.db, ShopScope::Everything, cursor, Limit::EXPORT).await?;
            cursor = page.next_cursor.and(page.data.last()).map(|location| location.id.0);
            places.extend(self.places_of(page.data).await?);
            if cursor.is_none() {
                break;
            }
        }
        let index = tokio::task::spawn_blocking(|| Index::new(places)).await?;
        self.seen = last;
        Ok(index)
    }

    async fn places_of(&mut self, locations: Vec<Location>) -> store::Result<Vec<Arc<Place>>> {
        let unknown = locations.iter().map(|location| &location.shop_id).filter(|id| !self.shops.contains_key(*id));
        let unknown: Vec<String> = unknown.cloned().collect();
        for (id, name) in shops::names(&self.db, unknown).await? {
            self.shops.insert(id.clone(), Arc::new(Shop { id, name }));
        }
        let place = |location: Location| {
            let shop = self.shops.get(&location.shop_id)?.clone();
            Some(Arc::new(Place::new(location, shop)))
        };
        Ok(locations.into_iter().filter_map(place).collect())
    }
}
