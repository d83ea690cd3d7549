//! Serves requests in groups: whatever arrives while one group is served makes up the next. There is no timer, so a
//! request that comes alone waits for nothing. Shops take turns at the places of a group, so a quiet one is in the next.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::num::NonZero;
use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::quality::FixedState;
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

    /// Whose turn it takes. Those with no shop share one.
    fn shop(_: &Self::Request) -> Option<&str> {
        None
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
    /// For each shop in a queue.
    pub queue_size: usize,
    pub groups_at_once: usize,
}

impl Bounds {
    /// For requests that each keep a core busy for long. Half the cores are left to everybody else.
    pub fn one_by_one_on_half_the_cores(queue_size: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { group_size: 1, queue_size, groups_at_once: cores.div_ceil(2) }
    }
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
    /// The shop whose turn is next comes first.
    by_key: HashMap<Work::Key, VecDeque<ShopsRequests<Work>>>,
    weight: usize,
}

struct ShopsRequests<Work: GroupWork> {
    shop_hash: u64,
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
        let (weight, shop_hash) = (Work::weight(&waiting.0), FixedState::default().hash_one(Work::shop(&waiting.0)));
        let queues = &mut *self.queues.lock();
        if queues.weight >= self.bounds.queue_size.saturating_mul(FULL_QUEUES) {
            return Err(Problem::overloaded());
        }
        let is_new = !queues.by_key.contains_key(&key);
        let shops = queues.by_key.entry(key).or_default();
        match shops.iter_mut().find(|own| own.shop_hash == shop_hash) {
            Some(own) if own.weight >= self.bounds.queue_size => return Err(Problem::overloaded()),
            Some(own) => {
                own.weight += weight;
                own.waiting.push_back(waiting);
            }
            None => shops.push_back(ShopsRequests { shop_hash, waiting: VecDeque::from([waiting]), weight }),
        }
        queues.weight += weight;
        Ok(is_new)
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
        let shops = queues.by_key.get_mut(key)?;
        let (mut group, mut weight) = (Vec::new(), 0);
        while weight < self.bounds.group_size
            && let Some(mut own) = shops.pop_front()
            && let Some(waiting) = own.waiting.pop_front()
        {
            let its_weight = Work::weight(&waiting.0);
            (weight, own.weight) = (weight + its_weight, own.weight - its_weight);
            group.push(waiting);
            if !own.waiting.is_empty() {
                shops.push_back(own);
            }
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    struct Record(Mutex<Vec<String>>);

    impl GroupWork for Record {
        type Key = ();
        type Request = &'static str;
        type Outcome = ();

        fn shop<'r>(shop: &'r &'static str) -> Option<&'r str> {
            Some(shop)
        }

        async fn serve(&self, (): &(), group: &[Queued<&'static str>]) -> Vec<Option<()>> {
            self.0.lock().push(group.iter().map(|shop| **shop).collect());
            vec![Some(()); group.len()]
        }
    }

    #[tokio::test]
    async fn a_shop_that_has_filled_its_queue_neither_delays_another_nor_keeps_it_out() {
        let groups = Groups::new(Record(Mutex::default()), Bounds { group_size: 3, queue_size: 6, groups_at_once: 1 });
        let shops = ["a", "a", "a", "a", "a", "a", "a", "b", "c", "b"];

        let outcomes = futures_util::future::join_all(shops.map(|shop| groups.submit((), shop, None))).await;

        assert_eq!(outcomes.iter().position(Result::is_err), Some(6));
        assert_eq!(*groups.0.work.0.lock(), ["abc", "aba", "aaa"]);
    }
}
