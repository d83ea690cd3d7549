//! The ledger entries of a group's plans.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use domain::orders::checkout::{RedemptionChange, RedemptionRecord};
use domain::orders::ledger::EntryKind;
use domain::orders::price::Allocation;
use domain::orders::redemption::RedemptionStatus;
use sea_orm::DbErr;
use uuid::Uuid;

use crate::Result;
use crate::orders::ledger::first_id_at;
use crate::orders::tables::ledger_entry::Model;

/// Its id, its shop and its allocations.
type Line<'a> = (&'a str, Option<&'a str>, &'a Vec<Allocation>);

/// One for each allocation of each line that was confirmed, refunded or amended, in the order of their ids. An amendment's id goes
/// in the column of a refund's.
pub(super) fn entries<'a>(
    changes: impl Iterator<Item = &'a (RedemptionChange, RedemptionRecord)>,
    time: DateTime<Utc>,
) -> Result<Vec<Model>> {
    // 40 random bits keep transactions apart, and the 22 below them keep one transaction's entries in order.
    let first_id = first_id_at(time).as_u128() | (Uuid::new_v4().as_u128() & (((1 << 40) - 1) << 22));
    let mut rows = Vec::new();
    for (change, RedemptionRecord { redemption: order, .. }) in changes {
        let shops: HashMap<&str, Option<&str>> =
            order.cart.lines.iter().map(|line| (line.id.as_str(), line.shop())).collect();
        let shop_of = |id: &str| shops.get(id).copied().flatten();
        let (kind, sign, refund_id, lines): (_, _, _, Vec<Line>) = match change {
            RedemptionChange::Refunded(refund) => {
                let lines = refund.0.lines.iter().map(|line| (&*line.id, shop_of(&line.id), &line.allocations));
                (EntryKind::Refund, -1, Some(&refund.0.refund_id), lines.collect())
            }
            RedemptionChange::Amended(it) => {
                let lines =
                    it.amendment.lines.iter().map(|line| (&*line.id, line.shop_id.as_deref(), &line.allocations));
                (EntryKind::Amendment, 1, Some(&it.amendment.amendment_id), lines.collect())
            }
            _ if order.status == RedemptionStatus::Confirmed => {
                let lines = order.price.lines.iter().map(|line| (&*line.id, shop_of(&line.id), &line.allocations));
                (EntryKind::Confirmation, 1, None, lines.collect())
            }
            _ => continue,
        };
        for (line_id, shop_id, share) in
            lines.into_iter().flat_map(|(id, shop, all)| all.iter().map(move |it| (id, shop, it)))
        {
            rows.push(Model {
                id: Uuid::from_u128(first_id + rows.len() as u128),
                kind: kind.as_ref().to_owned(),
                occurred_at: time,
                order_id: order.order_id.clone(),
                redemption_id: order.id.0,
                refund_id: refund_id.cloned(),
                line_id: line_id.to_owned(),
                shop_id: shop_id.map(String::from),
                template_id: share.template_id.0,
                coupon_id: share.coupon_id.ok_or(DbErr::Type("a held discount has no coupon".to_owned()))?.0,
                funder: share.funder.as_ref().to_owned(),
                currency: order.cart.currency.as_str().to_owned(),
                amount: sign * share.amount,
            });
        }
    }
    Ok(rows)
}
