//! Serves requests in groups: whatever arrives while one group is served makes up the next. There is no timer, so a
//! request that comes alone waits for nothing.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

use crate::Problem;
use crate::http::connection::ClientConnection;

/// A request that has queued this long is refused unserved: its caller has probably sent it again by now.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// All the queues together hold as much as this many full ones.
const FULL_QUEUES: usize = 4;

pub trait GroupWork: Send + Sync + 'static {
    /// Each key has a queue of its own.
    type Key: Clone + Eq + Hash + Send + Sync + 'static;
    type Request: Send + Sync + 'static;
    type Outcome: Send + 'static;

    /// How many ordinary requests this one counts as, in a queue and in a group.
    fn weight(_: &Self::Request) -> usize {
        1
    }

    /// Gives one outcome for each request, in order: `None` for one that was left undone.
    fn serve(
        &self,
        key: &Self::Key,
        group: &[Queued<Self::Request>],
    ) -> impl Future<Output = Vec<Option<Self::Outcome>>> + Send;
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub group_size: usize,
    pub queue_size: usize,
    pub groups_at_once: usize,
}

pub struct Queued<Request> {
    request: Request,
    since: Instant,
    caller: Weak<Option<ClientConnection>>,
}

impl<Request> Queued<Request> {
    /// Whether somebody still waits for the outcome. Work that has waited for a lock should ask again.
    pub fn is_wanted(&self) -> bool {
        let is_there = |client: Arc<Option<ClientConnection>>| !client.is_some_and(ClientConnection::was_abandoned);
        self.since.elapsed() < MAX_WAIT && self.caller.upgrade().is_some_and(is_there)
    }
}

impl<Request> Deref for Queued<Request> {
    type Target = Request;

    fn deref(&self) -> &Request {
        &self.request
    }
}

pub struct Groups<Work: GroupWork>(Arc<Shared<Work>>);

struct Shared<Work: GroupWork> {
    work: Work,
    bounds: Bounds,
    queues: Mutex<Queues<Work>>,
    permits: Semaphore,
    runtime: Handle,
}

/// A key is here exactly while a task serves its queue.
struct Queues<Work: GroupWork> {
    by_key: HashMap<Work::Key, Queue<Work>>,
    weight: usize,
}

struct Queue<Work: GroupWork> {
    waiting: VecDeque<Waiting<Work>>,
    weight: usize,
}

type Waiting<Work> = (Queued<<Work as GroupWork>::Request>, oneshot::Sender<<Work as GroupWork>::Outcome>);

impl<Work: GroupWork> Groups<Work> {
    pub fn new(work: Work, bounds: Bounds) -> Self {
        let queues = Mutex::new(Queues { by_key: HashMap::new(), weight: 0 });
        let permits = Semaphore::new(bounds.groups_at_once);
        Self(Arc::new(Shared { work, bounds, queues, permits, runtime: Handle::current() }))
    }

    /// Given a `client`, the request is dropped if that goes away while it waits. After an error, nothing was done.
    pub async fn submit(
        &self,
        key: Work::Key,
        request: Work::Request,
        client: Option<ClientConnection>,
    ) -> Result<Work::Outcome, Problem> {
        let ((reply, outcome), caller) = (oneshot::channel(), Arc::new(client));
        let queued = Queued { request, since: Instant::now(), caller: Arc::downgrade(&caller) };
        if self.0.enqueue(key.clone(), (queued, reply))? {
            // Detached, so that the first caller's leaving does not strand those behind it.
            self.0.runtime.spawn(self.0.clone().serve_queue(key));
        }
        outcome.await.map_err(|_| Problem::overloaded())
    }
}

impl<Work: GroupWork> Shared<Work> {
    /// Says whether the queue is new, and so needs a task.
    fn enqueue(&self, key: Work::Key, waiting: Waiting<Work>) -> Result<bool, Problem> {
        let (mut queues, weight) = (self.queues.lock(), Work::weight(&waiting.0));
        let queued = queues.by_key.get(&key).map(|queue| queue.weight);
        if queued >= Some(self.bounds.queue_size) || queues.weight >= self.bounds.queue_size.saturating_mul(FULL_QUEUES)
        {
            return Err(Problem::overloaded());
        }
        queues.weight += weight;
        let queue = queues.by_key.entry(key).or_insert_with(|| Queue { waiting: VecDeque::new(), weight: 0 });
        queue.weight += weight;
        queue.waiting.push_back(waiting);
        Ok(queued.is_none())
    }

    async fn serve_queue(self: Arc<Self>, key: Work::Key) {
        loop {
            // The permit comes first, so that the group holds all that arrived while waiting for it.
            let _permit = self.permits.acquire().await;
            let Some(group) = self.next_group(&key) else { return };
            let (requests, replies): (Vec<_>, Vec<_>) = group.into_iter().filter(|(it, _)| it.is_wanted()).unzip();
            if requests.is_empty() {
                continue;
            }
            // A panic must cost one group, and not leave the queue without a task for good.
            let serving = std::panic::AssertUnwindSafe(self.work.serve(&key, &requests));
            let outcomes = futures_util::FutureExt::catch_unwind(serving).await.unwrap_or_default();
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = outcome.map(|outcome| reply.send(outcome));
            }
        }
    }

    /// Frees the queue when it is empty.
    fn next_group(&self, key: &Work::Key) -> Option<Vec<Waiting<Work>>> {
        let mut queues = self.queues.lock();
        let queue = queues.by_key.get_mut(key)?;
        let (mut group, mut weight) = (Vec::new(), 0);
        while weight < self.bounds.group_size
            && let Some(waiting) = queue.waiting.pop_front()
        {
            weight += Work::weight(&waiting.0);
            group.push(waiting);
        }
        queue.weight -= weight;
        queues.weight -= weight;
        if group.is_empty() {
            queues.by_key.remove(key);
            return None;
        }
        Some(group)
    }
}

/// Commits a group. If the database refuses something in it, each half is tried apart, so that one bad request fails
/// alone. Gives one result for each request, in order.
pub async fn commit_or_split<'g, Request, Outcome, Commit>(
    group: &'g [Request],
    commit: impl Fn(&'g [Request]) -> Commit,
) -> Vec<store::Result<Outcome>>
where
    Commit: Future<Output = store::Result<Vec<Outcome>>>,
{
    let mut results = Vec::with_capacity(group.len());
    let mut parts = vec![group];
    while let Some(part) = parts.pop() {
        match commit(part).await {
            Ok(outcomes) => results.extend(outcomes.into_iter().map(Ok)),
            Err(error @ (store::Error::Database(_) | store::Error::Busy)) if part.len() > 1 && !error.is_outage() => {
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first]);
            }
            Err(error) => results.extend(part.iter().map(|_| Err(error.clone()))),
        }
    }
    results
}
