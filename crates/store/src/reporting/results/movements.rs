//! Reads the confirmations, refunds and amendments of a stretch of time, as what each adds to the series.

use std::collections::HashMap;
use std::ops::Range;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::orders::amendment::AmendedLine;
use domain::orders::ledger::EntryKind;
use domain::orders::refund::Refund;
use domain::reporting::results::{CodeGroup, Happening, Series, Slot, Sums, shares_of};
use sea_orm::sea_query::Query;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use crate::orders::ledger::first_id_at;
use crate::orders::redemptions::codes::codes_used;
use crate::orders::redemptions::past::{ORDERS_PER_READ, confirmed_among};
use crate::orders::tables::{amendment, ledger_entry, refund};
use crate::{Reader, Result};

/// SQLite's orders wait while one batch is added, so it is kept to a few hundredths of a second.
const ENTRIES_PER_BATCH: u64 = 2000;
const REFUNDS_PER_BATCH: u64 = 200;

/// A confirmation, a refund or an amendment.
pub(super) struct Movement {
    pub slot: Slot,
    pub customer_id: String,
    pub shares: Vec<(Series, Sums)>,
}

pub(super) struct Batch {
    /// Oldest first.
    pub movements: Vec<Movement>,
    /// Where the next batch starts.
    pub end: DateTime<Utc>,
}

pub(super) fn entries_in(period: &Range<DateTime<Utc>>) -> Select<ledger_entry::Entity> {
    use ledger_entry::Column::Id;
    let entries = ledger_entry::Entity::find().filter(Id.gte(first_id_at(period.start)));
    entries.filter(Id.lt(first_id_at(period.end))).order_by_asc(Id)
}

/// They are read from their own table, since the refund of a line that had no discount leaves no ledger entry.
fn refunds_in(period: &Range<DateTime<Utc>>) -> Select<refund::Entity> {
    use refund::Column::CreatedAt;
    refund::Entity::find().filter(CreatedAt.gte(period.start)).filter(CreatedAt.lt(period.end)).order_by_asc(CreatedAt)
}

/// Likewise.
fn amendments_in(period: &Range<DateTime<Utc>>) -> Select<amendment::Entity> {
    use amendment::Column::CreatedAt;
    amendment::Entity::find()
        .filter(CreatedAt.gte(period.start))
        .filter(CreatedAt.lt(period.end))
        .order_by_asc(CreatedAt)
}

enum Stored {
    Confirmation,
    Refund(Box<Refund>),
    Amendment(AmendedLines),
}

#[derive(serde::Deserialize)]
struct AmendedLines {
    lines: Vec<AmendedLine>,
}

/// The earliest of the times of one ledger entry, one refund and one amendment, each after passing over so many.
async fn time_after(
    sql: &impl Reader,
    period: &Range<DateTime<Utc>>,
    (entries, refunds): (u64, u64),
) -> Result<Option<DateTime<Utc>>> {
    let nexts = [
        entries_in(period).select_only().column(ledger_entry::Column::OccurredAt).offset(entries).limit(1).into_query(),
        refunds_in(period).select_only().column(refund::Column::CreatedAt).offset(refunds).limit(1).into_query(),
        amendments_in(period).select_only().column(amendment::Column::CreatedAt).offset(refunds).limit(1).into_query(),
    ];
    type First = Option<DateTime<Utc>>;
    let times: (First, First, First) = match sql.query_one(Query::select().exprs(nexts)).await? {
        Some(row) => row.try_get_many_by_index()?,
        None => return Ok(None),
    };
    Ok(<[_; 3]>::from(times).into_iter().flatten().min())
}

pub(super) async fn first_time_in(sql: &impl Reader, period: &Range<DateTime<Utc>>) -> Result<Option<DateTime<Utc>>> {
    time_after(sql, period, (0, 0)).await
}

/// The first of the period. One transaction's entries all have the same time, so a batch never ends within an order.
pub(super) async fn first_batch(sql: &impl Reader, period: Range<DateTime<Utc>>) -> Result<Batch> {
    let last = time_after(sql, &period, (ENTRIES_PER_BATCH, REFUNDS_PER_BATCH)).await?;
    let period = period.start..last.map_or(period.end, |last| last + TimeDelta::microseconds(1));
    let confirmed = entries_in(&period).filter(ledger_entry::Column::Kind.eq(EntryKind::Confirmation.as_ref()));
    let confirmed =
        confirmed.select_only().columns([ledger_entry::Column::RedemptionId, ledger_entry::Column::OccurredAt]);
    let mut by_order: HashMap<Uuid, Vec<(_, Stored)>> = HashMap::new();
    for (id, time) in confirmed.into_tuple::<(Uuid, DateTime<Utc>)>().all(sql).await? {
        by_order.entry(id).or_insert_with(|| vec![(time, Stored::Confirmation)]);
    }
    for row in refunds_in(&period).all(sql).await? {
        by_order
            .entry(row.redemption_id)
            .or_default()
            .push((row.created_at, Stored::Refund(serde_json::from_str(&row.reply)?)));
    }
    for row in amendments_in(&period).all(sql).await? {
        by_order
            .entry(row.redemption_id)
            .or_default()
            .push((row.created_at, Stored::Amendment(serde_json::from_str(&row.reply)?)));
    }

    let mut movements = Vec::with_capacity(by_order.len());
    for ids in sql::distinct(by_order.keys().copied()).chunks(ORDERS_PER_READ) {
        let codes = codes_used(sql, ids).await?;
        for (id, order) in confirmed_among(sql, ids).await? {
            let code_of = |template_id| codes.get(&(id, template_id)).map_or(CodeGroup::NoCode, CodeGroup::of);
            for (time, stored) in by_order.remove(&id).unwrap_or_default() {
                let happening = match &stored {
                    Stored::Confirmation => Happening::Confirmation,
                    Stored::Refund(refund) => Happening::Refund(refund),
                    Stored::Amendment(amendment) => Happening::Amendment(&amendment.lines),
                };
                let shares = shares_of(&order, happening, code_of);
                movements.push(Movement {
                    slot: Slot::containing(time),
                    customer_id: order.customer_id.clone(),
                    shares,
                });
            }
        }
    }
    movements.sort_by_key(|movement| movement.slot);
    Ok(Batch { movements, end: period.end })
}
