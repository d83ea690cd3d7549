//! Reading refunds.

use chrono::{DateTime, Utc};
use domain::Invalid;
use domain::id::RedemptionId;
use domain::input::{ExternalId, Time};
use domain::orders::refund::Refund;
use domain::page::{Limit, Page};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use crate::orders::tables::refund::{Column, Entity};
use crate::{Reader, Result, paging};

/// A redemption's first refunds, oldest first.
pub async fn first_of(sql: &impl Reader, id: RedemptionId, limit: u64) -> Result<Vec<Refund>> {
    let refunds = Entity::find().filter(Column::RedemptionId.eq(id.0)).order_by_asc(Column::CreatedAt).limit(limit);
    refunds.all(sql).await?.iter().map(|row| Ok(serde_json::from_str(&row.reply)?)).collect()
}

/// A page of a redemption's refunds, newest first. The cursor is the last one's time, and its `refund_id` in hexadecimal.
pub async fn list(sql: &impl Reader, id: RedemptionId, cursor: Option<&str>, limit: Limit) -> Result<Page<Refund>> {
    let after =
        cursor.map(|cursor| read_cursor(cursor).ok_or(Invalid::new("cursor", "is not one that this list gave")));
    let refunds =
        Entity::find().filter(Column::RedemptionId.eq(id.0)).apply_if(after.transpose()?, |select, (time, last)| {
            select.filter(
                Column::CreatedAt.lt(time).or(Column::CreatedAt.eq(time).and(Column::RefundId.lt(last.as_str()))),
            )
        });
    let in_order = refunds.order_by_desc(Column::CreatedAt).order_by_desc(Column::RefundId);
    let limit =
        paging::limit_by_size(sql, in_order.clone(), "octet_length(request) + octet_length(reply)", limit).await?;
    let page = Page::new(in_order.limit(limit.rows_to_fetch()).all(sql).await?, limit, |row| {
        format!("{}-{}", row.created_at.timestamp_micros(), hex::encode(&row.refund_id))
    });
    page.try_map(|row| Ok(serde_json::from_str(&row.reply)?))
}

fn read_cursor(cursor: &str) -> Option<(DateTime<Utc>, ExternalId)> {
    let (micros, refund_id) = cursor.split_once('-')?;
    let time = Time::try_from(DateTime::from_timestamp_micros(micros.parse().ok()?)?).ok()?;
    Some((time.get(), String::from_utf8(hex::decode(refund_id).ok()?).ok()?.try_into().ok()?))
}

/// What one shop may know of some refunds of one order.
pub async fn parts_of(sql: &impl Reader, refunds: Vec<Refund>, shop_id: &str) -> Result<Vec<Refund>> {
    let ids = Vec::from_iter(refunds.first().map(|refund| refund.redemption_id.0));
    let Some((_, order)) = super::past::confirmed_among(sql, &ids).await?.pop() else { return Ok(Vec::new()) };
    Ok(refunds
        .into_iter()
        .map(|it| (order.after(it.after_amendments).0, it))
        .map(|(cart, it)| it.part_of(cart, shop_id))
        .collect())
}
