//! A flight's side of a read: Redis, then the gate, the source and the fenced write. One key is a batch of one.

mod load;
mod look;

use std::sync::Arc;

use futures_util::future::{join, join_all};

use self::look::Step;
use crate::{
    Error, Source, cache::Core, client::Session, clock::Tick, key::Address, lock::retry_pause, memory::Flight,
};

/// One key to fetch.
pub(crate) struct Errand<S: Source> {
    pub flight: Flight<S::Key, S::Value>,
    address: Address,
    /// When a record in Redis was found to be unreadable; older ones are then passed over.
    doubted_at: Tick,
}

impl<S: Source> Errand<S> {
    pub fn new(flight: Flight<S::Key, S::Value>, address: Address) -> Self {
        Self { flight, address, doubted_at: Tick::LONG_AGO }
    }
}

impl<S: Source> Core<S> {
    /// Uses the shared connection unless given a `session`.
    pub async fn fetch(self: Arc<Self>, errands: Vec<Errand<S>>, session: Option<Session>) {
        let session = match session {
            Some(session) => Some(session),
            None => self.session().await,
        };
        let session = session.as_ref();
        let (mut jobs, mut waits) = (Vec::new(), Vec::new());
        for step in join_all(errands.into_iter().map(|errand| self.look(errand, session))).await {
            match step {
                Step::Landed => {}
                Step::Load(job) => jobs.push(job),
                Step::Wait(errand) => waits.push(self.wait_for_holder(errand)),
            }
        }
        join(self.load(jobs, session), join_all(waits)).await;
    }

    /// Polls, since a proxy carries no messages and a dead holder sends none. It is one poller for the whole process.
    async fn wait_for_holder(&self, mut errand: Errand<S>) {
        let began = Tick::now();
        loop {
            let waited = Tick::now() - began;
            if waited > self.policy.longest_load() {
                return errand.flight.fail(Error::Timeout);
            }
            tokio::time::sleep(retry_pause(waited)).await;
            let session = self.session().await;
            match self.look(errand, session.as_ref()).await {
                Step::Landed => return,
                Step::Load(job) => return self.load(vec![job], session.as_ref()).await,
                Step::Wait(still_blocked) => errand = still_blocked,
            }
        }
    }

    async fn session(&self) -> Option<Session> {
        self.shared.as_ref()?.redis.session().await.ok()
    }
}
