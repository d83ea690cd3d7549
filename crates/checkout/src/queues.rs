//! Which group an order joins. An order waits only behind those that are likely to need the same locks.

use std::sync::Arc;

use domain::id::{RedemptionId, TemplateId};
use domain::orders::checkout::Hold;
use domain::orders::redemption::OrderName;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use service_kit::http::connection::ClientConnection;
use service_kit::{Problem, Settings};
use store::orders::checkout;
use store::orders::checkout::{FoundKeys, KeyQuery, MAX_GROUP_SIZE};
use store::{Database, Error, Outcome};

use super::Checkout;
use super::commit::{Attempt, CommitOrders, Decided};
use super::order::Order;
use super::request::{Action, Request, Stage};

/// An order that has changed under this many attempts in a row is refused as overloaded.
const MAX_ATTEMPTS: usize = 5;
/// A refused order frees the lapsed holds in its way this many times, and leaves the rest to the sweeper.
const LAPSE_ROUNDS: usize = 3;
/// An order that weighs more would keep the others of its group waiting.
const HEAVIEST_IN_A_GROUP: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum QueueKey {
    /// Orders that lock no template. Their groups wait for no lock at all.
    NoTemplate(Stage),
    /// Orders that lock just one campaign, of a code or a coupon. A file may have it for long, which holds up no other order.
    Campaign(TemplateId),
    /// Orders that lock an automatic template, or several campaigns. Those of one issuer overlap, so they lock them together.
    Issuer(Option<String>),
    /// One shop's orders that each take a transaction of their own.
    Large(Option<String>),
    /// An order that another transaction was changing. It waits for that in a transaction of its own.
    Contended(OrderName),
}

/// Each kind of queue has connections of its own, so that those which wait for a lock cannot starve the others.
pub struct Queues {
    keys: Groups<FindKeys>,
    no_template: Groups<CommitOrders>,
    locking: Groups<CommitOrders>,
    large: Groups<CommitOrders>,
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
            locking: commits(bounds(MAX_GROUP_SIZE, share(4))),
            large: commits(Bounds::one_by_one_on_half_the_cores(queue_size)),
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
        let locked = order.keys.locked_template_ids();
        let in_books = order.automatic.entries().map(|entry| &entry.template).filter(|it| locked.contains(&it.id));
        let in_books = Vec::from_iter(in_books);
        let templates = || locked.iter().filter_map(|id| order.templates.find(*id)).chain(in_books.iter().copied());
        let terms = || templates().map(|template| &template.terms);
        let campaign_of = |id: &TemplateId| order.templates.find(*id).map_or(*id, |template| template.campaign_id);
        let (groups, key) = match locked {
            _ if is_contended => (&self.contended, QueueKey::Contended(order.keys.name.clone())),
            _ if order.share.weight > HEAVIEST_IN_A_GROUP => {
                (&self.large, QueueKey::Large(order.share.shop_id.clone()))
            }
            [] => (&self.no_template, QueueKey::NoTemplate(order.action.stage())),
            [first, ..] if templates().all(|it| it.campaign_id == campaign_of(first) && !it.terms.automatic) => {
                (&self.locking, QueueKey::Campaign(campaign_of(first)))
            }
            // The platform comes first, since every shop's orders may need its templates.
            _ => (&self.locking, QueueKey::Issuer(terms().map(|terms| &terms.shop_id).min().cloned().flatten())),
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

/// An error, and the lapsed holds that may be its cause.
type Failure = (Error, Vec<RedemptionId>);

impl Checkout {
    /// If the request is refused while lapsed holds are in its way, this frees them and tries again.
    pub async fn carry_out(&self, mut request: Request) -> Result<Outcome<Decided>, Problem> {
        let mut rounds = 0..LAPSE_ROUNDS;
        loop {
            request.is_last_round = rounds.next().is_none();
            match self.attempt(&mut request).await? {
                Ok(outcome) => return Ok(outcome),
                Err((error, lapsed)) if lapsed.is_empty() || request.is_last_round => return Err(error.into()),
                // One that cannot be freed is the sweeper's to report.
                Err((_, lapsed)) => {
                    drop(futures_util::future::join_all(lapsed.into_iter().map(|id| self.lapse(id))).await)
                }
            }
        }
    }

    pub(super) async fn attempt(&self, request: &mut Request) -> Result<Result<Outcome<Decided>, Failure>, Problem> {
        for is_contended in (0..MAX_ATTEMPTS).map(|attempt| attempt > 0) {
            let order = self.prepare(request).await?;
            request.was_attempted = true;
            match self.queues.commit(order, is_contended, request.client).await? {
                Attempt::Succeeded(outcome, hold) => {
                    hold.into_iter().for_each(|hold| self.recent_holds.remember(*hold));
                    return Ok(Ok(outcome));
                }
                Attempt::Failed { error, lapsed_holds } => return Ok(Err((error, lapsed_holds))),
                Attempt::RefusedBefore(error) => return Ok(Err((error, Vec::new()))),
                Attempt::Contended => {}
                Attempt::Merged(customer_id) => {
                    if let Action::Hold(hold) = &*request.action {
                        request.action =
                            Arc::new(Action::Hold(Hold { customer_id: Some(customer_id), ..hold.clone() }));
                    }
                }
            }
        }
        Err(Problem::overloaded())
    }
}
