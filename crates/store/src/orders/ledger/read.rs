//! Reading the ledger's entries.

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::Invalid;
use domain::id::{LedgerEntryId, TemplateId};
use domain::orders::ledger::{EntryKind, LedgerEntry};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::first_id_at;
use crate::orders::redemptions::search::involving_shop;
use crate::orders::tables::ledger_entry::{Column, Entity, Model};
use crate::orders::tables::{amendment, redemption, refund};
use crate::{Reader, Result, ShopScope};

/// Past this many refunds of one order, the rest of the ledger is searched for the others.
const MAX_TIMES_OF_ORDER: u64 = 200;
const MAX_ORDERS_OF_ID: u64 = 50;

pub struct Filter<'a> {
    pub from: Option<DateTime<Utc>>,
    /// Exclusive. It must not be later than a time that [`super::seal()`] gave, or entries may yet appear before it.
    pub to: DateTime<Utc>,
    pub shop_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
    pub order_id: Option<&'a str>,
}

/// A page of entries, oldest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<LedgerEntryId>,
    limit: Limit,
) -> Result<Page<LedgerEntry>> {
    let wanted = Condition::all()
        .add(Column::Id.lt(first_id_at(filter.to)))
        .add_option(filter.from.map(|from| Column::Id.gte(first_id_at(from))))
        .add_option(scope.condition(Column::ShopId))
        .add_option(filter.shop_id.map(|id| Column::ShopId.eq(id)))
        .add_option(filter.template_id.map(|id| Column::TemplateId.eq(id.0)))
        .add_option(cursor.map(|cursor| Column::Id.gt(cursor.0)));
    let entries = match filter.order_id {
        None => Entity::find().filter(wanted),
        Some(order_id) => {
            let of_order = of_order(sql, order_id, scope.shop_id().or(filter.shop_id)).await?;
            Entity::find().filter(of_order).filter(sql::without_index(wanted))
        }
    };
    let rows = entries.order_by_asc(Column::Id).limit(limit.rows_to_fetch()).all(sql).await?;
    Page::new(rows, limit, |row| row.id).try_map(from_row)
}

/// An entry's id begins with its time, and the order knows when it was confirmed and refunded. So the ledger needs no
/// index by order, which every confirmation would have to write.
async fn of_order(sql: &impl Reader, order_id: &str, shop_id: Option<&str>) -> Result<Expr> {
    let confirmed = redemption::Entity::find()
        .filter(redemption::Column::OrderId.eq(order_id))
        .filter(redemption::Column::ConfirmedAt.is_not_null());
    let confirmed = confirmed.select_only().columns([redemption::Column::Id, redemption::Column::ConfirmedAt]);
    // Each maker of orders may have one with this id.
    let confirmed = confirmed.apply_if(shop_id, involving_shop);
    let found = confirmed.limit(MAX_ORDERS_OF_ID + 1).into_tuple().all(sql).await?;
    if found.len() as u64 > MAX_ORDERS_OF_ID {
        return Err(Invalid::new("order_id", "is that of too many shops' orders; give shop_id too").into());
    }
    // With no part, it is false.
    let mut of_any = Condition::any();
    for (id, confirmed_at) in found {
        of_any = of_any.add(of_redemption(sql, id, confirmed_at).await?);
    }
    Ok(of_any.into())
}

async fn of_redemption(sql: &impl Reader, id: Uuid, confirmed_at: DateTime<Utc>) -> Result<Condition> {
    let refunds = refund::Entity::find().filter(refund::Column::RedemptionId.eq(id));
    let first_refunds = refunds.order_by_asc(refund::Column::CreatedAt).limit(MAX_TIMES_OF_ORDER);
    let refunded_at: Vec<DateTime<Utc>> =
        first_refunds.select_only().column(refund::Column::CreatedAt).into_tuple().all(sql).await?;
    let since = |time| Column::Id.gte(first_id_at(time));
    let at =
        |time| Condition::all().add(since(time)).add(Column::Id.lt(first_id_at(time + TimeDelta::microseconds(1))));
    let later_refunds = refunded_at.get(MAX_TIMES_OF_ORDER as usize - 1).copied().map(since);
    let amendments = amendment::Entity::find().filter(amendment::Column::RedemptionId.eq(id)).select_only();
    let amended_at: Vec<DateTime<Utc>> = amendments.column(amendment::Column::CreatedAt).into_tuple().all(sql).await?;
    let times =
        refunded_at.into_iter().chain(amended_at).map(at).fold(Condition::any().add(at(confirmed_at)), Condition::add);
    Ok(Condition::all().add(Column::RedemptionId.eq(id)).add(times.add_option(later_refunds)))
}

fn from_row(row: Model) -> Result<LedgerEntry> {
    let (kind, mut refund_id) = (row.kind.parse()?, row.refund_id);
    Ok(LedgerEntry {
        amendment_id: refund_id.take_if(|_| kind == EntryKind::Amendment),
        id: row.id.into(),
        kind,
        occurred_at: row.occurred_at,
        order_id: row.order_id,
        redemption_id: row.redemption_id.into(),
        refund_id,
        line_id: row.line_id,
        shop_id: row.shop_id,
        template_id: row.template_id.into(),
        coupon_id: row.coupon_id.into(),
        funder: row.funder.parse()?,
        currency: row.currency,
        amount: row.amount,
    })
}
