//! Reads keys from the source, and stores each unless a change overtook it.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{FutureExt, future::join_all};

use super::Errand;
use crate::{
    BoxError, Error, Source, Value,
    cache::Core,
    client::Session,
    clock::Tick,
    gate::Lane,
    memory::{Answer, Entry},
    policy::Lifetime,
    shared::{Lease, NewRecord},
};

pub(super) struct Job<S: Source> {
    pub errand: Errand<S>,
    pub lease: Option<Lease>,
    pub lane: Lane,
    /// The key is not behind a watermark, so it could be committed at any moment: its absence must not be remembered.
    pub may_be_created: bool,
}

struct Loaded<S: Source> {
    values: HashMap<S::Key, S::Value>,
    began_at: Tick,
}

/// What Redis said about a load's lease.
enum Fence {
    /// It was intact at this time.
    Held(Tick),
    Void,
    /// There was no lease, or no answer.
    Unknown,
}

impl<S: Source> Core<S> {
    pub(super) async fn load(&self, jobs: Vec<Job<S>>, session: Option<&Session>) {
        if jobs.is_empty() {
            return;
        }
        let loaded = tokio::select! {
            loaded = self.read_source(&jobs) => loaded,
            never = self.renew_leases(&jobs) => never,
        };
        match loaded {
            Ok(Loaded { mut values, began_at }) => {
                let landings = jobs.into_iter().map(|job| {
                    let value = values.remove(&job.errand.flight.key);
                    self.land(job, value, began_at, session)
                });
                join_all(landings).await;
            }
            Err(error) => {
                join_all(jobs.into_iter().map(|job| self.abandon(job, error.clone()))).await;
            }
        }
    }

    async fn read_source(&self, jobs: &[Job<S>]) -> Result<Loaded<S>, Error> {
        let keys: Vec<_> = jobs.iter().map(|job| job.errand.flight.key.clone()).collect();
        // One real key must not carry a batch of junk into the reserved lane.
        let lane = if jobs.iter().all(|job| job.lane == Lane::Reserved) { Lane::Reserved } else { Lane::Unreserved };
        let _pass = self.gate.enter(lane).await.inspect_err(|_| self.meters.shed_loads.increment(keys.len() as u64))?;

        self.meters.source_loads.increment(keys.len() as u64);
        let began_at = Tick::now();
        let call = AssertUnwindSafe(self.call_source(&keys)).catch_unwind();
        let failure = match tokio::time::timeout(self.policy.load_timeout, call).await {
            Ok(Ok(Ok(values))) => return Ok(Loaded { values, began_at }),
            Ok(Ok(Err(cause))) => Error::from_source(cause),
            Ok(Err(_panic)) => Error::from_source("the load panicked"),
            Err(_) => Error::Timeout,
        };
        self.meters.source_failures.increment(keys.len() as u64);
        tracing::debug!(cache = self.name, error = %failure, "a load failed");
        Err(failure)
    }

    async fn call_source(&self, keys: &[S::Key]) -> Result<HashMap<S::Key, S::Value>, BoxError> {
        match keys {
            [key] => Ok(self.source.load(key).await?.map(|value| (key.clone(), value)).into_iter().collect()),
            _ => self.source.load_many(keys).await,
        }
    }

    /// Never returns: the load's own deadline is what caps renewal.
    async fn renew_leases<T>(&self, jobs: &[Job<S>]) -> T {
        if let Some(shared) = &self.shared {
            let mut renewals = Vec::new();
            for lease in jobs.iter().flat_map(|job| &job.lease) {
                renewals.push(lease.hold.keep(&shared.redis, drop));
            }
            join_all(renewals).await;
        }
        std::future::pending().await
    }

    async fn land(&self, job: Job<S>, value: Option<S::Value>, began_at: Tick, session: Option<&Session>) {
        let lifetime = match &value {
            Some(value) => Some(self.policy.value_lifetime(value.pinned_until())),
            None if job.may_be_created || self.policy.absent_for.is_zero() => None,
            None => Some(self.policy.absent_lifetime()),
        };
        let fence = self.store(&job, value.as_ref(), lifetime, session).await;
        let value = value.map(Arc::new);
        let checked_at = match fence {
            Fence::Held(at) => at,
            Fence::Void | Fence::Unknown => began_at,
        };
        let Errand { flight, address, .. } = job.errand;
        match lifetime {
            Some(Lifetime { fresh, served, .. }) if !matches!(fence, Fence::Void) => {
                let (fresh_until, served_until) = (checked_at + fresh, checked_at + served);
                let entry = Entry::new(value.clone(), address.text.len(), checked_at, fresh_until, served_until);
                let good_until = self.memory.link().current_until(checked_at).min(served_until);
                flight.finish(Some(entry), Answer { value, good_until });
            }
            // Still a true answer for those who asked before the source was read.
            _ => flight.finish(None, Answer { value, good_until: began_at }),
        }
    }

    async fn store(
        &self,
        job: &Job<S>,
        value: Option<&S::Value>,
        lifetime: Option<Lifetime>,
        session: Option<&Session>,
    ) -> Fence {
        let (Some(shared), Some(session), Some(lease)) = (&self.shared, session, &job.lease) else {
            return Fence::Unknown;
        };
        let record = match value.map(Value::encode).transpose() {
            Ok(value) => lifetime.map(|lifetime| NewRecord { value, lifetime }),
            Err(error) => {
                tracing::warn!(cache = self.name, %error, "a value cannot be encoded, and is kept in memory only");
                None
            }
        };
        let sent_at = Tick::now();
        match shared.store(session, &job.errand.address, lease, record.as_ref()).await {
            Ok(true) => Fence::Held(sent_at),
            Ok(false) => {
                self.meters.refused_writes.increment(1);
                Fence::Void
            }
            Err(error) => {
                tracing::debug!(cache = self.name, %error, "a loaded value could not be written to Redis");
                Fence::Unknown
            }
        }
    }

    async fn abandon(&self, job: Job<S>, error: Error) {
        // The lease goes first, so that a reader who retries at once is not blocked by it. Its TTL is the fallback.
        if let (Some(shared), Some(lease)) = (&self.shared, &job.lease) {
            let _ = lease.hold.release(&shared.redis).await;
        }
        job.errand.flight.fail(error);
    }
}
