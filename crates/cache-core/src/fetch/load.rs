//! Reads keys from the source, and stores each unless a change overtook it.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::FetchRequest;
use crate::cache::Core;
use crate::client::Session;
use crate::clock::Tick;
use crate::load_limiter::LoadClass;
use crate::memory::{Answer, Entry};
use crate::policy::Lifetime;
use crate::shared::{Lease, NewRecord};
use crate::{BoxError, Error, Source, Value};

pub(super) struct LoadJob<S: Source> {
    pub request: FetchRequest<S>,
    pub lease: Option<Lease>,
    pub class: LoadClass,
    /// The key is not behind a watermark, so it could be committed at any moment: its absence must not be remembered.
    pub may_be_created: bool,
}

struct Loaded<S: Source> {
    values: HashMap<S::Key, S::Value>,
    began_at: Tick,
}

/// What Redis said about a load's lease.
enum LeaseState {
    /// It was intact at this time.
    Held(Tick),
    Lost,
    /// There was no lease, or no answer.
    Unknown,
}

impl<S: Source> Core<S> {
    pub(super) async fn load(&self, jobs: Vec<LoadJob<S>>, session: Option<&Session>) {
        if jobs.is_empty() {
            return;
        }
        let loaded = tokio::select! {
            loaded = self.read_source(&jobs) => loaded,
            never = self.renew_leases(&jobs) => never,
        };
        match loaded {
            Ok(Loaded { mut values, began_at }) => {
                let answers = jobs.into_iter().map(|job| {
                    let value = values.remove(&job.request.flight.key);
                    self.store_and_answer(job, value, began_at, session)
                });
                join_all(answers).await;
            }
            Err(error) => {
                join_all(jobs.into_iter().map(|job| self.release_and_fail(job, error.clone()))).await;
            }
        }
    }

    async fn read_source(&self, jobs: &[LoadJob<S>]) -> Result<Loaded<S>, Error> {
        let keys: Vec<_> = jobs.iter().map(|job| job.request.flight.key.clone()).collect();
        // One known key must not earn a reserved permit for a batch of unknown ones.
        let class = if jobs.iter().all(|job| job.class == LoadClass::Reserved) {
            LoadClass::Reserved
        } else {
            LoadClass::Unreserved
        };
        let _permit = self.load_limiters[jobs[0].request.audience as usize]
            .acquire(class)
            .await
            .inspect_err(|_| self.counters.shed_loads.increment(keys.len() as u64))?;

        self.counters.source_loads.increment(keys.len() as u64);
        let began_at = Tick::now();
        let call = AssertUnwindSafe(self.call_source(&keys)).catch_unwind();
        let failure = match tokio::time::timeout(self.policy.load_timeout, call).await {
            Ok(Ok(Ok(values))) => return Ok(Loaded { values, began_at }),
            Ok(Ok(Err(cause))) => Error::from_source(cause),
            Ok(Err(_panic)) => Error::from_source("the load panicked"),
            Err(_) => Error::Timeout,
        };
        self.counters.source_failures.increment(keys.len() as u64);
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
    async fn renew_leases<T>(&self, jobs: &[LoadJob<S>]) -> T {
        if let Some(shared) = &self.shared {
            let mut renewals = Vec::new();
            for lease in jobs.iter().flat_map(|job| &job.lease) {
                renewals.push(lease.hold.keep_renewing(&shared.redis, drop));
            }
            join_all(renewals).await;
        }
        std::future::pending().await
    }

    async fn store_and_answer(
        &self,
        job: LoadJob<S>,
        value: Option<S::Value>,
        began_at: Tick,
        session: Option<&Session>,
    ) {
        let lifetime = match &value {
            Some(value) => Some(self.policy.value_lifetime(value.pinned_until())),
            None if job.may_be_created || self.policy.absent_for.is_zero() => None,
            None => Some(self.policy.absent_lifetime()),
        };
        let lease_state = self.store(&job, value.as_ref(), lifetime, session).await;
        let value = value.map(Arc::new);
        let checked_at = match lease_state {
            LeaseState::Held(at) => at,
            LeaseState::Lost | LeaseState::Unknown => began_at,
        };
        let FetchRequest { flight, address, .. } = job.request;
        match lifetime {
            Some(Lifetime { fresh, served, .. }) if !matches!(lease_state, LeaseState::Lost) => {
                let (fresh_until, served_until) = (checked_at + fresh, checked_at + served);
                let entry = Entry::new(value.clone(), address.text.len(), checked_at, fresh_until, served_until);
                let good_until = self.memory.proof().current_until(checked_at).min(served_until);
                flight.finish(Some(entry), Answer { value, good_until });
            }
            // Still a true answer for those who asked before the source was read.
            _ => flight.finish(None, Answer { value, good_until: began_at }),
        }
    }

    async fn store(
        &self,
        job: &LoadJob<S>,
        value: Option<&S::Value>,
        lifetime: Option<Lifetime>,
        session: Option<&Session>,
    ) -> LeaseState {
        let (Some(shared), Some(session), Some(lease)) = (&self.shared, session, &job.lease) else {
            return LeaseState::Unknown;
        };
        let record = match value.map(Value::encode).transpose() {
            Ok(value) => lifetime.map(|lifetime| NewRecord { value, lifetime }),
            Err(error) => {
                tracing::warn!(cache = self.name, %error, "a value cannot be encoded, and is kept in memory only");
                None
            }
        };
        let sent_at = Tick::now();
        match shared.store(session, &job.request.address, lease, record.as_ref()).await {
            Ok(true) => LeaseState::Held(sent_at),
            Ok(false) => {
                self.counters.refused_writes.increment(1);
                LeaseState::Lost
            }
            Err(error) => {
                tracing::debug!(cache = self.name, %error, "a loaded value could not be written to Redis");
                LeaseState::Unknown
            }
        }
    }

    async fn release_and_fail(&self, job: LoadJob<S>, error: Error) {
        // The lease goes first, so that a reader who retries at once is not blocked by it. Its TTL is the fallback.
        if let (Some(shared), Some(lease)) = (&self.shared, &job.lease) {
            let _ = lease.hold.release(&shared.redis).await;
        }
        job.request.flight.fail(error);
    }
}
