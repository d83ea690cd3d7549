//! Writes the plans of a group of orders, with their events and their idempotency records.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDate, Utc};
use db::sql::Writes;
use domain::id::{CodeId, CouponId, TemplateId};
use domain::offers::code::CodeUsage;
use domain::offers::coupon::CouponRecord;
use domain::offers::template::Template;
use domain::orders::cart::CartLine;
use domain::orders::checkout::{Change, CouponUse, RedemptionChange, RedemptionRecord, Snapshot};
use sea_orm::ActiveValue::{Set, Unchanged};

use super::{Planned, announce, current, ledger_entries};
use crate::offers::tables::{coupon, template, template_day};
use crate::offers::{codes, coupons};
use crate::orders::tables::{redemption, redemption_coupon, redemption_shop, refund};
use crate::platform::cache_marks;
use crate::platform::cache_marks::MarkKind;
use crate::{Error, Reader, Result, Txn};

/// `snapshot` is the one that the plans were made on, and `now` the time at which they were.
pub async fn apply(txn: &Txn, snapshot: &Snapshot<'_>, group: Vec<Planned>, now: DateTime<Utc>) -> Result<()> {
    let redemptions = group.iter().flat_map(|planned| &planned.plan.redemptions);
    let mut writes = Writes::default();
    write_redemptions(&mut writes, redemptions.clone())?;
    if redemptions.clone().any(|(change, _)| matches!(change, RedemptionChange::Created)) {
        txn.wake(super::lapsed::HELD);
    }
    if txn.is_sharded() {
        current::write(&mut writes, redemptions.clone());
    }
    let net = NetChanges::of(group.iter().flat_map(|planned| &planned.plan.changes));
    let reached = net.limits_reached(snapshot);
    net.write(&mut writes, txn, snapshot)?;
    if let Some(time) = snapshot.ledger_time {
        writes.insert(ledger_entries::entries(redemptions, time)?);
    }
    writes.insert(announce::outbox_rows(txn, &group, snapshot, &reached, now)?);
    writes.insert(group.into_iter().filter_map(|planned| planned.record).collect());
    Ok(writes.run(txn).await?)
}

fn write_redemptions<'a>(
    writes: &mut Writes,
    changes: impl Iterator<Item = &'a (RedemptionChange, RedemptionRecord)>,
) -> Result<()> {
    let (mut created, mut shops, mut new_uses, mut changed_uses) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut moved, mut confirmed_late, mut refunded, mut refunds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (change, record) in changes {
        let order = &record.redemption;
        let key = redemption::ActiveModel { id: Unchanged(order.id.0), ..Default::default() };
        let with_status = || redemption::ActiveModel {
            status: Set(order.status.as_ref().to_owned()),
            confirmed_at: Set(order.confirmed_at),
            version: Set(order.version),
            ..key.clone()
        };
        let uses = record.uses.iter().map(|used| row_of_use(record, used));
        match change {
            RedemptionChange::Created => {
                created.push(row_of(record)?);
                new_uses.extend(uses);
                let in_cart: BTreeSet<&str> = order.cart.lines.iter().filter_map(CartLine::shop).collect();
                let row = |shop: &str| redemption_shop::Model { shop_id: shop.to_owned(), redemption_id: order.id.0 };
                shops.extend(in_cart.into_iter().map(row));
            }
            RedemptionChange::StatusChanged => moved.push(with_status()),
            RedemptionChange::ConfirmedLate => {
                confirmed_late.push(redemption::ActiveModel {
                    price: Set(serde_json::to_string(&order.price)?),
                    ..with_status()
                });
                changed_uses.extend(uses);
            }
            RedemptionChange::Refunded(refund) => {
                let (refund, kept) = &**refund;
                refunded
                    .push(redemption::ActiveModel { returned: Set(serde_json::to_string(&record.returned)?), ..key });
                changed_uses.extend(uses);
                refunds.push(refund::Model {
                    redemption_id: order.id.0,
                    refund_id: refund.refund_id.clone(),
                    request: kept.request.clone(),
                    reply: kept.reply.clone(),
                    created_at: refund.created_at,
                });
            }
        }
    }
    // An order may have one current redemption, so the one that is replaced must stop being that first.
    [moved, confirmed_late, refunded].into_iter().for_each(|rows| writes.update(rows));
    writes.insert(created);
    writes.insert(shops);
    writes.insert(new_uses);
    writes.update(changed_uses);
    writes.insert(refunds);
    Ok(())
}

fn row_of(RedemptionRecord { redemption: order, named, returned, .. }: &RedemptionRecord) -> Result<redemption::Model> {
    Ok(redemption::Model {
        id: order.id.0,
        order_id: order.order_id.clone(),
        customer_id: order.customer_id.clone(),
        status: order.status.as_ref().to_owned(),
        named: serde_json::to_string(named)?,
        cart: serde_json::to_string(&order.cart)?,
        price: serde_json::to_string(&order.price)?,
        returned: serde_json::to_string(returned)?,
        metadata: serde_json::to_string(&order.metadata)?,
        expires_at: order.expires_at,
        confirmed_at: order.confirmed_at,
        version: order.version,
        created_at: order.created_at,
    })
}

fn row_of_use(record: &RedemptionRecord, used: &CouponUse) -> redemption_coupon::ActiveModel {
    redemption_coupon::ActiveModel {
        redemption_id: Unchanged(record.redemption.id.0),
        template_id: Unchanged(used.template_id.0),
        coupon_id: Set(used.coupon_id.0),
        code_id: Set(used.code_id.map(Into::into)),
        amount: Set(used.amount),
        reversed: Set(used.reversed),
        restored: Set(used.restored),
    }
}

/// What a series of changes comes to, since one statement can change a row only once.
#[derive(Default)]
struct NetChanges<'a> {
    /// Each before the first change, and after the last.
    coupons: BTreeMap<CouponId, (&'a Option<CouponRecord>, &'a Option<CouponRecord>)>,
    code_usages: BTreeMap<CodeId, &'a CodeUsage>,
    counters: BTreeMap<TemplateId, Counters>,
    issued_by_day: BTreeMap<(TemplateId, NaiveDate), i64>,
}

#[derive(Default, PartialEq)]
struct Counters {
    issued: i64,
    budget_used: i64,
}

impl<'a> NetChanges<'a> {
    fn of(changes: impl Iterator<Item = &'a Change>) -> Self {
        let mut net = Self::default();
        for change in changes {
            match change {
                Change::Coupon { before, after } => {
                    let Some(coupon) = before.as_ref().or(after.as_ref()) else { continue };
                    net.coupons.entry(coupon.id).or_insert((before, after)).1 = after;
                    net.counters.entry(coupon.template_id).or_default().issued += change.stock_taken();
                    let day = (coupon.template_id, coupon.created_at.date_naive());
                    *net.issued_by_day.entry(day).or_default() += change.stock_taken();
                }
                Change::CodeUsage { code_id, after, .. } => drop(net.code_usages.insert(*code_id, after)),
                Change::Budget { template_id, amount } => {
                    net.counters.entry(*template_id).or_default().budget_used += amount
                }
            }
        }
        net.counters.retain(|_, counters| *counters != Counters::default());
        net.issued_by_day.retain(|_, issued| *issued != 0);
        net
    }

    fn limits_reached<'s>(&self, snapshot: &'s Snapshot) -> Vec<(&'static str, &'s Template)> {
        let changed =
            self.counters.iter().filter_map(|(id, counters)| Some((&**snapshot.templates.get(id)?, counters)));
        changed
            .flat_map(|(template, by)| {
                template.limits_just_reached(by.issued, by.budget_used).map(move |name| (name, template))
            })
            .collect()
    }

    fn write(self, writes: &mut Writes, txn: &Txn, snapshot: &Snapshot) -> Result<()> {
        let (mut added, mut changed, mut removed) = (Vec::new(), Vec::new(), Vec::new());
        for states in self.coupons.into_values() {
            match states {
                (Some(before), Some(after)) if before.customer_id == after.customer_id => {
                    changed.push(coupons::update_of(after.clone()))
                }
                // A row is found by its customer too, so one that changes hands is removed and added.
                (before, after) => {
                    added.extend(after.clone().map(coupons::to_row));
                    removed.extend(before.iter().map(|before| coupon::ActiveModel {
                        id: Unchanged(before.id.0),
                        customer_id: Unchanged(before.customer_id.clone()),
                        ..Default::default()
                    }));
                }
            }
        }
        writes.delete(removed);
        writes.insert(added);
        writes.update(changed);
        writes.update(self.code_usages.into_iter().map(|(id, usage)| codes::uses::row_of(id, usage)).collect());

        let (mut counters, mut marks) = (Vec::new(), Vec::new());
        for (id, Counters { issued, budget_used }) in self.counters {
            let (id, template) = (Unchanged(id.0), snapshot.templates.get(&id).ok_or(Error::NotFound("template"))?);
            counters.push(template::ActiveModel {
                id,
                issued: Set(issued),
                budget_used: Set(budget_used),
                ..Default::default()
            });
            marks.push(cache_marks::prepare(txn, template, mark_of(template, issued, budget_used)));
        }
        writes.increase(counters);
        writes.insert(marks);
        let day_row = |((id, day), issued): ((TemplateId, NaiveDate), i64)| template_day::ActiveModel {
            template_id: Unchanged(id.0),
            day: Unchanged(day.to_string()),
            issued: Set(issued),
        };
        writes.insert_or_increase(self.issued_by_day.into_iter().map(day_row).collect());
        Ok(())
    }
}

/// For a template whose counters have just moved by this much. Quotes go by the cached budget while it is ample, so a move
/// that is more than what is left, before it or after, cannot wait for the sweeper.
fn mark_of(template: &Template, issued: i64, budget_used: i64) -> MarkKind {
    let used_before = template.budget_used - budget_used;
    let is_large =
        template.budget.is_some_and(|budget| budget - template.budget_used.max(used_before) < budget_used.abs());
    if is_large || template.budget_is_exhausted() != template.budget_is_exhausted_at(used_before) {
        MarkKind::Changed
    } else {
        MarkKind::of_counting(template.remaining().map(|left| left + issued), template.remaining())
    }
}
