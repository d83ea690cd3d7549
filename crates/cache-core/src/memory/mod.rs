//! The in-process level: entries bounded in bytes, and the table of flights that fences writes to them.

mod entry;
mod flight;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};

pub(crate) use self::entry::{Entry, Served};
pub(crate) use self::flight::{Answer, Flight, Phase, ProgressReceiver};
use crate::clock::Tick;
use crate::coherence::{Effect, SubscriptionProof};
use crate::load_limiter::Audience;
use crate::{Error, Hit, Key, Policy, Value};

/// A value must fit in one shard.
const LEAST_BYTES_OF_A_SHARD: u64 = 16 << 20;
const MAX_SHARDS: u64 = 64;
const STRIPES: u64 = 64;

/// Bounds the table at 65,536 keys being fetched at once. The public may fill half of it.
const FLIGHTS_PER_STRIPE: usize = 1024;

type Stripe<K, V> = Mutex<HashMap<K, ProgressReceiver<V>>>;

pub(crate) struct MemoryLevel<K: Key, V: Value> {
    /// Only storage: the library's own loading dies with its first caller. The public chooses keys, hence the keyed hasher.
    entries: Cache<K, Arc<Entry<V>>, ByBytes, RandomState>,
    stripes: Vec<Stripe<K, V>>,
    stripe_hasher: RandomState,
    proof: SubscriptionProof,
    stale_for: Duration,
    grace: Duration,
}

#[derive(Clone)]
struct ByBytes;

impl<K, V: Value> Weighter<K, Arc<Entry<V>>> for ByBytes {
    fn weight(&self, _: &K, entry: &Arc<Entry<V>>) -> u64 {
        entry.weight().into()
    }
}

pub(crate) enum JoinOutcome<K: Key, V: Value, T> {
    /// A flight finished a moment ago, and this is its result.
    AlreadyAnswered(T),
    Joined(ProgressReceiver<V>),
    /// The caller must run the fetch.
    Started(Flight<K, V>),
}

impl<K: Key, V: Value> MemoryLevel<K, V> {
    pub fn new(policy: &Policy) -> Self {
        let shards = 1 << (policy.memory_bytes / LEAST_BYTES_OF_A_SHARD).clamp(1, MAX_SHARDS).ilog2();
        let options = OptionsBuilder::new()
            .shards(shards)
            .weight_capacity(policy.memory_bytes)
            .build()
            .expect("it has a capacity");
        Self {
            entries: Cache::with_options(options, ByBytes, RandomState::new(), Default::default()),
            stripes: (0..STRIPES).map(|_| Stripe::default()).collect(),
            stripe_hasher: RandomState::new(),
            proof: SubscriptionProof::default(),
            stale_for: policy.stale_for,
            grace: policy.effective_grace(),
        }
    }

    pub fn proof(&self) -> &SubscriptionProof {
        &self.proof
    }

    pub fn entry(&self, key: &K) -> Option<Arc<Entry<V>>> {
        self.entries.get(key)
    }

    pub fn serve(&self, entry: &Entry<V>, now: Tick) -> Option<Served<V>> {
        entry.serve(now, &self.proof, self.stale_for)
    }

    pub fn stale(&self, key: &K) -> Option<Hit<V>> {
        self.entry(key)?.stale(Tick::now(), &self.proof, self.stale_for)
    }

    pub fn has_had_value(&self, key: &K) -> bool {
        self.entry(key).is_some_and(|entry| entry.is_known())
    }

    pub fn note_failure(&self, key: &K) {
        if let Some(entry) = self.entry(key) {
            entry.note_failure(Tick::now());
        }
    }

    pub fn bytes(&self) -> u64 {
        self.entries.weight()
    }

    /// Joins the key's flight or begins one, unless `recheck`, which runs while no flight can finish, finds no need.
    pub fn join_or_start_flight<T>(
        self: &Arc<Self>,
        key: &K,
        audience: Audience,
        recheck: impl FnOnce() -> Option<T>,
    ) -> Result<JoinOutcome<K, V, T>, Error> {
        let mut flights = self.flights(key).lock();
        if let Some(receiver) = flights.get(key) {
            return Ok(JoinOutcome::Joined(receiver.clone()));
        }
        if let Some(found) = recheck() {
            return Ok(JoinOutcome::AlreadyAnswered(found));
        }
        if flights.len() >= if audience == Audience::Public { FLIGHTS_PER_STRIPE / 2 } else { FLIGHTS_PER_STRIPE } {
            return Err(Error::Overloaded);
        }
        let flight = Flight::new(key.clone(), self.clone());
        flights.insert(key.clone(), flight.subscribe());
        Ok(JoinOutcome::Started(flight))
    }

    /// Applies a change. A flight under way still answers the readers that it has, but gains no more and stores nothing.
    pub fn apply(&self, key: &K, effect: Effect) {
        let mut flights = self.flights(key).lock();
        flights.remove(key);
        match self.entry(key) {
            Some(entry) if entry.has_value() && effect == Effect::Expire => entry.expire(Tick::now(), self.grace),
            Some(entry) if entry.has_value() => self.entries.insert(key.clone(), Arc::new(entry.tombstone())),
            Some(entry) if !entry.is_known() => drop(self.entries.remove(key)),
            _ => {}
        }
    }

    pub fn replace(&self, key: K, entry: Entry<V>) {
        let mut flights = self.flights(&key).lock();
        flights.remove(&key);
        self.entries.insert(key, Arc::new(entry));
    }

    fn flights(&self, key: &K) -> &Stripe<K, V> {
        &self.stripes[(self.stripe_hasher.hash_one(key) % STRIPES) as usize]
    }
}
