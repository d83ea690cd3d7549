//! A source that stands for a database table, with loads that a test can count, fail and pause.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cache_core::{Birth, BoxError, Key, KeyScan, Source, Value};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use uuid::Uuid;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub text: String,
    pub pinned_until: Option<SystemTime>,
}

impl Row {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), pinned_until: None }
    }
}

impl Value for Row {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        if self.text == "unencodable" { Err("no encoding".into()) } else { self.text.encode() }
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(Self::new(str::from_utf8(bytes)?))
    }

    fn weight(&self) -> usize {
        self.text.len()
    }

    fn pinned_until(&self) -> Option<SystemTime> {
        self.pinned_until
    }
}

#[derive(Clone)]
pub struct Table<K>(Arc<Mutex<State<K>>>);

pub struct State<K> {
    rows: BTreeMap<K, Row>,
    /// Keys read.
    pub loads: usize,
    /// Calls to `load` and `load_many`.
    pub queries: usize,
    pub scans: usize,
    pub running: usize,
    pub most_running: usize,
    pub is_failing: bool,
    pub is_panicking: bool,
    /// A create that has taken its id but not committed: the seal stays behind it.
    pub uncommitted_ms: Option<u64>,
    pub scans_backwards: bool,
    floor_ms: u64,
    load_pause: Option<(Pause, usize)>,
    scan_pause: Option<(Pause, usize)>,
}

/// Holds calls after they have read the table.
#[derive(Clone, Default)]
pub struct Pause {
    held: watch::Sender<usize>,
    is_resumed: watch::Sender<bool>,
}

impl Pause {
    pub async fn reached(&self) {
        self.reached_by(1).await;
    }

    pub async fn reached_by(&self, calls: usize) {
        testkit::eventually("calls to reach the source", async || *self.held.borrow() >= calls).await;
    }

    pub fn resume(&self) {
        self.is_resumed.send_replace(true);
    }

    async fn hold(&self) {
        self.held.send_modify(|held| *held += 1);
        let _ = self.is_resumed.subscribe().wait_for(|is_resumed| *is_resumed).await;
    }
}

impl<K: Key + Ord> Table<K> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            rows: BTreeMap::new(),
            loads: 0,
            queries: 0,
            scans: 0,
            running: 0,
            most_running: 0,
            is_failing: false,
            is_panicking: false,
            uncommitted_ms: None,
            scans_backwards: false,
            floor_ms: 0,
            load_pause: None,
            scan_pause: None,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State<K>> {
        self.0.lock()
    }

    pub fn loads(&self) -> usize {
        self.state().loads
    }

    pub fn set(&self, key: &K, text: &str) {
        self.set_row(key, Row::new(text));
    }

    pub fn set_row(&self, key: &K, row: Row) {
        self.state().rows.insert(key.clone(), row);
    }

    pub fn remove(&self, key: &K) {
        self.state().rows.remove(key);
    }

    pub fn pause_next_load(&self) -> Pause {
        self.pause_loads(1)
    }

    pub fn pause_loads(&self, calls: usize) -> Pause {
        self.state().load_pause.insert((Pause::default(), calls)).0.clone()
    }

    /// Lets `pages` scans through, and pauses the next.
    pub fn pause_scan_after(&self, pages: usize) -> Pause {
        self.state().scan_pause.insert((Pause::default(), pages)).0.clone()
    }
}

impl Table<Uuid> {
    /// Commits a key born above the floor.
    pub fn create(&self, text: &str) -> Uuid {
        let id = self.create_many(1, 1)[0];
        self.set(&id, text);
        id
    }

    /// Commits keys born in successive milliseconds above the floor, `each_ms` to a millisecond.
    pub fn create_many(&self, count: usize, each_ms: usize) -> Vec<Uuid> {
        let mut state = self.state();
        let first_ms = now_ms().max(state.floor_ms + 1);
        let ids: Vec<_> = (0..count).map(|index| id_born_at(first_ms + (index / each_ms) as u64)).collect();
        state.rows.extend(ids.iter().map(|id| (*id, Row::new("row"))));
        state.floor_ms = first_ms + (count / each_ms) as u64;
        ids
    }
}

/// Counts a query as running until it ends or is dropped.
struct Running<'a, K>(&'a Table<K>);

impl<K> Drop for Running<'_, K> {
    fn drop(&mut self) {
        self.0.0.lock().running -= 1;
    }
}

impl<K: Key + Ord> Source for Table<K> {
    type Key = K;
    type Value = Row;

    async fn load(&self, key: &K) -> Result<Option<Row>, BoxError> {
        Ok(self.load_many(std::slice::from_ref(key)).await?.remove(key))
    }

    async fn load_many(&self, keys: &[K]) -> Result<HashMap<K, Row>, BoxError> {
        let (rows, pause) = {
            let mut state = self.state();
            state.loads += keys.len();
            state.queries += 1;
            state.running += 1;
            state.most_running = state.most_running.max(state.running);
            let pause = state.load_pause.as_mut().filter(|(_, calls)| *calls > 0).map(|(pause, calls)| {
                *calls -= 1;
                pause.clone()
            });
            (keys.iter().filter_map(|key| Some((key.clone(), state.rows.get(key)?.clone()))).collect(), pause)
        };
        let _running = Running(self);
        if let Some(pause) = pause {
            pause.hold().await;
        }
        assert!(!self.state().is_panicking, "the test asked for this panic");
        if self.state().is_failing { Err("the database is down".into()) } else { Ok(rows) }
    }
}

impl KeyScan for Table<Uuid> {
    async fn seal(&self) -> Result<u64, BoxError> {
        let mut state = self.state();
        state.floor_ms = state.floor_ms.max(now_ms());
        Ok(state.uncommitted_ms.map_or(state.floor_ms, |born_ms| born_ms - 1))
    }

    async fn scan(
        &self,
        born_after_ms: u64,
        up_to_ms: u64,
        after: Option<&Uuid>,
        limit: usize,
    ) -> Result<Vec<Uuid>, BoxError> {
        let (page, pause) = {
            let mut state = self.state();
            state.scans += 1;
            let first = after.map_or(u128::from(born_after_ms + 1) << 80, |id| id.as_u128() + 1);
            let ids = state.rows.range(Uuid::from_u128(first)..).map(|(id, _)| *id);
            let mut page: Vec<_> = ids.take_while(|id| born_ms(id) <= up_to_ms).take(limit).collect();
            if state.scans_backwards {
                page.reverse();
            }
            let pause = state.scan_pause.take_if(|(_, pages)| pages.checked_sub(1).map(|left| *pages = left).is_none());
            (page, pause)
        };
        if let Some((pause, _)) = pause {
            pause.hold().await;
        }
        Ok(page)
    }
}

pub fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO).as_millis() as u64
}

pub fn id_born_at(born_ms: u64) -> Uuid {
    uuid::Builder::from_unix_timestamp_millis(born_ms, &rand::random()).into_uuid()
}

pub fn born_ms(id: &Uuid) -> u64 {
    let Birth::At(born_ms) = id.birth() else { panic!("{id} has no birth") };
    born_ms
}

/// Ids that were never created, dated a day ago.
pub fn unknown_ids(count: usize) -> Vec<Uuid> {
    (0..count).map(|_| id_born_at(now_ms() - 86_400_000)).collect()
}
