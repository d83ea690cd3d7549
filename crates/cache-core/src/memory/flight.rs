//! The one fetch of a key that this process has under way, and the readers that share it.

use std::sync::Arc;

use tokio::sync::watch;

use super::{Entry, MemoryLevel};
use crate::clock::Tick;
use crate::{Error, Key, Value};

#[derive(Clone)]
pub(crate) enum Phase {
    /// Asking Redis.
    LookingUp,
    /// Asking the source.
    Loading,
    /// Waiting for another process to load the key.
    Blocked,
    Done,
    Failed(Error),
}

pub(crate) struct Answer<V> {
    pub value: Option<Arc<V>>,
    /// A reader that arrived after this time might know of a later change, and has to ask again.
    pub good_until: Tick,
}

pub(crate) struct Progress<V> {
    pub phase: Phase,
    /// May come before the flight is done: an expired value is served while it is refreshed.
    pub answer: Option<Answer<V>>,
}

/// A reader's view of a flight.
pub(crate) type ProgressReceiver<V> = watch::Receiver<Progress<V>>;

/// The right to fetch a key. A change to the key takes the flight off the table, and with it the right to store.
pub(crate) struct Flight<K: Key, V: Value> {
    pub key: K,
    memory: Arc<MemoryLevel<K, V>>,
    progress: watch::Sender<Progress<V>>,
}

impl<K: Key, V: Value> Flight<K, V> {
    pub(super) fn new(key: K, memory: Arc<MemoryLevel<K, V>>) -> Self {
        Self { key, memory, progress: watch::Sender::new(Progress { phase: Phase::LookingUp, answer: None }) }
    }

    pub fn subscribe(&self) -> ProgressReceiver<V> {
        self.progress.subscribe()
    }

    pub fn set_phase(&self, phase: Phase) {
        self.progress.send_modify(|progress| progress.phase = phase);
    }

    /// Keeps an expired value from Redis while the flight goes on, and hands it out if there is an `answer`.
    pub fn keep_expired(&self, entry: Entry<V>, answer: Option<Answer<V>>) {
        self.while_listed(false, |memory| {
            if let Some(previous) = memory.entries.get(&self.key) {
                entry.inherit_failure(&previous);
            }
            memory.entries.insert(self.key.clone(), Arc::new(entry));
        });
        self.progress.send_modify(|progress| progress.answer = answer);
    }

    /// Stores the entry. With none to store, an answer of "absent" still removes the value that was held.
    pub fn finish(self, entry: Option<Entry<V>>, answer: Answer<V>) {
        self.while_listed(true, |memory| match entry {
            Some(entry) => memory.entries.insert(self.key.clone(), Arc::new(entry)),
            None if answer.value.is_none() => drop(memory.entries.remove(&self.key)),
            None => {}
        });
        self.progress.send_replace(Progress { phase: Phase::Done, answer: Some(answer) });
    }

    pub fn fail(self, error: Error) {
        self.while_listed(true, |memory| memory.note_failure(&self.key));
        self.set_phase(Phase::Failed(error));
    }

    /// The fence of the in-process level: `write` runs under the lock that a change takes, and only if none has come.
    fn while_listed(&self, unlist: bool, write: impl FnOnce(&MemoryLevel<K, V>)) {
        let mut flights = self.memory.flights(&self.key).lock();
        if flights.get(&self.key).is_some_and(|listed| listed.same_channel(&self.subscribe())) {
            write(&self.memory);
            if unlist {
                flights.remove(&self.key);
            }
        }
    }
}

impl<K: Key, V: Value> Drop for Flight<K, V> {
    /// A flight whose task panicked must not stay listed, or no one would ever fetch the key again.
    fn drop(&mut self) {
        self.while_listed(true, |_| {});
    }
}
