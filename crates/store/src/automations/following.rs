//! Following orders through the event log. An event only says which order to look at.

use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use db::{Reader, sql};
use domain::automations::automation::Automation;
use domain::automations::standing::PaidOrder;
use domain::automations::trigger::TriggerType;
use domain::events::event::CloudEvent;
use domain::events::event_log::{EventCursor, EventPattern};
use domain::offers::code::Referral;
use domain::orders::redemption::{Redemption, VISITOR, is_erased};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::Deserialize;
use uuid::Uuid;

use super::standings::Standings;
use super::tables::automation::{self, Column};
use super::{referrals, rows};
use crate::events::event_log::marks::Mark;
use crate::events::event_log::{self, Audience};
use crate::identity::former_ids::{self, Accounts};
use crate::orders::redemptions::codes::codes_used;
use crate::orders::redemptions::past::ORDERS_PER_READ;
use crate::orders::redemptions::{self};
use crate::orders::tables::redemption;
use crate::platform::jobs::Kind;
use crate::platform::outbox::relay;
use crate::{Result, ShopScope, Txn};

/// It has no subject.
pub const JOB: Kind = Kind("follow_orders");

const EVENTS: &[&str] = &["redemption.confirmed", "refund.created", "amendment.created", "customer.merged"];

/// That is 800 a second.
const ORDERS_IN_A_RUSH: i64 = 400;
const RUSH_MEASURED_OVER: TimeDelta = TimeDelta::milliseconds(500);
const LONGEST_WAIT: TimeDelta = TimeDelta::minutes(1);

fn audience() -> Audience<'static> {
    static TYPES: LazyLock<Vec<EventPattern>> =
        LazyLock::new(|| EVENTS.iter().filter_map(|name| (*name).to_owned().try_into().ok()).collect());
    Audience { scope: ShopScope::Everything, types: Some(&TYPES) }
}

pub struct Followed {
    pub next: EventCursor,
    pub has_more: bool,
    /// Empty unless there is an automation, or they were asked for.
    pub order_ids: Vec<Uuid>,
}

/// Follows some events. The mark counts whole entries, and `cursor` may be within the next.
pub async fn advance(txn: &Txn, cursor: Option<EventCursor>, wants_orders: bool) -> Result<Followed> {
    let (mark, end) = (EventCursor::after_entry(Mark::Automations.read(txn).await?), event_log::end(txn).await?);
    let mut followed = Followed { next: EventCursor::after_entry(end), has_more: false, order_ids: Vec::new() };
    let has_automations = sql::reaches(txn, automation::Entity::find(), 1).await?;
    let mut former_shops = Vec::new();
    if has_automations || wants_orders {
        let from = cursor.filter(|cursor| cursor.entry == mark.entry).unwrap_or(mark);
        let (read, mut ids) = (event_log::read(txn, audience(), from, ORDERS_PER_READ).await?, Vec::new());
        for (_, event) in &read.events {
            ids.extend(orders_of(txn, event, &mut former_shops).await?);
        }
        followed = Followed { next: read.next, has_more: read.has_more, order_ids: sql::distinct(ids) };
    }
    for ids in followed.order_ids.chunks(ORDERS_PER_READ).filter(|_| has_automations) {
        let orders = read_orders(txn, ids).await?;
        let shops = orders.iter().flat_map(|(order, _)| order.cart.lines.iter()).filter_map(|line| line.shop());
        let shops = sql::distinct(shops.chain(former_shops.iter().map(String::as_str))).into_iter().map(String::from);
        let of_issuers = Column::ShopId.is_null().or(sql::any_of(txn, Column::ShopId, Vec::from_iter(shops)));
        // One that has ended still takes back what a returned order had earned.
        let all = if orders.iter().any(|(_, has_changed)| *has_changed) {
            automation::Entity::find()
        } else {
            rows::not_ended()
        };
        follow(txn, &rows::lock(txn, all.filter(of_issuers)).await?, orders).await?;
    }
    Mark::Automations.advance(txn, followed.next.entry - 1).await.map(|()| followed)
}

/// Whether orders should have the database to themselves for now.
pub async fn should_stand_back(sql: &impl Reader) -> Result<bool> {
    let lately = event_log::count_since(sql, EVENTS[0], sql.now() - RUSH_MEASURED_OVER).await?;
    // An event that a wrong clock has dated far ahead would otherwise never have waited long enough.
    let is_recent = |time: DateTime<Utc>| (sql.now() - time).abs() < LONGEST_WAIT;
    Ok(lately >= ORDERS_IN_A_RUSH && first_unfollowed(sql).await?.is_some_and(is_recent))
}

async fn first_unfollowed(sql: &impl Reader) -> Result<Option<DateTime<Utc>>> {
    let from = EventCursor::after_entry(Mark::Automations.read(sql).await?);
    Ok(event_log::read(sql, audience(), from, 1).await?.events.pop().map(|(_, event)| event.time))
}

/// All that happened to orders before this time has been followed.
pub(super) async fn followed_until(txn: &Txn) -> Result<DateTime<Utc>> {
    // In the order in which events pass through them, so that none is missed on its way.
    let (now, in_outbox) = (txn.now(), relay::oldest(txn).await?);
    let in_log = first_unfollowed(txn).await?;
    Ok([in_outbox, in_log].into_iter().flatten().fold(now, Ord::min))
}

/// An amendment may have taken all of a shop's lines out of its order, so their shops are added to `former_shops`.
async fn orders_of(txn: &Txn, event: &CloudEvent, former_shops: &mut Vec<String>) -> Result<Vec<Uuid>> {
    #[derive(Deserialize)]
    struct Data {
        redemption_id: Option<Uuid>,
        into: Option<String>,
        #[serde(default)]
        lines: Vec<Line>,
    }
    #[derive(Deserialize)]
    struct Line {
        shop_id: Option<String>,
    }
    if event.r#type.ends_with(EVENTS[0]) {
        return Ok(Vec::from_iter(event.subject.parse()));
    }
    let Data { redemption_id, into, lines } = serde_json::from_str(event.data.get())?;
    former_shops.extend(lines.into_iter().filter_map(|line| line.shop_id));
    let Some(account) = into else { return Ok(Vec::from_iter(redemption_id)) };
    let theirs = redemption::Column::CustomerId.eq(former_ids::account_of(txn, &account).await?);
    let latest =
        redemption::Entity::find().filter(theirs).order_by_desc(redemption::Column::Id).limit(ORDERS_PER_READ as u64);
    Ok(latest.select_only().column(redemption::Column::Id).into_tuple().all(txn).await?)
}

/// The automations are locked.
pub(super) async fn follow(txn: &Txn, automations: &[Automation], mut orders: Vec<(PaidOrder, bool)>) -> Result<()> {
    if automations.is_empty() {
        return Ok(());
    }
    if automations.iter().any(|it| it.trigger.r#type == TriggerType::Referral) {
        add_referrals(txn, automations, &mut orders).await?;
    }
    let mut steps = Vec::new();
    for (order, has_changed) in &orders {
        let kept = order.returned.kept(&order.cart, &order.price);
        for automation in automations {
            let Some(customer_id) = automation.customer_for(order).filter(|id| !is_erased(id)) else { continue };
            let worth = automation.worth_of(order, &kept);
            // Most orders mean nothing to most automations.
            if worth > 0
                || *has_changed
                || !matches!(automation.trigger.r#type, TriggerType::Order | TriggerType::Stamps)
            {
                steps.push((automation, customer_id, order, worth));
            }
        }
    }
    let concerned =
        Vec::from_iter(automations.iter().filter(|it| steps.iter().any(|(automation, ..)| automation.id == it.id)));
    let (accounts, ids) =
        (sql::distinct(steps.iter().map(|step| step.1)), sql::distinct(steps.iter().map(|step| step.2.id)));
    let mut standings = Standings::read(txn, &concerned, &accounts, Some(&ids)).await?;
    for (automation, customer_id, order, worth) in steps {
        standings.of(automation.id, customer_id).follow(automation, customer_id, order, worth, &|| txn.new_id());
    }
    standings.save(txn, automations).await
}

/// Those that are confirmed and have a customer, oldest first, each with whether it has been refunded or amended.
pub(crate) async fn read_orders(sql: &impl Reader, ids: &[Uuid]) -> Result<Vec<(PaidOrder, bool)>> {
    let confirmed = redemption::Entity::find().filter(sql::any_id(sql, redemption::Column::Id, ids.to_vec()));
    let mut orders = Vec::new();
    for row in confirmed.all(sql).await?.into_iter().filter(|row| row.customer_id != VISITOR) {
        let Redemption { id, customer_id, cart, price, confirmed_at: Some(confirmed_at), .. } =
            redemptions::as_stored(&row)?
        else {
            continue;
        };
        let returned = serde_json::from_str(&row.returned)?;
        let has_changed = row.amendments > 0 || returned != Default::default();
        orders.push((
            PaidOrder { id, customer_id, confirmed_at, cart, price, returned, referrals: Vec::new() },
            has_changed,
        ));
    }
    orders.sort_by_key(|(order, _)| order.confirmed_at);
    Ok(orders)
}

async fn add_referrals(sql: &impl Reader, automations: &[Automation], orders: &mut [(PaidOrder, bool)]) -> Result<()> {
    let with_coupons = orders.iter().filter(|(order, has_changed)| *has_changed || !order.price.applied.is_empty());
    let ids = &Vec::from_iter(with_coupons.map(|(order, _)| order.id.0));
    let used = Vec::from_iter(
        codes_used(sql, ids).await?.into_iter().filter_map(|((id, _), code)| Some((id, code.referral?))),
    );
    let accounts =
        Accounts::read(sql, Vec::from_iter(used.iter().map(|(_, referral)| referral.advocate_id.as_str()))).await?;
    for (id, Referral { automation_id, advocate_id }) in &used {
        let order = orders.iter_mut().map(|(order, _)| order).find(|order| order.id.0 == *id);
        let Some((order, automation)) = order.zip(automations.iter().find(|it| it.id == *automation_id)) else {
            continue;
        };
        let first = referrals::first_order_at(
            sql,
            automation.shop_id.as_deref(),
            redemption::Column::CustomerId.eq(&order.customer_id),
        )
        .await?;
        let referral =
            Referral { automation_id: *automation_id, advocate_id: accounts.resolve(advocate_id).to_owned() };
        order.referrals.push((referral, first == Some(*id)));
    }
    Ok(())
}
