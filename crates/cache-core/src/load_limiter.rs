//! Bounds how many loads reach the source, and keeps a share of them for keys known to exist.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Error;

/// Each class admits this many loads, running or queued, for each load that may run at once.
const ADMITTED_PER_RUNNING_LOAD: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadClass {
    /// For keys that are in the filter, or that have had a value.
    Reserved,
    Unreserved,
}

/// Who reads. Each has a limiter of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Trusted,
    Public,
}

pub(crate) struct LoadLimiter {
    running: Semaphore,
    unreserved_running: Semaphore,
    reserved_admitted: Semaphore,
    unreserved_admitted: Semaphore,
    wait: Duration,
}

pub(crate) struct LoadPermit<'a> {
    _running: SemaphorePermit<'a>,
    _unreserved_running: Option<SemaphorePermit<'a>>,
    _admitted: SemaphorePermit<'a>,
}

impl LoadLimiter {
    pub fn new(concurrency: usize, wait: Duration) -> Self {
        Self {
            running: Semaphore::new(concurrency),
            unreserved_running: Semaphore::new((concurrency - concurrency.div_ceil(4)).max(1)),
            reserved_admitted: Semaphore::new(concurrency * ADMITTED_PER_RUNNING_LOAD),
            unreserved_admitted: Semaphore::new(concurrency * ADMITTED_PER_RUNNING_LOAD),
            wait,
        }
    }

    pub async fn acquire(&self, class: LoadClass) -> Result<LoadPermit<'_>, Error> {
        let queue = async {
            let (admitted, unreserved_running) = match class {
                LoadClass::Reserved => (self.reserved_admitted.try_acquire().ok()?, None),
                LoadClass::Unreserved => {
                    (self.unreserved_admitted.try_acquire().ok()?, Some(self.unreserved_running.acquire().await.ok()?))
                }
            };
            Some(LoadPermit {
                _running: self.running.acquire().await.ok()?,
                _unreserved_running: unreserved_running,
                _admitted: admitted,
            })
        };
        tokio::time::timeout(self.wait, queue).await.ok().flatten().ok_or(Error::Overloaded)
    }
}
