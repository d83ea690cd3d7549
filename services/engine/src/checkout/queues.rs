//! Which group an order joins. An order only ever waits behind those that need the same lock.

use std::sync::Arc;

use domain::id::{RedemptionId, TemplateId};
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use service_kit::http::connection::ClientConnection;
use service_kit::{Problem, Settings};
use store::orders::checkout;
use store::orders::checkout::{FoundKeys, KeyQuery, MAX_GROUP_SIZE};
use store::platform::idempotency::Idempotency;
use store::{Database, Error, Outcome};

use super::Checkout;
use super::commit::{Attempt, CommitOrders, Decided};
use super::prepare::{Action, Order};

/// An order that has changed under this many attempts in a row is refused as overloaded.
const MAX_ATTEMPTS: usize = 5;
/// A refused order frees the lapsed holds in its way this many times, and leaves the rest to the sweeper.
const LAPSE_ROUNDS: usize = 3;

/// The two are queued apart, so that a flood of holds keeps no payment from being confirmed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Holding,
    Settling,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum QueueKey {
    /// Orders that lock no template. Their groups wait for no lock at all.
    NoTemplate(Stage),
    Template(TemplateId),
    /// An order, by its id, that another transaction was changing. It waits for that in a transaction of its own.
    Contended(String),
}

/// Each kind of queue has connections of its own, so that those which wait for a lock cannot starve the others.
pub struct Queues {
    keys: Groups<FindKeys>,
    no_template: Groups<CommitOrders>,
    by_template: Groups<CommitOrders>,
    contended: Groups<CommitOrders>,
}

impl Queues {
    pub fn new(db: &Database, settings: &Settings) -> Self {
        let (queue_size, connections) =
            (settings.engine.order_queue_size.get(), settings.database.max_connections.get());
        let bounds = |group_size, groups_at_once| Bounds { group_size, queue_size, groups_at_once };
        let share = |divisor: usize| (connections as usize / divisor).max(1);
        let commits = |bounds| Groups::new(CommitOrders(db.clone()), bounds);
        Self {
            keys: Groups::new(FindKeys(db.clone()), bounds(MAX_GROUP_SIZE, 2)),
            no_template: commits(bounds(MAX_GROUP_SIZE, 2)),
            by_template: commits(bounds(MAX_GROUP_SIZE, share(4))),
            contended: commits(bounds(1, share(8))),
        }
    }

    pub async fn find_keys(&self, stage: Stage, query: KeyQuery) -> Result<FoundKeys, Problem> {
        Ok(self.keys.submit(stage, query, None).await??)
    }

    async fn commit(
        &self,
        order: Order,
        is_contended: bool,
        client: Option<ClientConnection>,
    ) -> Result<Attempt, Problem> {
        let (groups, key) = match order.keys.first_locked_template() {
            _ if is_contended => (&self.contended, QueueKey::Contended(order.keys.order_id.clone())),
            Some(id) => (&self.by_template, QueueKey::Template(id)),
            None => (&self.no_template, QueueKey::NoTemplate(order.action.stage())),
        };
        groups.submit(key, order, client).await
    }
}

struct FindKeys(Database);

impl GroupWork for FindKeys {
    type Key = Stage;
    type Request = KeyQuery;
    type Outcome = store::Result<FoundKeys>;

    async fn serve(&self, _: &Stage, group: &[Queued<KeyQuery>]) -> Vec<Option<Self::Outcome>> {
        match checkout::find_keys(&self.0, &group.iter().map(|query| &**query).collect::<Vec<_>>()).await {
            Ok(found) => found.into_iter().map(Some).collect(),
            Err(error) => group.iter().map(|_| Some(Err(error.clone()))).collect(),
        }
    }
}

/// One request on its way through the queues.
pub struct Request {
    action: Arc<Action>,
    idempotency: Option<Idempotency>,
    client: Option<ClientConnection>,
    was_attempted: bool,
}

impl Request {
    pub fn new(action: Action, idempotency: Option<Idempotency>) -> Self {
        Self { action: Arc::new(action), idempotency, client: None, was_attempted: false }
    }

    /// The request is dropped if this client goes away while it waits.
    pub fn for_as_long_as(self, client: ClientConnection) -> Self {
        Self { client: Some(client), ..self }
    }
}

/// An error, and the lapsed holds that may be its cause.
type Failure = (Error, Vec<RedemptionId>);

impl Checkout {
    /// If the request is refused while lapsed holds are in its way, this frees them and tries again.
    pub(super) async fn carry_out(&self, mut request: Request) -> Result<Outcome<Decided>, Problem> {
        let mut rounds = 0..LAPSE_ROUNDS;
        loop {
            match self.attempt(&mut request).await? {
                Ok(outcome) => return Ok(outcome),
                Err((error, lapsed)) if lapsed.is_empty() || rounds.next().is_none() => return Err(error.into()),
                // One that cannot be freed is the sweeper's to report.
                Err((_, lapsed)) => {
                    drop(futures_util::future::join_all(lapsed.into_iter().map(|id| self.lapse(id))).await)
                }
            }
        }
    }

    pub(super) async fn attempt(&self, request: &mut Request) -> Result<Result<Outcome<Decided>, Failure>, Problem> {
        for is_contended in (0..MAX_ATTEMPTS).map(|attempt| attempt > 0) {
            let order = self.prepare(&request.action, request.idempotency, !request.was_attempted).await?;
            let weight = order.weight;
            request.was_attempted = true;
            match self.queues.commit(order, is_contended, request.client).await? {
                Attempt::Succeeded(outcome) => {
                    if let Some(Decided::Redemption(redemption)) = outcome.value() {
                        self.recent_holds.remember(redemption, weight);
                    }
                    return Ok(Ok(outcome));
                }
                Attempt::Failed { error, lapsed_holds } => return Ok(Err((error, lapsed_holds))),
                Attempt::Contended => {}
            }
        }
        Err(Problem::overloaded())
    }
}
