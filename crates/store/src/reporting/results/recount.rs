//! For `couponry verify`: works the results out again from the orders and refunds, and compares.

use std::collections::BTreeMap;

use chrono::DateTime;
use domain::reporting::results::{Slot, Sums};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::movements::first_batch;
use super::roll_up::added_until;
use super::series::row_of;
use super::tables::{gap, series, total};
use crate::{Reader, Result};

const ROWS_PER_READ: u64 = 2000;

#[derive(Default)]
struct Summary {
    sums: Sums,
    /// The money of each slot times the slot's number, which differs if money stands under the wrong time.
    timing: i64,
}

impl Summary {
    fn add(&mut self, slot: Slot, sums: Sums) {
        let money = sums.revenue.wrapping_add(sums.refunded).wrapping_add(sums.discount);
        (self.sums, self.timing) = (self.sums + sums, self.timing.wrapping_add(money.wrapping_mul(slot.0)));
    }

    fn figures(&self) -> [i64; 6] {
        let Sums { orders, revenue, discount, discount_reversed, refunded } = self.sums;
        [orders, revenue, discount, discount_reversed, refunded, self.timing]
    }
}

pub struct Difference {
    /// Of the kind of resource that the check names, unless there is only one.
    pub id: Option<Uuid>,
    pub stored: i64,
    pub counted: i64,
}

/// One for each series that differs, under the id of its template.
pub(crate) async fn differences(sql: &impl Reader, limit: usize) -> Result<Vec<Difference>> {
    let mut counted: BTreeMap<Uuid, (Uuid, Summary)> = BTreeMap::new();
    for series in series::Entity::find().all(sql).await? {
        counted.insert(series.id, (series.template_id, Summary::default()));
    }
    let mut period = DateTime::UNIX_EPOCH..added_until(sql).await?;
    while !period.is_empty() {
        let batch = first_batch(sql, period.clone()).await?;
        for movement in &batch.movements {
            for (series, sums) in &movement.shares {
                let row = row_of(series);
                counted.entry(row.id).or_insert((row.template_id, Summary::default())).1.add(movement.slot, *sums);
            }
        }
        period.start = batch.end;
    }

    let mut differences = Vec::new();
    for (id, (template_id, counted)) in counted {
        let (stored, customers) = stored(sql, id).await?;
        let figures = stored.figures().into_iter().zip(counted.figures());
        let differing =
            figures.chain([(customers, customers_not_back(sql, id).await?)]).find(|(one, other)| one != other);
        let id = Some(template_id).filter(|id| !id.is_nil());
        differences.extend(differing.map(|(stored, counted)| Difference { id, stored, counted }));
        if differences.len() == limit {
            break;
        }
    }
    Ok(differences)
}

/// With the number of its customers.
async fn stored(sql: &impl Reader, id: Uuid) -> Result<(Summary, i64)> {
    let (mut summary, mut customers, mut after) = (Summary::default(), 0, i64::MIN);
    loop {
        let rows = total::Entity::find().filter(total::Column::SeriesId.eq(id)).filter(total::Column::Slot.gt(after));
        let rows = rows.order_by_asc(total::Column::Slot).limit(ROWS_PER_READ).all(sql).await?;
        rows.iter().for_each(|row| summary.add(Slot(row.slot), row.sums() - summary.sums));
        let Some(last) = rows.last() else { return Ok((summary, customers)) };
        (customers, after) = (last.latest()?.total(), last.slot);
    }
}

/// Every customer has one order that is their latest.
async fn customers_not_back(sql: &impl Reader, id: Uuid) -> Result<i64> {
    let gaps = gap::Entity::find().filter(gap::Column::SeriesId.eq(id)).filter(gap::Column::NextSlot.eq(Slot::NEVER.0));
    let sum = gaps.select_only().expr(Expr::cust("CAST(coalesce(sum(customers), 0) AS bigint)"));
    Ok(sum.into_tuple().one(sql).await?.unwrap_or(0))
}
