//! The figures of a series for a stretch of time, from the running totals at its two ends.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use chrono::NaiveDate;
use db::sql;
use domain::reporting::results::{Period, ResultFigures, Slot, Sums};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::series::totals_before;
use super::tables::{gap, total};
use crate::{Reader, Result};

const SERIES_PER_READ: usize = 2000;

/// A series, and a stretch of its time.
pub(super) type Stretch = (Uuid, Range<Slot>);

struct Ends(BTreeMap<(Uuid, Slot), total::Model>);

impl Ends {
    async fn of(sql: &impl Reader, stretches: &[Stretch]) -> Result<Self> {
        let ends = sql::distinct(stretches.iter().flat_map(|(id, slots)| [(*id, slots.start), (*id, slots.end)]));
        let rows = totals_before(sql, ends).await?;
        Ok(Self(rows.into_iter().map(|row| ((row.series_id, Slot(row.slot)), row)).collect()))
    }

    fn before(&self, id: Uuid, slot: Slot) -> Option<&total::Model> {
        self.0.range(..(id, slot)).next_back().map(|(_, row)| row).filter(|row| row.series_id == id)
    }

    fn sums(&self, (id, slots): &Stretch) -> Sums {
        let before = |slot| self.before(*id, slot).map(total::Model::sums).unwrap_or_default();
        before(slots.end) - before(slots.start)
    }
}

pub(super) async fn sums(sql: &impl Reader, stretches: &[Stretch]) -> Result<Vec<Sums>> {
    let ends = Ends::of(sql, stretches).await?;
    Ok(stretches.iter().map(|stretch| ends.sums(stretch)).collect())
}

pub(super) async fn with_customers(sql: &impl Reader, stretches: &[Stretch]) -> Result<Vec<ResultFigures>> {
    let ends = Ends::of(sql, stretches).await?;
    let (mut figures, mut cut_days) = (Vec::new(), BTreeMap::<_, HashMap<Uuid, usize>>::new());
    for stretch @ (id, slots) in stretches {
        let latest = ends.before(*id, slots.end).map(total::Model::latest).transpose()?.unwrap_or_default();
        let (customers, uncounted) = latest.since(slots.start);
        if let Some(uncounted) = uncounted {
            cut_days.entry((uncounted.start, uncounted.end, slots.end)).or_default().insert(*id, figures.len());
        }
        figures.push(ResultFigures::new(ends.sums(stretch), customers));
    }
    for ((start, end, not_back_before), places) in cut_days {
        for ids in Vec::from_iter(places.keys().copied()).chunks(SERIES_PER_READ) {
            let gaps = (gap::Entity::find().filter(sql::any_of(sql, gap::Column::SeriesId, ids.to_vec())))
                .filter(gap::Column::Slot.between(start.0, end.0 - 1))
                .filter(gap::Column::NextSlot.gte(not_back_before.0));
            let counts = gaps.select_only().column(gap::Column::SeriesId).group_by(gap::Column::SeriesId);
            let counts = counts.expr(Expr::cust("CAST(sum(customers) AS bigint)")).into_tuple::<(Uuid, i64)>();
            for (id, customers) in counts.all(sql).await? {
                places.get(&id).into_iter().for_each(|place| figures[*place].customers += customers);
            }
        }
    }
    Ok(figures)
}

/// The period's days on which the series may have moved, oldest first.
pub(super) async fn days(sql: &impl Reader, id: Uuid, period: &Period) -> Result<(Vec<NaiveDate>, Vec<Stretch>)> {
    let values = [id.into(), period.slots.start.0.into(), period.slots.end.0.into()];
    let mut dates = BTreeSet::new();
    for row in sql.query_all_raw(sql::statement(sql, include_str!("active_days.sql"), values)).await? {
        let first = Slot(row.try_get_by_index(0)?);
        let last_date = first.last_of_utc_day().date_in(period.zone);
        dates.extend(first.date_in(period.zone).iter_days().take_while(|date| *date <= last_date));
    }
    let stretches = dates.into_iter().map(|date| (date, (id, period.part_of(date))));
    Ok(stretches.filter(|(_, (_, slots))| !slots.is_empty()).unzip())
}
