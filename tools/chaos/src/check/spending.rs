//! Orders ended as their clients were told, the ledger says the same, and no coupon or budget is spent twice.

use std::collections::{BTreeMap, HashMap, HashSet};

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{Ending, History, Rule, Template};

/// A ledger entry's redemption, refund or amendment, template, coupon and amount.
type Entry = (Uuid, Option<String>, Uuid, Uuid, i64);

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let ledger: Vec<Entry> =
        rows(sql, "SELECT redemption_id, refund_id, template_id, coupon_id, amount FROM ledger_entries").await?;
    let statuses = rows(sql, "SELECT id, status FROM redemptions").await?;
    check_orders(history, &ledger, statuses.into_iter().collect());
    let coupons = rows(
        sql,
        "SELECT id, status FROM coupons WHERE source IN ('claim', 'code', 'automatic') AND status <> 'revoked'",
    )
    .await?;
    check_coupons(history, &ledger, coupons.into_iter().collect());
    let budgets_used = rows(sql, "SELECT id, budget_used FROM templates").await?;
    check_budgets(history, &ledger, budgets_used.into_iter().collect());
    Ok(())
}

fn check_orders(history: &History, ledger: &[Entry], mut statuses: HashMap<Uuid, String>) {
    let mut booked = HashMap::<Uuid, BTreeMap<Option<String>, i64>>::new();
    for (redemption, refund, .., amount) in ledger {
        *booked.entry(*redemption).or_default().entry(refund.clone()).or_default() += amount;
    }
    for order in &*history.orders.borrow() {
        let (id, status) = (order.redemption, statuses.remove(&order.redemption).unwrap_or_default());
        let is_as_told = match order.ending {
            Ending::Confirmed => status == "confirmed",
            Ending::Released => status == "released",
            Ending::Lapsed => status == "expired",
            Ending::Unknown => !status.is_empty(),
        };
        history.require(is_as_told, Rule::Lost, || format!("redemption {id} is “{status}”, not {:?}", order.ending));

        let has_changed = |id: &Option<String>, amount: &mut i64| id.is_none() || *amount != 0;
        let changes = order.changes.iter().map(|(id, amount)| (Some(id.clone()), *amount));
        let mut expected: BTreeMap<_, _> = (status == "confirmed" && order.has_offers)
            .then_some((None, order.discount))
            .into_iter()
            .chain(changes)
            .collect();
        let mut found = booked.remove(&id).unwrap_or_default();
        expected.retain(has_changed);
        found.retain(has_changed);
        history.require(found == expected, Rule::Miscounted, || {
            format!("the ledger has {found:?} for redemption {id}, not {expected:?}")
        });
        let is_square = !order.is_wholly_refunded || (order.paid, found.values().sum::<i64>()) == (0, 0);
        history.require(is_square, Rule::Miscounted, || {
            format!("redemption {id} is wholly refunded, but {} is paid, and its ledger is {found:?}", order.paid)
        });
    }
    booked.keys().for_each(|id| history.violated(Rule::MadeTwice, format!("nobody confirmed redemption {id}")));
}

fn check_coupons(history: &History, ledger: &[Entry], statuses: HashMap<Uuid, String>) {
    let restoring: HashSet<_> =
        history.templates().iter().filter(|template| template.restores).map(|template| template.id).collect();
    let refunded: HashSet<_> =
        history.orders.borrow().iter().filter(|order| order.is_wholly_refunded).map(|order| order.redemption).collect();
    // The orders that have spent each coupon, and not given it back.
    let mut spenders = HashMap::<Uuid, HashSet<Uuid>>::new();
    let is_couponless = |it: &&Template| it.is_automatic && it.stock.is_none() && it.per_customer_limit.is_none();
    let couponless: HashSet<_> = history.templates().iter().filter(is_couponless).map(|it| it.id).collect();
    for (redemption, _, template, coupon, _) in ledger.iter().filter(|entry| !couponless.contains(&entry.2)) {
        if !(refunded.contains(redemption) && restoring.contains(template)) {
            spenders.entry(*coupon).or_default().insert(*redemption);
        }
    }
    let automatic: HashSet<_> = history.templates().iter().filter(|it| it.is_automatic).map(|it| it.id).collect();
    let of_automatic: HashSet<_> =
        ledger.iter().filter(|entry| automatic.contains(&entry.2)).map(|entry| entry.3).collect();
    for (coupon, status) in statuses {
        let orders = spenders.remove(&coupon).unwrap_or_default();
        history.require(orders.len() <= 1, Rule::SpentTwice, || format!("the coupon {coupon} is spent by {orders:?}"));
        let expected = match orders.is_empty() {
            true if of_automatic.contains(&coupon) => "refunded",
            true => "available",
            false => "redeemed",
        };
        history.require(status == expected, Rule::Miscounted, || {
            format!("the coupon {coupon} is {status}, not {expected}")
        });
    }
    spenders.keys().for_each(|coupon| history.violated(Rule::Lost, format!("the spent coupon {coupon} is gone")));
}

fn check_budgets(history: &History, ledger: &[Entry], used: HashMap<Uuid, i64>) {
    let mut given = HashMap::<Uuid, i64>::new();
    ledger.iter().for_each(|(_, _, template, _, amount)| *given.entry(*template).or_default() += amount);
    for (id, budget) in history.templates().iter().filter_map(|template| Some((template.id, template.budget?))) {
        let (given, used) = (given.get(&id).copied().unwrap_or(0), used.get(&id));
        history.require(given <= budget, Rule::LimitPassed, || {
            format!("template {id} gave {given} of a budget of {budget}")
        });
        history.require(used == Some(&given), Rule::Miscounted, || {
            format!("template {id} gave {given}, but counts {used:?}")
        });
    }
}
