//! A reader's side of a read: answer from the process if it can, and otherwise wait on a flight as the policy says.

use std::sync::Arc;

use futures_util::future::join_all;

use crate::{
    Error, Hit, Source, Waiting,
    cache::Core,
    client::Session,
    clock::Tick,
    fetch::Errand,
    filter::Verdict,
    key::{Address, cannot_exist},
    memory::{Boarding, Entry, Phase, Seat},
};

/// The most keys that go to Redis, and then to the source, together.
pub(crate) const BATCH_KEYS: usize = 256;

/// A warm-up of fewer keys is no burden on the shared connection.
const LEAST_BULK_KEYS: usize = 16;

type Found<S> = Option<Hit<<S as Source>::Value>>;

enum Start<S: Source> {
    Answered(Found<S>),
    Seated { seat: Seat<S::Value>, is_leader: bool },
}

impl<S: Source> Core<S> {
    /// The hot path.
    pub fn read_memory(self: &Arc<Self>, key: &S::Key) -> Option<Found<S>> {
        let entry = self.memory.entry(key)?;
        let now = Tick::now();
        let served = self.memory.serve(&entry, now)?;
        if served.wants_refresh && entry.claim_refresh(now, self.policy.longest_load()) {
            self.refresh(key, &entry);
        }
        self.count_from_memory(&served.hit);
        Some(served.hit)
    }

    pub async fn read_through(self: &Arc<Self>, key: &S::Key) -> Result<Found<S>, Error> {
        let (arrived_at, mut errands) = (Tick::now(), Vec::new());
        let start = self.start(key, &mut errands);
        self.dispatch(errands, None);
        self.conclude(key, start, arrived_at).await
    }

    pub async fn read_batch(self: &Arc<Self>, keys: &[S::Key]) -> Result<Vec<Found<S>>, Error> {
        let (arrived_at, mut errands) = (Tick::now(), Vec::new());
        let mut reads = Vec::with_capacity(keys.len());
        for key in keys {
            let mut start = match self.read_memory(key) {
                Some(found) => Ok(Start::Answered(found)),
                None => self.start(key, &mut errands),
            };
            if let Ok(Start::Seated { is_leader, .. }) = &mut start {
                // A key given twice joins this call's own flight, which is not another reader's load.
                *is_leader = *is_leader || errands.iter().any(|errand| errand.flight.key == *key);
            }
            reads.push(self.conclude(key, start, arrived_at));
        }
        self.dispatch(errands, None);
        join_all(reads).await.into_iter().collect()
    }

    /// Fetches the keys whatever memory holds, since Redis may have lost them, and counts those that exist.
    pub async fn warm_batch(self: &Arc<Self>, keys: &[S::Key]) -> Result<usize, Error> {
        let session = match &self.shared {
            Some(shared) if keys.len() >= LEAST_BULK_KEYS => Some(shared.redis.bulk_session().await?),
            Some(shared) => Some(shared.redis.session().await?),
            None => None,
        };
        let (mut seats, mut errands) = (Vec::new(), Vec::new());
        let boarded = keys.iter().try_for_each(|key| {
            if let Some(address) = self.admit(key)?
                && let Start::Seated { seat, .. } = self.board(key, address, &mut errands, || None)?
            {
                seats.push(seat);
            }
            Ok(())
        });
        self.dispatch(errands, session);
        boarded?;

        let mut found = 0;
        for mut seat in seats {
            let landing = seat.wait_for(|progress| matches!(progress.phase, Phase::Done | Phase::Failed(_)));
            let progress = landing.await.map_err(|_| Error::Stopped)?;
            if let Phase::Failed(error) = &progress.phase {
                return Err(error.clone());
            }
            found += usize::from(progress.answer.as_ref().is_some_and(|answer| answer.value.is_some()));
        }
        Ok(found)
    }

    #[cold]
    fn refresh(self: &Arc<Self>, key: &S::Key, seen: &Arc<Entry<S::Value>>) {
        let is_replaced = || self.memory.entry(key).filter(|entry| !Arc::ptr_eq(entry, seen));
        if let Ok(address) = self.address(key)
            && let Ok(Boarding::Leading(flight)) = self.memory.board(key, is_replaced)
        {
            self.dispatch(vec![Errand::new(flight, address)], None);
        }
    }

    fn start(self: &Arc<Self>, key: &S::Key, errands: &mut Vec<Errand<S>>) -> Result<Start<S>, Error> {
        let Some(address) = self.admit(key)? else {
            self.meters.read_ruled_out.increment(1);
            return Ok(Start::Answered(None));
        };
        self.board(key, address, errands, || {
            let served = self.memory.serve(&*self.memory.entry(key)?, Tick::now())?;
            self.count_from_memory(&served.hit);
            Some(served.hit)
        })
    }

    /// `None` for a key that this process can tell is absent without asking anyone.
    fn admit(self: &Arc<Self>, key: &S::Key) -> Result<Option<Address>, Error> {
        if cannot_exist(key) {
            return Ok(None);
        }
        let address = self.address(key)?;
        self.copy_shard_if_due(&address);
        Ok((self.local_filter.judge(&address) != Verdict::Excluded).then_some(address))
    }

    fn board(
        &self,
        key: &S::Key,
        address: Address,
        errands: &mut Vec<Errand<S>>,
        recheck: impl FnOnce() -> Option<Found<S>>,
    ) -> Result<Start<S>, Error> {
        Ok(match self.memory.board(key, recheck)? {
            Boarding::Needless(found) => Start::Answered(found),
            Boarding::Joined(seat) => Start::Seated { seat, is_leader: false },
            Boarding::Leading(flight) => {
                let seat = flight.seat();
                errands.push(Errand::new(flight, address));
                Start::Seated { seat, is_leader: true }
            }
        })
    }

    /// The fetch is a task of its own, so that it outlives a first caller who gives up.
    fn dispatch(self: &Arc<Self>, errands: Vec<Errand<S>>, session: Option<Session>) {
        if !errands.is_empty() {
            self.runtime.spawn(self.clone().fetch(errands, session));
        }
    }

    async fn conclude(
        self: &Arc<Self>,
        key: &S::Key,
        start: Result<Start<S>, Error>,
        arrived_at: Tick,
    ) -> Result<Found<S>, Error> {
        let outcome = match start {
            Ok(Start::Answered(found)) => return Ok(found),
            Ok(seated) => {
                let waited = tokio::time::timeout(self.policy.reader_deadline(), self.wait(key, seated, arrived_at));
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
            .inspect_err(|_| self.meters.read_failed.increment(1))
    }

    async fn wait(self: &Arc<Self>, key: &S::Key, mut start: Start<S>, arrived_at: Tick) -> Result<Found<S>, Error> {
        loop {
            let (seat, is_leader) = match &mut start {
                Start::Answered(found) => return Ok(found.take()),
                Start::Seated { seat, is_leader } => (seat, *is_leader),
            };
            let phase = {
                let progress = seat.borrow_and_update();
                if let Some(answer) = progress.answer.as_ref().filter(|answer| arrived_at <= answer.good_until) {
                    self.meters.read_fetched.increment(1);
                    return Ok(answer.value.clone().map(|value| Hit { value, stale: false }));
                }
                progress.phase.clone()
            };
            match (phase, self.policy.waiting) {
                (Phase::Failed(error), _) => return Err(error),
                (Phase::Done, _) => {
                    // The answer predates this reader. The next flight begins after its arrival, so that one will do.
                    let mut errands = Vec::new();
                    start = self.start(key, &mut errands)?;
                    self.dispatch(errands, None);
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
            seat.changed().await.map_err(|_| Error::Stopped)?;
        }
    }

    fn take_stale(&self, key: &S::Key) -> Found<S> {
        self.memory.stale(key).inspect(|_| self.meters.read_stale.increment(1))
    }

    fn count_from_memory(&self, found: &Found<S>) {
        match found {
            Some(Hit { stale: true, .. }) => self.meters.read_stale.increment(1),
            _ => self.meters.read_from_memory.increment(1),
        }
    }
}
