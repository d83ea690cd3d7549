//! Takes a draft through the stored orders of a period. It only reads.

use std::ops::Range;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use domain::reporting::forecast::{ForecastResult, Forecaster};
use domain::time_zone::TimeZone;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use uuid::Uuid;

use super::Draft;
use crate::orders::ledger::first_id_at;
use crate::orders::redemptions::past::{ORDERS_PER_READ, confirmed_among};
use crate::orders::tables::{redemption, redemption_shop};
use crate::{Reader, Result};

/// An order's id is made a moment after its time is read.
const ID_DELAY: TimeDelta = TimeDelta::minutes(1);

/// It stops after `max_orders`, counting holds that were never confirmed.
pub async fn replay(
    sql: &impl Reader,
    draft: Draft,
    (period, zone): (&Range<DateTime<Utc>>, TimeZone),
    max_orders: usize,
) -> Result<ForecastResult> {
    let shop_id = draft.template.terms.shop_id.clone();
    let mut forecaster = Forecaster::new(draft.template, draft.skus, zone);
    let mut ids = first_id_at(period.start.trunc_subsecs(3))..first_id_at(period.end + ID_DELAY);
    let (mut read, mut last_time) = (0, period.start);
    loop {
        let page = match &shop_id {
            Some(id) => {
                let of_shop = redemption_shop::Entity::find().filter(redemption_shop::Column::ShopId.eq(id));
                first_ids(sql, of_shop, redemption_shop::Column::RedemptionId, &ids).await?
            }
            None => first_ids(sql, redemption::Entity::find(), redemption::Column::Id, &ids).await?,
        };
        let Some(last) = page.last() else { return Ok(forecaster.finish(None)) };
        if read >= max_orders {
            return Ok(forecaster.finish(Some(last_time)));
        }
        for (_, order) in confirmed_among(sql, &page).await?.iter().filter(|(_, it)| period.contains(&it.created_at)) {
            forecaster.add(order);
            last_time = order.created_at;
        }
        (read, ids.start) = (read + page.len(), Uuid::from_u128(last.as_u128() + 1));
    }
}

async fn first_ids<E: EntityTrait>(
    sql: &impl Reader,
    rows: Select<E>,
    id: E::Column,
    ids: &Range<Uuid>,
) -> Result<Vec<Uuid>> {
    let within = rows.filter(id.gte(ids.start)).filter(id.lt(ids.end)).order_by_asc(id);
    Ok(within.select_only().column(id).limit(ORDERS_PER_READ as u64).into_tuple().all(sql).await?)
}
