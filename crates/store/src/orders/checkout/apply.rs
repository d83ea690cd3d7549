//! Writes the plans of a group of orders, with their events and their idempotency records.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use db::sql::Writes;
use domain::id::{CodeId, CouponId, IdentityHash};
use domain::offers::code::CodeUsage;
use domain::offers::coupon::CouponRecord;
use domain::offers::template::Template;
use domain::orders::cart::CartLine;
use domain::orders::checkout::{Change, CouponUse, Named, RedemptionChange, RedemptionRecord, Snapshot};
use domain::orders::redemption::OrderName;
use sea_orm::ActiveValue::{Set, Unchanged};

use super::{Planned, announce, current, ledger_entries};
use crate::offers::tables::coupon;
use crate::offers::templates::counters::Moves;
use crate::offers::{codes, coupons};
use crate::orders::names;
use crate::orders::redemptions::{amendments, contents};
use crate::orders::tables::{order_identity, redemption, redemption_coupon, redemption_shop, refund, voided_order};
use crate::{Reader, Result, Txn};

/// `snapshot` is the one that the plans were made on, and `now` the time at which they were.
pub async fn apply(txn: &Txn, snapshot: &Snapshot<'_>, group: Vec<Planned>, now: DateTime<Utc>) -> Result<()> {
    let redemptions = group.iter().flat_map(|planned| &planned.plan.redemptions);
    let mut writes = Writes::default();
    write_redemptions(&mut writes, redemptions.clone())?;
    if redemptions.clone().any(|(change, _)| matches!(change, RedemptionChange::Created)) {
        txn.wake(super::lapsed::HELD);
    }
    for (change, _) in redemptions.clone() {
        if let RedemptionChange::Amended(change) = change {
            amendments::note_new_shops(txn, change).await?;
        }
    }
    if txn.is_sharded() {
        current::write(&mut writes, redemptions.clone());
    }
    let voided = |OrderName { order_id, made_by }: &OrderName| voided_order::Model {
        order_id: order_id.clone(),
        made_by: names::stored_maker(made_by.as_deref()),
        voided_at: now,
    };
    writes.insert(group.iter().flat_map(|planned| &planned.plan.voided).map(voided).collect());
    let net = NetChanges::of(group.iter().flat_map(|planned| &planned.plan.changes));
    let reached = net.write(&mut writes, txn, snapshot)?;
    if let Some(time) = snapshot.ledger_time {
        writes.insert(ledger_entries::entries(redemptions, time)?);
    }
    writes.insert(announce::outbox_rows(txn, &group, snapshot, announce::limits(txn, reached).await?, now)?);
    writes.insert(group.into_iter().filter_map(|planned| planned.record).collect());
    Ok(writes.run(txn).await?)
}

fn write_redemptions<'a>(
    writes: &mut Writes,
    changes: impl Iterator<Item = &'a (RedemptionChange, RedemptionRecord)>,
) -> Result<()> {
    let (mut created, mut shops, mut new_uses, mut changed_uses) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut identities, mut amended, mut amendments) = (Vec::new(), Vec::new(), Vec::new());
    let (mut moved, mut rewritten, mut refunded, mut refunds) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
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
                let row =
                    |identity: &IdentityHash| order_identity::Model { identity: identity.0, redemption_id: order.id.0 };
                identities.extend(record.named.identities.iter().map(row));
                let in_cart: BTreeSet<&str> = order.cart.lines.iter().filter_map(CartLine::shop).collect();
                let row = |shop: &str| redemption_shop::Model { shop_id: shop.to_owned(), redemption_id: order.id.0 };
                shops.extend(in_cart.into_iter().map(row));
            }
            RedemptionChange::StatusChanged => moved.push(with_status()),
            RedemptionChange::Rewritten => {
                rewritten.push(redemption::ActiveModel {
                    metadata: Set(serde_json::to_string(&order.metadata)?),
                    retaken_at: Set(record.retaken_at),
                    ..with_contents(with_status(), record)?
                });
                changed_uses.extend(uses);
            }
            RedemptionChange::Amended(change) => {
                amended.push(redemption::ActiveModel {
                    returned: Set(serde_json::to_string(&record.returned)?),
                    amendments: Set(order.amendments),
                    version: Set(order.version),
                    ..with_contents(key, record)?
                });
                changed_uses.extend(uses);
                amendments.push(amendments::row_of(change, order.amendments)?);
            }
            RedemptionChange::Refunded(refund) => {
                let (refund, kept) = &**refund;
                refunded.push(redemption::ActiveModel {
                    returned: Set(serde_json::to_string(&record.returned)?),
                    version: Set(order.version),
                    ..key
                });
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
    [moved, rewritten, refunded, amended].into_iter().for_each(|rows| writes.update(rows));
    writes.insert(created);
    writes.insert(shops);
    writes.insert(new_uses);
    writes.update(changed_uses);
    writes.insert(refunds);
    writes.insert(amendments);
    writes.insert(identities);
    Ok(())
}

fn with_contents(row: redemption::ActiveModel, record: &RedemptionRecord) -> Result<redemption::ActiveModel> {
    let RedemptionRecord { redemption: order, named, .. } = record;
    let (contents, reply_bytes) = contents::write(&order.cart, &order.price, &named.template_ids)?;
    let (cart, price) = (Set(String::new()), Set(String::new()));
    Ok(redemption::ActiveModel {
        cart,
        price,
        contents: Set(Some(contents)),
        reply_bytes: Set(Some(reply_bytes)),
        ..row
    })
}

fn row_of(RedemptionRecord { redemption: order, named, returned, .. }: &RedemptionRecord) -> Result<redemption::Model> {
    let (contents, reply_bytes) = contents::write(&order.cart, &order.price, &named.template_ids)?;
    Ok(redemption::Model {
        id: order.id.0,
        order_id: order.order_id.clone(),
        made_by: names::stored_maker(order.made_by.as_deref()),
        customer_id: order.customer_id.clone(),
        status: order.status.as_ref().to_owned(),
        named: serde_json::to_string(&Named { template_ids: Vec::new(), ..named.clone() })?,
        cart: String::new(),
        price: String::new(),
        contents: Some(contents),
        reply_bytes: Some(reply_bytes),
        returned: serde_json::to_string(returned)?,
        amendments: order.amendments,
        retaken_at: None,
        was_moved: false,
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
        has_coupon: Set(used.has_coupon),
        code_id: Set(used.code_id.map(Into::into)),
        is_presented: Set(used.is_presented),
        amount: Set(used.amount),
        first_amount: Set(used.first_amount),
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
    moves: Moves,
}

impl<'a> NetChanges<'a> {
    fn of(changes: impl Iterator<Item = &'a Change>) -> Self {
        let mut net = Self::default();
        for change in changes {
            match change {
                Change::Coupon { before, after } => {
                    let Some(coupon) = before.as_ref().or(after.as_ref()) else { continue };
                    net.coupons.entry(coupon.id).or_insert((before, after)).1 = after;
                    net.moves.issue(coupon.template_id, coupon.created_at, change.stock_taken());
                }
                Change::CodeUsage { code_id, after, .. } => drop(net.code_usages.insert(*code_id, after)),
                Change::Budget { template_id, amount } => net.moves.spend(*template_id, *amount),
            }
        }
        net
    }

    /// Gives the limits that are reached.
    fn write<'s>(
        self,
        writes: &mut Writes,
        txn: &Txn,
        snapshot: &'s Snapshot,
    ) -> Result<Vec<(&'static str, &'s Template)>> {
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
        self.moves.write(writes, txn, |id| snapshot.templates.get(&id).map(|template| &**template))
    }
}
