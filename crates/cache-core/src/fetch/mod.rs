//! A flight's side of a read: Redis, then the load limiter, the source and the fenced write. One key is a batch of one.

mod load;
mod lookup;

use std::sync::Arc;

use futures_util::future::{join, join_all};

use self::lookup::NextStep;
use crate::cache::Core;
use crate::client::Session;
use crate::clock::Tick;
use crate::key::Address;
use crate::load_limiter::Audience;
use crate::lock::retry_pause;
use crate::memory::Flight;
use crate::{Error, Source};

/// One key to fetch.
pub(crate) struct FetchRequest<S: Source> {
    pub flight: Flight<S::Key, S::Value>,
    address: Address,
    audience: Audience,
    /// When a record in Redis was found to be unreadable; older ones are then passed over.
    ignore_before: Tick,
}

impl<S: Source> FetchRequest<S> {
    pub fn new(flight: Flight<S::Key, S::Value>, address: Address, audience: Audience) -> Self {
        Self { flight, address, audience, ignore_before: Tick::LONG_AGO }
    }
}

impl<S: Source> Core<S> {
    /// Uses the shared connection unless given a `session`.
    pub async fn fetch(self: Arc<Self>, requests: Vec<FetchRequest<S>>, session: Option<Session>) {
        let session = match session {
            Some(session) => Some(session),
            None => self.session().await,
        };
        let session = session.as_ref();
        let (mut jobs, mut waits) = (Vec::new(), Vec::new());
        for step in join_all(requests.into_iter().map(|request| self.check_redis(request, session))).await {
            match step {
                NextStep::Answered => {}
                NextStep::Load(job) => jobs.push(job),
                NextStep::Wait(request) => waits.push(self.wait_for_holder(request)),
            }
        }
        join(self.load(jobs, session), join_all(waits)).await;
    }

    /// Polls, since a proxy carries no messages and a dead holder sends none. It is one poller for the whole process.
    async fn wait_for_holder(&self, mut request: FetchRequest<S>) {
        let began = Tick::now();
        loop {
            let waited = Tick::now() - began;
            if waited > self.policy.longest_load() {
                return request.flight.fail(Error::Timeout);
            }
            tokio::time::sleep(retry_pause(waited)).await;
            let session = self.session().await;
            match self.check_redis(request, session.as_ref()).await {
                NextStep::Answered => return,
                NextStep::Load(job) => return self.load(vec![job], session.as_ref()).await,
                NextStep::Wait(still_blocked) => request = still_blocked,
            }
        }
    }

    async fn session(&self) -> Option<Session> {
        self.shared.as_ref()?.redis.session().await.ok()
    }
}
