//! Adds a batch of movements to the stored totals.

use std::collections::{BTreeMap, HashMap};

use db::sql::Writes;
use domain::orders::redemption::VISITOR;
use domain::reporting::results::{LatestOrders, Series, Slot, Sums};
use sea_orm::ActiveValue::{Set, Unchanged};
use uuid::Uuid;

use super::customers::LatestSlots;
use super::movements::Movement;
use super::series::{row_of, totals_before};
use super::tables::{gap, series, total};
use crate::{Result, Txn};

/// One series, as a batch goes through it.
struct Running {
    series: series::Model,
    /// That of its last stored row.
    stored_slot: Option<Slot>,
    /// The slot that the batch has come to.
    slot: Option<Slot>,
    sums: Sums,
    latest: LatestOrders,
    rows: Vec<(Slot, Sums, String)>,
    gaps: BTreeMap<(Slot, Slot), i64>,
}

impl Running {
    fn new(series: series::Model, last: Option<&total::Model>) -> Result<Self> {
        Ok(Self {
            series,
            stored_slot: last.map(|row| Slot(row.slot)),
            slot: None,
            sums: last.map(total::Model::sums).unwrap_or_default(),
            latest: last.map(total::Model::latest).transpose()?.unwrap_or_default(),
            rows: Vec::new(),
            gaps: BTreeMap::new(),
        })
    }

    fn move_to(&mut self, slot: Option<Slot>) -> Result<()> {
        if let Some(left) = std::mem::replace(&mut self.slot, slot).filter(|left| Some(*left) != slot) {
            self.rows.push((left, self.sums, serde_json::to_string(&self.latest)?));
        }
        Ok(())
    }

    fn count_customer(&mut self, slot: Slot, before: Option<Slot>) {
        self.latest.record(slot, before);
        let mut add = |gap, customers| *self.gaps.entry(gap).or_default() += customers;
        add((slot, Slot::NEVER), 1);
        if let Some(before) = before {
            add((before, Slot::NEVER), -1);
            add((before, slot), 1);
        }
    }
}

/// The caller has locked the progress, and no movement is older than those that were added before.
pub(super) async fn add(txn: &Txn, movements: &[Movement]) -> Result<()> {
    let mut touched: HashMap<&Series, series::Model> = HashMap::new();
    for (series, _) in movements.iter().flat_map(|movement| &movement.shares) {
        touched.entry(series).or_insert_with(|| row_of(series));
    }
    let last = totals_before(txn, touched.values().map(|row| (row.id, Slot::NEVER)).collect::<Vec<_>>()).await?;
    let last: HashMap<Uuid, total::Model> = last.into_iter().map(|row| (row.series_id, row)).collect();
    let mut all = HashMap::with_capacity(touched.len());
    for (series, row) in touched {
        let last = last.get(&row.id);
        all.insert(series, Running::new(row, last)?);
    }

    let mut customers = LatestSlots::load(txn, movements).await?;
    for Movement { slot, customer_id, shares } in movements {
        for (series, sums) in shares {
            let Some(running) = all.get_mut(series) else { continue };
            running.move_to(Some(*slot))?;
            running.sums = running.sums + *sums;
            if let Some(template_id) = series.template_id.filter(|_| sums.orders > 0 && customer_id != VISITOR) {
                let before = customers.replace(customer_id, template_id, &series.part, *slot);
                if before != Some(*slot) {
                    running.count_customer(*slot, before);
                }
            }
        }
    }
    let mut writes = Writes::default();
    customers.save(&mut writes)?;
    save(all.into_values(), &mut writes)?;
    Ok(writes.run(txn).await?)
}

fn save(all: impl Iterator<Item = Running>, writes: &mut Writes) -> Result<()> {
    let (mut new_series, mut new, mut changed, mut gaps) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for mut running in all {
        running.move_to(None)?;
        let series_id = running.series.id;
        for (slot, sums, latest_orders) in running.rows {
            let rows = if Some(slot) == running.stored_slot { &mut changed } else { &mut new };
            rows.push(total::ActiveModel {
                series_id: Unchanged(series_id),
                slot: Unchanged(slot.0),
                orders: Set(sums.orders),
                revenue: Set(sums.revenue),
                discount: Set(sums.discount),
                discount_reversed: Set(sums.discount_reversed),
                refunded: Set(sums.refunded),
                latest_orders: Set(latest_orders),
            });
        }
        gaps.extend(running.gaps.into_iter().map(|((slot, next_slot), customers)| gap::ActiveModel {
            series_id: Unchanged(series_id),
            slot: Unchanged(slot.0),
            next_slot: Unchanged(next_slot.0),
            customers: Set(customers),
        }));
        new_series.extend(running.stored_slot.is_none().then_some(running.series));
    }
    writes.insert(new_series);
    writes.insert::<total::ActiveModel>(new);
    writes.update(changed);
    writes.insert_or_increase(gaps);
    Ok(())
}
