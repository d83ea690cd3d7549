//! One transaction for a group of orders: load, decide each in turn, write.

use domain::Refusal;
use domain::id::RedemptionId;
use domain::input::ExternalId;
use domain::orders::amendment::Amendment;
use domain::orders::checkout as rules;
use domain::orders::checkout::{Answer, Context, Plan, PlanError, RedemptionChange, Snapshot};
use domain::orders::redemption::{Redemption, VoidedOrder};
use domain::orders::refund::Refund;
use serde::Serialize;
use service_kit::groups::{GroupWork, Queued, commit_or_split};
use store::orders::checkout;
use store::orders::checkout::{Cached, Loaded, OrderKeys, Planned, WhenBusy};
use store::{Completion, Database, Error, Outcome, Txn};

use super::order::Order;
use super::queues::QueueKey;
use super::recent_holds::RecentHold;
use super::request::{Action, Settlement};

/// A refused order frees at most this many lapsed holds before it tries again.
const LAPSED_HOLDS_PER_ATTEMPT: u64 = 20;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Decided {
    Redemption(Box<Redemption>),
    Refund(Box<Refund>),
    Amendment(Box<Amendment>),
    Voided(VoidedOrder),
}

impl Decided {
    pub fn redemption(self) -> Option<Redemption> {
        if let Self::Redemption(redemption) = self { Some(*redemption) } else { None }
    }

    pub fn refund(self) -> Option<Refund> {
        if let Self::Refund(refund) = self { Some(*refund) } else { None }
    }

    pub fn amendment(self) -> Option<Amendment> {
        if let Self::Amendment(amendment) = self { Some(*amendment) } else { None }
    }

    pub fn voided(self) -> Option<VoidedOrder> {
        if let Self::Voided(order) = self { Some(order) } else { None }
    }
}

pub enum Attempt {
    Succeeded(Outcome<Decided>, Option<Box<RecentHold>>),
    Failed {
        error: Error,
        /// Those that may have the coupons, the stock or the budget that it was refused for.
        lapsed_holds: Vec<RedemptionId>,
    },
    RefusedBefore(Error),
    /// Another transaction has the order, or has just changed it. Nothing was done.
    Contended,
    /// The hold's customer was a guest, and is now this account. Nothing was done.
    Merged(ExternalId),
}

impl From<Error> for Attempt {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Busy) { Self::Contended } else { Self::Failed { error, lapsed_holds: Vec::new() } }
    }
}

impl From<PlanError> for Attempt {
    fn from(error: PlanError) -> Self {
        match error {
            PlanError::Rule(error) => Error::from(error).into(),
            PlanError::Unusable(unusable) => Error::Unusable(unusable).into(),
            PlanError::LapsedAndUnusable(unusable) => Error::LapsedAndUnusable(unusable).into(),
            PlanError::PriceChanged(price) => Error::PriceChanged(price).into(),
            PlanError::Incomplete => Self::Contended,
        }
    }
}

pub struct CommitOrders(pub Database);

impl GroupWork for CommitOrders {
    type Key = QueueKey;
    type Request = Order;
    type Outcome = Attempt;

    fn weight(order: &Order) -> usize {
        order.share.weight
    }

    fn shop(order: &Order) -> Option<&str> {
        order.share.shop_id.as_deref()
    }

    async fn serve(&self, key: &QueueKey, group: &[Queued<Order>]) -> Vec<Option<Attempt>> {
        metrics::counter!("order_groups_total").increment(1);
        metrics::counter!("orders_grouped_total").increment(group.len() as u64);
        let when_busy = if matches!(key, QueueKey::Contended(_)) { WhenBusy::Wait } else { WhenBusy::GiveUp };
        let results = commit_or_split(group, |part| self.0.write(move |txn| commit(txn, part, when_busy))).await;
        results.into_iter().map(|result| result.unwrap_or_else(|error| Some(error.into()))).collect()
    }
}

async fn commit(txn: Txn, group: &[Queued<Order>], when_busy: WhenBusy) -> store::Result<Vec<Option<Attempt>>> {
    let keys = group.iter().map(|order| order.keys.clone()).collect();
    let mut cached = Cached::new();
    for order in group {
        let templates = order.automatic.entries().map(|entry| &entry.template).chain(order.templates.iter());
        cached.extend(templates.map(|template| (template.id, template)));
    }
    let Loaded { mut snapshot, records, accounts, is_locked } = checkout::load(&txn, keys, &cached, when_busy).await?;
    snapshot.codes_elsewhere = group.iter().flat_map(|order| order.codes.elsewhere.clone()).collect();
    // The clock is read after the wait for the locks, so that waiting cannot carry an order past an end.
    let new_id = || txn.new_id();
    let context = Context { now: txn.now(), new_id: &new_id };

    let refused_before = |order: &Order| records.refusal(&order.keys.refusal_key?);
    let account_of = |order: &Order| match &*order.action {
        Action::Hold(hold) => accounts.get(hold.holder())?.to_owned().try_into().ok(),
        _ => None,
    };

    let (mut attempts, mut plans) = (Vec::with_capacity(group.len()), Vec::with_capacity(group.len()));
    for (order, is_locked) in group.iter().zip(is_locked) {
        let idempotency = order.keys.idempotency;
        snapshot.skus.clone_from(&order.skus);
        snapshot.barred_codes.clone_from(&order.codes.barred);
        attempts.push(match idempotency.and_then(|request| records.replay(&request)) {
            _ if !order.is_wanted() => None,
            _ if !is_locked => Some(Attempt::Contended),
            Some(first) => Some(first.map_or_else(Attempt::from, |first| Attempt::Succeeded(first, None))),
            None if let Some(refusal) = refused_before(order) => Some(Attempt::RefusedBefore(refusal)),
            None if let Some(account) = account_of(order) => Some(Attempt::Merged(account)),
            None => Some(match decide(order, &mut snapshot, context) {
                Ok((outcome, plan)) => {
                    let outcome = outcome?;
                    let hold = plan.redemptions.last().and_then(|(_, record)| RecentHold::of(record, &order.share));
                    plans.push(Planned::new(plan, &outcome, idempotency, order.trace_parent.clone(), context.now));
                    Attempt::Succeeded(outcome, hold.map(Box::new))
                }
                Err(error) if has_lost_a_code(order, &error) => Attempt::Contended,
                Err(error) => error.into(),
            }),
        });
    }
    find_lapsed_holds(&txn, group, &mut attempts).await?;
    for (order, attempt) in group.iter().zip(&attempts) {
        if let (Some(key), Some(Attempt::Failed { error, lapsed_holds })) = (order.keys.refusal_key, attempt)
            && (lapsed_holds.is_empty() || order.is_last_round)
        {
            plans.extend(Planned::refusal(key, error, context.now));
        }
    }
    checkout::apply(&txn, &snapshot, plans, context.now).await?;
    Ok(attempts)
}

/// Another template may just have taken it over, or its coupon may have changed hands. Another attempt then finds that.
fn has_lost_a_code(order: &Order, error: &PlanError) -> bool {
    let was_found = |code: &String| order.codes.here.iter().any(|typed| typed.as_str() == code);
    matches!(error, PlanError::Unusable(all) if all.iter().any(|it| it.reason == Refusal::CodeNotFound && it.code.as_ref().is_some_and(was_found)))
}

type Decision = (store::Result<Outcome<Decided>>, Plan);

fn decide(order: &Order, snapshot: &mut Snapshot, context: Context) -> Result<Decision, PlanError> {
    let (redemption, plan) = match &*order.action {
        Action::Hold(hold) => rules::plan_hold(hold, &Vec::from_iter(order.automatic.entries()), snapshot, context)?,
        Action::Settle(id, Settlement::Confirm) => rules::plan_confirm(*id, order.may_be_late, snapshot, context)?,
        Action::Settle(id, Settlement::Release) => rules::plan_release(*id, snapshot, context)?,
        Action::Settle(id, Settlement::Lapse) => rules::plan_lapse(*id, snapshot, context)?,
        Action::Void(name) => {
            let (voided, plan) = rules::plan_void(name, snapshot, context)?;
            return Ok((Outcome::done(Decided::Voided(voided)), plan));
        }
        Action::Settle(id, Settlement::Refund(refund)) => {
            let (answer, plan) = rules::plan_refund(*id, refund, snapshot, context)?;
            return Ok((outcome_of(answer, |refund| Outcome::created(Decided::Refund(refund))), plan));
        }
        Action::Settle(id, Settlement::Amend(amend)) => {
            let (answer, plan) = rules::plan_amendment(*id, amend, snapshot, context)?;
            let complete = if amend.dry_run { Outcome::done } else { Outcome::created };
            return Ok((outcome_of(answer, |amendment| complete(Decided::Amendment(amendment))), plan));
        }
    };
    let is_new_hold = plan.redemptions.iter().any(|(change, _)| matches!(change, RedemptionChange::Created));
    let redemption = Decided::Redemption(Box::new(redemption));
    Ok((if is_new_hold { Outcome::created(redemption) } else { Outcome::done(redemption) }, plan))
}

fn outcome_of<T>(
    answer: Answer<T>,
    new: impl FnOnce(Box<T>) -> store::Result<Outcome<Decided>>,
) -> store::Result<Outcome<Decided>> {
    match answer {
        Answer::New(made) => new(Box::new(made)),
        Answer::Repeat(json) => Ok(Outcome::from_json(Completion::Created, json)),
    }
}

/// A transaction changes only the orders that it has locked, so a refused one is told which holds to free first.
async fn find_lapsed_holds(txn: &Txn, group: &[Queued<Order>], attempts: &mut [Option<Attempt>]) -> store::Result<()> {
    let mut refused: Vec<&OrderKeys> = Vec::new();
    let mut lists = Vec::new();
    for (order, attempt) in group.iter().zip(attempts) {
        if let Some(Attempt::Failed {
            error: Error::Unusable(_) | Error::LapsedAndUnusable(_) | Error::PriceChanged(_),
            lapsed_holds,
        }) = attempt
        {
            refused.push(&order.keys);
            lists.push(lapsed_holds);
        }
    }
    let in_the_way = checkout::lapsed_holds_in_the_way(txn, &refused, LAPSED_HOLDS_PER_ATTEMPT).await?;
    lists.into_iter().for_each(|list| list.clone_from(&in_the_way));
    Ok(())
}
