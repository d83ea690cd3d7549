//! Locks a group of orders, and reads all that deciding them takes. A cached template is used only at the version that SQL
//! has, and with the counters from SQL.

use std::borrow::Cow;
use std::collections::HashMap;

use db::sql;
use db::sql::{Reads, distinct, nonempty};
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::orders::checkout::{CouponUse, KeptReply, Named, RedemptionRecord, Snapshot};
use sea_orm::{ColumnTrait, EntityTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect};
use serde::Deserialize;
use uuid::Uuid;

use super::lock::{self, WhenBusy};
use super::{KeyQuery, OrderKeys, WantedRedemption, code_coupons, current, find_keys};
use crate::identity::former_ids::Accounts;
use crate::offers::tables::{code, coupon, template};
use crate::offers::takings::Wanted;
use crate::offers::{codes, coupons, templates};
use crate::orders::ledger::LedgerClock;
use crate::orders::tables::{amendment, redemption, redemption_coupon, refund, voided_order};
use crate::orders::takings::PendingTakings;
use crate::orders::{names, redemptions};
use crate::platform::idempotency::Records;
use crate::{Error, Reader, Result, Txn};

pub type Cached<'t> = HashMap<TemplateId, &'t Template>;

pub struct Loaded<'t> {
    pub snapshot: Snapshot<'t>,
    pub records: Records,
    /// Of the customers who are to hold, those that are former ids.
    pub accounts: Accounts,
    /// For each order. One that is not locked is not in the snapshot, and must wait in another transaction.
    pub is_locked: Vec<bool>,
}

/// With [`WhenBusy::GiveUp`], this fails with [`Error::Busy`] if another transaction has one of the coupons.
pub async fn load<'t>(
    txn: &Txn,
    mut orders: Vec<OrderKeys>,
    cached: &Cached<'t>,
    when_busy: WhenBusy,
) -> Result<Loaded<'t>> {
    for order in orders.iter_mut().filter(|_| when_busy == WhenBusy::Wait) {
        lock::wait_for_order(txn, order).await?;
        add_current_redemption(txn, order).await?;
    }
    let locked_templates = distinct(orders.iter().flat_map(|order| order.locked_template_ids.clone()));
    let is_locked = lock::lock(txn, &orders, &locked_templates).await?;
    let locked: Vec<&OrderKeys> =
        orders.iter().zip(&is_locked).filter(|(_, it)| **it).map(|(order, _)| order).collect();

    // A statement sees what was committed when it began, so the reading cannot be part of the locking.
    let mut loaded = read(txn, &locked, cached, Some(when_busy)).await.map_err(|error| match when_busy {
        WhenBusy::GiveUp if error.is_lock_refused() => Error::Busy,
        _ => error,
    })?;
    let Snapshot { templates, locked_templates: all_locked, .. } = &mut loaded.snapshot;
    all_locked.extend(
        locked_templates.iter().filter_map(|id| templates.get(id)).flat_map(|template| template.campaign_ids()),
    );
    Ok(Loaded { is_locked, ..loaded })
}

/// Whoever had the order's lock may have replaced its hold.
async fn add_current_redemption(txn: &Txn, order: &mut OrderKeys) -> Result<()> {
    if order.wants_current {
        let query = KeyQuery { redemption: Some(WantedRedemption::CurrentOf(order.name.clone())), named: None };
        for found in find_keys(txn, &[&query]).await? {
            found?.redemption.iter().for_each(|current| order.add_giving_back(current));
        }
    }
    Ok(())
}

/// With no `when_busy`, the coupons are not locked.
pub(super) async fn read<'t>(
    txn: &impl Reader,
    orders: &[&OrderKeys],
    cached: &Cached<'t>,
    when_busy: Option<WhenBusy>,
) -> Result<Loaded<'t>> {
    let lock = when_busy.map(WhenBusy::lock_on_coupons);
    let (holds, others): (Vec<&OrderKeys>, Vec<&OrderKeys>) = orders.iter().partition(|order| order.wants_current);
    let mut reads = Reads::default();
    let records =
        reads.add(Records::select(txn, orders.iter().flat_map(|it| it.idempotency.into_iter().chain(it.refusal_key))));
    let named_orders = Vec::from_iter(holds.iter().map(|order| order.name.clone()));
    let current = reads.add(current::select(txn, &named_orders).await?);
    let voided = reads.add((!holds.is_empty()).then(|| {
        use voided_order::Column::{MadeBy, OrderId};
        voided_order::Entity::find().filter(names::any_of(txn, (OrderId, MadeBy), &named_orders))
    }));
    let accounts =
        reads.add(Accounts::select(txn, holds.iter().filter_map(|it| it.customer_ids.first().map(String::as_str))));
    let by_id = nonempty(others.iter().filter_map(|order| order.redemption_id))
        .map(|ids| redemption::Entity::find().filter(sql::any_id(txn, redemption::Column::Id, ids)));
    let by_id = reads.add(by_id);
    let uses_of = |only_spends: bool| {
        let ids = orders.iter().filter(|it| it.only_spends == only_spends).filter_map(|it| it.redemption_id);
        let of_orders = sql::any_id(txn, redemption_coupon::Column::RedemptionId, nonempty(ids)?);
        Some(redemption_coupon::Entity::find().filter(of_orders))
    };
    let uses = reads.add(uses_of(false));
    let spent = reads.add(uses_of(true).map(|uses| uses.filter(redemption_coupon::Column::HasCoupon.into_expr())));
    let refunding = orders.iter().filter(|order| order.refund_id.is_some());
    let refunds = reads.add(nonempty(refunding.clone().filter_map(|order| order.redemption_id)).map(|ids| {
        let refund_ids = refunding.filter_map(|order| order.refund_id.clone()).collect();
        (refund::Entity::find().filter(sql::any_id(txn, refund::Column::RedemptionId, ids))).filter(sql::any_of(
            txn,
            refund::Column::RefundId,
            refund_ids,
        ))
    }));
    let named = nonempty(orders.iter().flat_map(|order| order.coupon_ids.clone())).map(|ids| {
        let customer_ids = distinct(orders.iter().flat_map(|order| order.customer_ids.clone()));
        let named = (coupon::Entity::find().filter(sql::any_id(txn, coupon::Column::Id, ids))).filter(sql::any_of(
            txn,
            coupon::Column::CustomerId,
            customer_ids,
        ));
        named.order_by_asc(coupon::Column::Id)
    });
    let coupons = reads.add_locking(named, lock);
    let used_codes = nonempty(orders.iter().flat_map(|order| order.used_code_ids.clone()));
    let restored = reads.add_locking(used_codes.map(|ids| coupons::select_restored(txn, ids)), lock);
    let of_codes =
        reads.add_locking(code_coupons::select(txn, orders.iter().flat_map(|it| it.typed.clone()).collect()), lock);
    let mut wanted = Wanted::default();
    orders.iter().for_each(|order| wanted.merge(&order.takings));
    let takings = PendingTakings::read(txn, &mut reads, &wanted);
    let amending = orders.iter().filter(|order| order.amendment_id.is_some());
    let amendments = reads.add(nonempty(amending.clone().filter_map(|order| order.redemption_id)).map(|ids| {
        use amendment::Column::{AmendmentId, RedemptionId, Reply, Request};
        let of_orders = amendment::Entity::find().filter(sql::any_id(txn, RedemptionId, ids));
        let named = of_orders.filter(sql::any_of(
            txn,
            AmendmentId,
            amending.filter_map(|it| it.amendment_id.clone()).collect(),
        ));
        named.select_only().columns([RedemptionId, AmendmentId, Request, Reply])
    }));
    let codes = nonempty(orders.iter().flat_map(|order| order.code_ids.clone()))
        .map(|ids| code::Entity::find().filter(sql::any_id(txn, code::Column::Id, ids)));
    let codes = reads.add(codes);
    let states = reads.add(nonempty(orders.iter().flat_map(|order| order.template_ids.clone())).map(|ids| {
        use template::Column::{BudgetUsed, Id, Issued, Version};
        template::Entity::find()
            .filter(sql::any_id(txn, Id, ids))
            .select_only()
            .columns([Id, Version, Issued, BudgetUsed])
    }));
    let adds_ledger_entries = orders.iter().any(|order| order.adds_ledger_entries);
    let clock = reads.add(adds_ledger_entries.then(|| LedgerClock::select(txn)));

    let results = reads.run(txn).await?;
    let mut snapshot = Snapshot::default();
    let mut by_order = HashMap::<Uuid, Vec<CouponUse>>::new();
    for used in results.rows::<redemption_coupon::Model>(uses)?.into_iter().chain(results.rows(spent)?) {
        by_order.entry(used.redemption_id).or_default().push(coupon_use(used));
    }
    // One that has passed to another customer since its keys were found is not under that customer's lock.
    let has_the_lock =
        |row: &redemption::Model| others.iter().any(|order| order.customer_ids.contains(&row.customer_id));
    for row in results
        .rows::<redemption::Model>(current)?
        .into_iter()
        .chain(results.rows(by_id)?.into_iter().filter(has_the_lock))
    {
        let uses = by_order.get(&row.id).cloned().unwrap_or_default();
        snapshot.redemptions.insert(row.id.into(), redemption_record(&row, uses)?);
    }
    for refund::Model { redemption_id, refund_id, request, reply, .. } in results.rows(refunds)? {
        snapshot.refunds.insert((redemption_id.into(), refund_id), KeptReply { request, reply });
    }
    for row in results
        .rows::<coupon::Model>(coupons)?
        .into_iter()
        .chain(results.rows(restored)?)
        .chain(results.rows(of_codes)?)
    {
        snapshot.coupons.insert(row.id.into(), coupons::from_row(row)?);
    }
    for KeptAmendment { redemption_id, amendment_id, request, reply } in results.rows(amendments)? {
        snapshot.amendments.insert((redemption_id.into(), amendment_id), KeptReply { request, reply });
    }
    snapshot.takings = takings.takings(&wanted, &results)?;
    snapshot.codes = results.rows(codes)?.into_iter().map(codes::from_row).map(|code| (code.id, code)).collect();
    let mut outdated = Vec::new();
    for TemplateState { id, version, issued, budget_used } in results.rows(states)? {
        match cached.get(&id.into()).copied().filter(|template| template.version == version) {
            Some(same) if (same.issued, same.budget_used) == (issued, budget_used) => {
                snapshot.templates.insert(same.id, Cow::Borrowed(same));
            }
            Some(moved) => {
                _ = snapshot.templates.insert(moved.id, Cow::Owned(Template { issued, budget_used, ..moved.clone() }))
            }
            None => outdated.push(id.into()),
        }
    }
    snapshot
        .templates
        .extend(templates::find_many(txn, outdated).await?.into_iter().map(|(id, it)| (id, Cow::Owned(it))));
    if adds_ledger_entries {
        snapshot.ledger_time = Some(LedgerClock::time(results.rows(clock)?.pop())?);
    }
    for voided_order::Model { order_id, made_by, voided_at } in results.rows(voided)? {
        snapshot.voided.insert(names::from_columns(&order_id, &made_by), voided_at);
    }
    let (records, accounts) = (Records::of(results.rows(records)?), Accounts::of(results.rows(accounts)?));
    Ok(Loaded { snapshot, records, accounts, is_locked: Vec::new() })
}

#[derive(Deserialize, FromQueryResult)]
struct TemplateState {
    id: Uuid,
    version: i64,
    issued: i64,
    budget_used: i64,
}

#[derive(Deserialize, FromQueryResult)]
struct KeptAmendment {
    redemption_id: Uuid,
    amendment_id: String,
    request: String,
    reply: String,
}

fn coupon_use(used: redemption_coupon::Model) -> CouponUse {
    CouponUse {
        template_id: used.template_id.into(),
        coupon_id: used.coupon_id.into(),
        has_coupon: used.has_coupon,
        code_id: used.code_id.map(Into::into),
        is_presented: used.is_presented,
        amount: used.amount,
        first_amount: used.first_amount,
        reversed: used.reversed,
        restored: used.restored,
    }
}

fn redemption_record(row: &redemption::Model, uses: Vec<CouponUse>) -> Result<RedemptionRecord> {
    let mut contents = redemptions::contents::of(row)?;
    Ok(RedemptionRecord {
        named: Named {
            template_ids: std::mem::take(&mut contents.named_templates),
            ..serde_json::from_str(&row.named)?
        },
        redemption: redemptions::from_parts(row, contents)?,
        returned: serde_json::from_str(&row.returned)?,
        retaken_at: row.retaken_at,
        uses,
    })
}
