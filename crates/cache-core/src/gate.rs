//! Bounds how many loads reach the source, and keeps a share of them for keys known to exist.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Error;

/// Each lane admits this many loads, running or queued, for each that the gate lets run.
const PLACES_PER_SLOT: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// For keys that the filter vouches for, or that have had a value.
    Reserved,
    Unreserved,
}

pub(crate) struct Gate {
    slots: Semaphore,
    unreserved_slots: Semaphore,
    reserved_places: Semaphore,
    unreserved_places: Semaphore,
    wait: Duration,
}

pub(crate) struct Pass<'a> {
    _slot: SemaphorePermit<'a>,
    _unreserved_slot: Option<SemaphorePermit<'a>>,
    _place: SemaphorePermit<'a>,
}

impl Gate {
    pub fn new(concurrency: usize, wait: Duration) -> Self {
        Self {
            slots: Semaphore::new(concurrency),
            unreserved_slots: Semaphore::new((concurrency - concurrency.div_ceil(4)).max(1)),
            reserved_places: Semaphore::new(concurrency * PLACES_PER_SLOT),
            unreserved_places: Semaphore::new(concurrency * PLACES_PER_SLOT),
            wait,
        }
    }

    pub async fn enter(&self, lane: Lane) -> Result<Pass<'_>, Error> {
        let queue = async {
            let (place, unreserved_slot) = match lane {
                Lane::Reserved => (self.reserved_places.try_acquire().ok()?, None),
                Lane::Unreserved => {
                    (self.unreserved_places.try_acquire().ok()?, Some(self.unreserved_slots.acquire().await.ok()?))
                }
            };
            Some(Pass { _slot: self.slots.acquire().await.ok()?, _unreserved_slot: unreserved_slot, _place: place })
        };
        tokio::time::timeout(self.wait, queue).await.ok().flatten().ok_or(Error::Overloaded)
    }
}
