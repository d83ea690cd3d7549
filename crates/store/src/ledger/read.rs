//! Reading the ledger's entries.

use chrono::{DateTime, Utc};
use domain::id::{LedgerEntryId, TemplateId};
use domain::ledger::LedgerEntry;
use domain::page::{Limit, Page};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use super::first_id_at;
use crate::tables::ledger_entry::{Column, Entity, Model};
use crate::{Reader, Result, ShopScope};

pub struct Filter<'a> {
    pub from: Option<DateTime<Utc>>,
    /// Exclusive. It must not be later than a time that [`super::seal()`] gave, or entries may yet appear before it.
    pub to: DateTime<Utc>,
    pub shop_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
}

/// A page of entries, oldest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<LedgerEntryId>,
    limit: Limit,
) -> Result<Page<LedgerEntry>> {
    let entries = scope
        .narrow(Entity::find(), Column::ShopId)
        .filter(Column::Id.lt(first_id_at(filter.to)))
        .apply_if(filter.from, |select, from| select.filter(Column::Id.gte(first_id_at(from))))
        .apply_if(filter.shop_id, |select, id| select.filter(Column::ShopId.eq(id)))
        .apply_if(filter.template_id, |select, id| select.filter(Column::TemplateId.eq(id.0)))
        .apply_if(cursor, |select, cursor| select.filter(Column::Id.gt(cursor.0)));
    let rows = entries.order_by_asc(Column::Id).limit(limit.rows_to_fetch()).all(sql).await?;
    Page::new(rows, limit, |row| row.id).try_map(from_row)
}

fn from_row(row: Model) -> Result<LedgerEntry> {
    Ok(LedgerEntry {
        id: row.id.into(),
        kind: row.kind.parse()?,
        occurred_at: row.occurred_at,
        order_id: row.order_id,
        redemption_id: row.redemption_id.into(),
        refund_id: row.refund_id,
        line_id: row.line_id,
        shop_id: row.shop_id,
        template_id: row.template_id.into(),
        coupon_id: row.coupon_id.into(),
        funder: row.funder.parse()?,
        currency: row.currency,
        amount: row.amount,
    })
}
