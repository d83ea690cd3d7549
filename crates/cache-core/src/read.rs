//! A reader's side of a read: answer from the process if it can, and otherwise wait on a flight as the policy says.

use std::sync::Arc;

use futures_util::future::join_all;

use crate::cache::Core;
use crate::client::Session;
use crate::clock::Tick;
use crate::fetch::FetchRequest;
use crate::filter::Verdict;
use crate::key::{Address, cannot_exist};
use crate::load_limiter::Audience;
use crate::memory::{Entry, JoinOutcome, Phase, ProgressReceiver};
use crate::{Error, Hit, Source, Waiting};

/// The most keys that go to Redis, and then to the source, together.
pub(crate) const BATCH_KEYS: usize = 256;

/// A warm-up of fewer keys is no burden on the shared connection.
const LEAST_BULK_KEYS: usize = 16;

type Found<S> = Option<Hit<<S as Source>::Value>>;

enum ReadState<S: Source> {
    Answered(Found<S>),
    InFlight { receiver: ProgressReceiver<S::Value>, is_leader: bool },
}

impl<S: Source> Core<S> {
    /// The hot path.
    pub fn read_memory(self: &Arc<Self>, key: &S::Key, audience: Audience) -> Option<Found<S>> {
        let entry = self.memory.entry(key)?;
        let now = Tick::now();
        let served = self.memory.serve(&entry, now)?;
        if served.wants_refresh && entry.claim_refresh(now, self.policy.longest_load()) {
            self.refresh(key, audience, &entry);
        }
        self.count_from_memory(&served.hit);
        Some(served.hit)
    }

    pub async fn read_through(self: &Arc<Self>, key: &S::Key, audience: Audience) -> Result<Found<S>, Error> {
        let (arrived_at, mut requests) = (Tick::now(), Vec::new());
        let state = self.begin_read(key, audience, &mut requests);
        self.spawn_fetch(requests, None);
        self.await_answer(key, audience, state, arrived_at).await
    }

    pub async fn read_batch(self: &Arc<Self>, keys: &[S::Key], audience: Audience) -> Result<Vec<Found<S>>, Error> {
        let (arrived_at, mut requests) = (Tick::now(), Vec::new());
        let mut reads = Vec::with_capacity(keys.len());
        for key in keys {
            let mut state = match self.read_memory(key, audience) {
                Some(found) => Ok(ReadState::Answered(found)),
                None => self.begin_read(key, audience, &mut requests),
            };
            if let Ok(ReadState::InFlight { is_leader, .. }) = &mut state {
                // A key given twice joins this call's own flight, which is not another reader's load.
                *is_leader = *is_leader || requests.iter().any(|request| request.flight.key == *key);
            }
            reads.push(self.await_answer(key, audience, state, arrived_at));
        }
        self.spawn_fetch(requests, None);
        join_all(reads).await.into_iter().collect()
    }

    /// Fetches the keys whatever memory holds, since Redis may have lost them, and counts those that exist.
    pub async fn warm_batch(self: &Arc<Self>, keys: &[S::Key]) -> Result<usize, Error> {
        let session = match &self.shared {
            Some(shared) if keys.len() >= LEAST_BULK_KEYS => Some(shared.redis.bulk_session().await?),
            Some(shared) => Some(shared.redis.session().await?),
            None => None,
        };
        let (mut receivers, mut requests) = (Vec::new(), Vec::new());
        let joined = keys.iter().try_for_each(|key| {
            if let Some(address) = self.address_unless_absent(key)?
                && let ReadState::InFlight { receiver, .. } =
                    self.join_or_start_flight(key, address, Audience::Trusted, &mut requests, || None)?
            {
                receivers.push(receiver);
            }
            Ok(())
        });
        self.spawn_fetch(requests, session);
        joined?;

        let mut found = 0;
        for mut receiver in receivers {
            let finished = receiver.wait_for(|progress| matches!(progress.phase, Phase::Done | Phase::Failed(_)));
            let progress = finished.await.map_err(|_| Error::Stopped)?;
            if let Phase::Failed(error) = &progress.phase {
                return Err(error.clone());
            }
            found += usize::from(progress.answer.as_ref().is_some_and(|answer| answer.value.is_some()));
        }
        Ok(found)
    }

    #[cold]
    fn refresh(self: &Arc<Self>, key: &S::Key, audience: Audience, seen: &Arc<Entry<S::Value>>) {
        let is_replaced = || self.memory.entry(key).filter(|entry| !Arc::ptr_eq(entry, seen));
        if let Ok(address) = self.address(key)
            && let Ok(JoinOutcome::Started(flight)) = self.memory.join_or_start_flight(key, audience, is_replaced)
        {
            self.spawn_fetch(vec![FetchRequest::new(flight, address, audience)], None);
        }
    }

    fn begin_read(
        self: &Arc<Self>,
        key: &S::Key,
        audience: Audience,
        requests: &mut Vec<FetchRequest<S>>,
    ) -> Result<ReadState<S>, Error> {
        let Some(address) = self.address_unless_absent(key)? else {
            self.counters.read_ruled_out.increment(1);
            return Ok(ReadState::Answered(None));
        };
        self.join_or_start_flight(key, address, audience, requests, || {
            let served = self.memory.serve(&*self.memory.entry(key)?, Tick::now())?;
            self.count_from_memory(&served.hit);
            Some(served.hit)
        })
    }

    /// `None` for a key that this process can tell is absent without asking anyone.
    fn address_unless_absent(self: &Arc<Self>, key: &S::Key) -> Result<Option<Address>, Error> {
        if cannot_exist(key, self.policy.dated_ahead) {
            return Ok(None);
        }
        let address = self.address(key)?;
        self.copy_shard_if_due(&address);
        Ok((self.local_filter.judge(&address) != Verdict::Excluded).then_some(address))
    }

    fn join_or_start_flight(
        &self,
        key: &S::Key,
        address: Address,
        audience: Audience,
        requests: &mut Vec<FetchRequest<S>>,
        recheck: impl FnOnce() -> Option<Found<S>>,
    ) -> Result<ReadState<S>, Error> {
        Ok(match self.memory.join_or_start_flight(key, audience, recheck)? {
            JoinOutcome::AlreadyAnswered(found) => ReadState::Answered(found),
            JoinOutcome::Joined(receiver) => ReadState::InFlight { receiver, is_leader: false },
            JoinOutcome::Started(flight) => {
                let receiver = flight.subscribe();
                requests.push(FetchRequest::new(flight, address, audience));
                ReadState::InFlight { receiver, is_leader: true }
            }
        })
    }

    /// The fetch is a task of its own, so that it outlives a first caller who gives up.
    fn spawn_fetch(self: &Arc<Self>, requests: Vec<FetchRequest<S>>, session: Option<Session>) {
        if !requests.is_empty() {
            self.runtime.spawn(self.clone().fetch(requests, session));
        }
    }

    async fn await_answer(
        self: &Arc<Self>,
        key: &S::Key,
        audience: Audience,
        state: Result<ReadState<S>, Error>,
        arrived_at: Tick,
    ) -> Result<Found<S>, Error> {
        let outcome = match state {
            Ok(ReadState::Answered(found)) => return Ok(found),
            Ok(in_flight) => {
                let waited = tokio::time::timeout(
                    self.policy.reader_deadline(),
                    self.wait(key, audience, in_flight, arrived_at),
                );
                waited.await.unwrap_or_else(|_| {
                    self.memory.note_failure(key);
                    Err(Error::Timeout)
                })
            }
            Err(error) => Err(error),
        };
        // The stand-in is looked up only now, so that an invalidation during the wait has removed it.
        outcome
            .or_else(|error| match error {
                Error::Busy => Err(error),
                _ => self.take_stale(key).map(Some).ok_or(error),
            })
            .inspect_err(|_| self.counters.read_failed.increment(1))
    }

    async fn wait(
        self: &Arc<Self>,
        key: &S::Key,
        audience: Audience,
        mut state: ReadState<S>,
        arrived_at: Tick,
    ) -> Result<Found<S>, Error> {
        loop {
            let (receiver, is_leader) = match &mut state {
                ReadState::Answered(found) => return Ok(found.take()),
                ReadState::InFlight { receiver, is_leader } => (receiver, *is_leader),
            };
            let phase = {
                let progress = receiver.borrow_and_update();
                if let Some(answer) = progress.answer.as_ref().filter(|answer| arrived_at <= answer.good_until) {
                    self.counters.read_fetched.increment(1);
                    return Ok(answer.value.clone().map(|value| Hit { value, stale: false }));
                }
                progress.phase.clone()
            };
            // The flight that was refused may have been the public's.
            let may_try_itself =
                matches!(phase, Phase::Failed(Error::Overloaded)) && audience == Audience::Trusted && !is_leader;
            match (phase, self.policy.waiting) {
                (Phase::Failed(error), _) if !may_try_itself => return Err(error),
                (Phase::Done | Phase::Failed(_), _) => {
                    // An answer here predates this reader. The next flight begins after its arrival, so that one will do.
                    let mut requests = Vec::new();
                    state = self.begin_read(key, audience, &mut requests)?;
                    self.spawn_fetch(requests, None);
                    continue;
                }
                (Phase::Blocked, Waiting::FailFast) => return Err(Error::Busy),
                (Phase::Loading, Waiting::FailFast) if !is_leader => return Err(Error::Busy),
                (Phase::Blocked | Phase::Loading, Waiting::Stale(_)) => {
                    if let Some(hit) = self.take_stale(key) {
                        return Ok(Some(hit));
                    }
                }
                _ => {}
            }
            receiver.changed().await.map_err(|_| Error::Stopped)?;
        }
    }

    fn take_stale(&self, key: &S::Key) -> Found<S> {
        self.memory.stale(key).inspect(|_| self.counters.read_stale.increment(1))
    }

    fn count_from_memory(&self, found: &Found<S>) {
        match found {
            Some(Hit { stale: true, .. }) => self.counters.read_stale.increment(1),
            _ => self.counters.read_from_memory.increment(1),
        }
    }
}
