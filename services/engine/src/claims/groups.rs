//! Serves requests in groups: whatever arrives while one group is served makes up the next. There is no timer, so a
//! request that comes alone waits for nothing.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use service_kit::Problem;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::Instant;

/// A request that has queued this long is refused unserved: its caller has probably sent it again by now.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// All the queues together hold as much as this many full ones.
const FULL_QUEUES: usize = 4;

pub trait GroupWork: Send + Sync + 'static {
    /// Each key has a queue of its own.
    type Key: Copy + Eq + Hash + Send + Sync + 'static;
    type Request: Send + Sync + 'static;
    type Outcome: Send + 'static;

    /// Gives one outcome for each request, in order.
    fn serve(&self, key: Self::Key, group: &[Self::Request]) -> impl Future<Output = Vec<Self::Outcome>> + Send;
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub group_size: usize,
    pub queue_size: usize,
    pub groups_at_once: usize,
}

pub struct Groups<Work: GroupWork>(Arc<Shared<Work>>);

struct Shared<Work: GroupWork> {
    work: Work,
    bounds: Bounds,
    queues: Mutex<Queues<Work>>,
    turns: Semaphore,
    runtime: Handle,
}

/// A key is here exactly while a task serves its queue.
struct Queues<Work: GroupWork> {
    by_key: HashMap<Work::Key, VecDeque<Waiting<Work>>>,
    waiting: usize,
}

struct Waiting<Work: GroupWork> {
    request: Work::Request,
    since: Instant,
    reply: oneshot::Sender<Work::Outcome>,
}

impl<Work: GroupWork> Groups<Work> {
    pub fn new(work: Work, bounds: Bounds) -> Self {
        let queues = Mutex::new(Queues { by_key: HashMap::new(), waiting: 0 });
        let turns = Semaphore::new(bounds.groups_at_once);
        Self(Arc::new(Shared { work, bounds, queues, turns, runtime: Handle::current() }))
    }

    pub async fn submit(&self, key: Work::Key, request: Work::Request) -> Result<Work::Outcome, Problem> {
        let (reply, outcome) = oneshot::channel();
        if self.0.enqueue(key, Waiting { request, since: Instant::now(), reply })? {
            // Detached, so that the first caller's leaving does not strand those behind it.
            self.0.runtime.spawn(self.0.clone().serve_queue(key));
        }
        outcome.await.map_err(|_| Problem::overloaded())
    }
}

impl<Work: GroupWork> Shared<Work> {
    /// Says whether the queue is new, and so needs a task.
    fn enqueue(&self, key: Work::Key, waiting: Waiting<Work>) -> Result<bool, Problem> {
        let mut queues = self.queues.lock();
        let length = queues.by_key.get(&key).map(VecDeque::len);
        if length >= Some(self.bounds.queue_size)
            || queues.waiting >= self.bounds.queue_size.saturating_mul(FULL_QUEUES)
        {
            return Err(Problem::overloaded());
        }
        queues.by_key.entry(key).or_default().push_back(waiting);
        queues.waiting += 1;
        Ok(length.is_none())
    }

    async fn serve_queue(self: Arc<Self>, key: Work::Key) {
        loop {
            // The turn comes first, so that the group holds all that arrived while waiting for it.
            let _turn = self.turns.acquire().await;
            let Some(mut group) = self.next_group(key) else { return };
            group.retain(|waiting| waiting.since.elapsed() < MAX_WAIT && !waiting.reply.is_closed());
            let (requests, replies): (Vec<_>, Vec<_>) = group.into_iter().map(|w| (w.request, w.reply)).unzip();
            if requests.is_empty() {
                continue;
            }
            // A panic must cost one group, and not leave the queue without a task for good.
            let serving = std::panic::AssertUnwindSafe(self.work.serve(key, &requests));
            let outcomes = futures_util::FutureExt::catch_unwind(serving).await.unwrap_or_default();
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                let _ = reply.send(outcome);
            }
        }
    }

    /// Frees the queue when it is empty.
    fn next_group(&self, key: Work::Key) -> Option<Vec<Waiting<Work>>> {
        let mut queues = self.queues.lock();
        let queue = queues.by_key.get_mut(&key)?;
        let group: Vec<_> = queue.drain(..queue.len().min(self.bounds.group_size)).collect();
        queues.waiting -= group.len();
        if group.is_empty() {
            queues.by_key.remove(&key);
            return None;
        }
        Some(group)
    }
}
