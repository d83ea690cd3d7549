//! Announcing that unused coupons are about to expire.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use db::shards::locking;
use db::sql::Writes;
use domain::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use sea_orm::sea_query::LockBehavior;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::{from_row, update_of};
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::{announce, templates};
use crate::{Reader, Result, Txn};

const COUPONS_PER_STEP: u64 = 1000;
const PAUSE_WHILE_HELD: TimeDelta = TimeDelta::seconds(5);

fn due(now: DateTime<Utc>) -> Select<Entity> {
    Entity::find().filter(Column::RemindAt.lte(now)).order_by_asc(Column::RemindAt).limit(COUPONS_PER_STEP)
}

pub async fn next_due_at(sql: &impl Reader) -> Result<Option<DateTime<Utc>>> {
    let waiting = Entity::find().filter(Column::RemindAt.is_not_null()).order_by_asc(Column::RemindAt);
    Ok(waiting.select_only().column(Column::RemindAt).into_tuple().one(sql).await?)
}

/// Says whether more may be due.
pub async fn announce_due(txn: &Txn) -> Result<bool> {
    let coupons = locking::rows(txn, due(txn.now()), Some(LockBehavior::SkipLocked)).await?;
    let coupons = coupons.into_iter().map(from_row).collect::<Result<Vec<_>>>()?;
    let (now, is_full, mut writes) = (txn.now(), coupons.len() as u64 == COUPONS_PER_STEP, Writes::default());
    let row = |coupon: &CouponRecord| {
        let is_held = coupon.status_at(now) == CouponStatus::Held;
        update_of(CouponRecord { remind_at: is_held.then(|| now + PAUSE_WHILE_HELD), ..coupon.clone() })
    };
    writes.update(coupons.iter().map(row).collect());
    writes.run(txn).await?;
    let mut by_template = BTreeMap::<_, Vec<_>>::new();
    for coupon in coupons
        .into_iter()
        .filter(|it| it.status_at(now) == CouponStatus::Available && it.source != CouponSource::Automatic)
    {
        by_template.entry(coupon.template_id).or_default().push(coupon);
    }
    for (id, template) in templates::find_many(txn, by_template.keys().copied().collect()).await? {
        announce::coupons(txn, "expiring", &template, by_template.remove(&id).unwrap_or_default()).await?;
    }
    Ok(is_full)
}
