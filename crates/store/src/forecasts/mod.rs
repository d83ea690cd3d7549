//! Forecasts: asked for by a merchant, run in the background, and kept for a week.

mod replay;
pub mod run;

use std::ops::Range;

use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::forecast::{CAVEAT, Forecast, ForecastStatus};
use domain::id::ForecastId;
use domain::pricing::SkuSet;
use domain::template::Template;
use domain::time_zone::TimeZone;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};
use serde::{Deserialize, Serialize};

pub use self::replay::replay;
use crate::Error;
use crate::Reader;
use crate::Result;
use crate::ShopScope;
use crate::Txn;
use crate::locks;
use crate::tables::forecast::{Column, Entity, Model};
use db::sql;

const MAX_RUNNING: u64 = 5;

/// A template that is not saved.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub template: Template,
    pub skus: Option<SkuSet>,
}

pub async fn insert(txn: &Txn, draft: &Draft, period: &Range<DateTime<Utc>>, zone: TimeZone) -> Result<Forecast> {
    let (shop_id, now) = (draft.template.terms.shop_id.clone(), txn.now());
    sql::lock(txn, locks::FORECASTS, shop_id.as_deref().unwrap_or_default().as_bytes()).await?;
    if sql::reaches(txn, running().filter(sql::equals_or_null(Column::ShopId, shop_id.as_deref())), MAX_RUNNING).await?
    {
        return Err(Refusal::TooManyForecasts.into());
    }
    let row = Model {
        id: txn.new_id(),
        shop_id,
        status: ForecastStatus::Running.as_ref().to_owned(),
        draft: Some(serde_json::to_string(draft)?),
        period_start: period.start,
        period_end: period.end,
        time_zone: zone.name().to_owned(),
        result: None,
        attempts: 0,
        free_at: DateTime::UNIX_EPOCH,
        created_at: now,
    };
    sql::insert(txn, [row.clone()]).await?;
    from_row(row)
}

pub async fn find(sql: &impl Reader, scope: ShopScope<'_>, id: ForecastId) -> Result<Forecast> {
    let own = scope.narrow(Entity::find().filter(Column::Id.eq(id.0)), Column::ShopId);
    from_row(own.one(sql).await?.ok_or(Error::NotFound("forecast"))?)
}

/// The status is not bound, so that the index of running forecasts can be used.
fn running() -> Select<Entity> {
    Entity::find().filter(Expr::cust("status = 'running'"))
}

fn from_row(row: Model) -> Result<Forecast> {
    Ok(Forecast {
        id: row.id.into(),
        shop_id: row.shop_id,
        status: row.status.parse()?,
        from: row.period_start,
        to: row.period_end,
        time_zone: row.time_zone.parse().unwrap_or_default(),
        result: row.result.as_deref().map(serde_json::from_str).transpose()?,
        caveat: CAVEAT.to_owned(),
        created_at: row.created_at,
    })
}
