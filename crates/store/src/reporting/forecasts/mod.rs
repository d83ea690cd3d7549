//! Forecasts: asked for by a merchant, run in the background, and kept for a week.

mod replay;

use std::ops::Range;

use chrono::{DateTime, Utc};
use db::sql;
use domain::Refusal;
use domain::id::ForecastId;
use domain::offers::skus::Skus;
use domain::offers::template::Template;
use domain::reporting::forecast::{CAVEAT, Forecast, ForecastResult, ForecastStatus};
use domain::time_zone::TimeZone;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};
use serde::{Deserialize, Serialize};

pub use self::replay::replay;
use crate::orders::ledger::first_id_at;
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::reporting::tables::forecast::{Column, Entity, Model};
use crate::{Error, Reader, Result, ShopScope, Txn, locks};

/// Its subject is the forecast.
pub const JOB: Kind = Kind("run_forecasts");
const MAX_RUNNING: u64 = 5;

/// A template that is not saved.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub template: Template,
    pub skus: Option<Skus>,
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
        created_at: now,
    };
    sql::insert(txn, [row.clone()]).await?;
    jobs::enqueue(txn, JOB, row.id, row.shop_id.as_deref(), AT_ONCE).await?;
    from_row(row)
}

pub async fn find(sql: &impl Reader, scope: ShopScope<'_>, id: ForecastId) -> Result<Forecast> {
    let own = scope.narrow(Entity::find().filter(Column::Id.eq(id.0)), Column::ShopId);
    from_row(own.one(sql).await?.ok_or(Error::NotFound("forecast"))?)
}

/// Gives its [`Draft`] too, as JSON. `None` if it has ended.
pub async fn find_running(sql: &impl Reader, id: ForecastId) -> Result<Option<(Forecast, String)>> {
    let Some(mut row) = running().filter(Column::Id.eq(id.0)).one(sql).await? else { return Ok(None) };
    let draft_as_json = row.draft.take().unwrap_or_default();
    Ok(Some((from_row(row)?, draft_as_json)))
}

/// With no result, it has failed.
pub async fn finish(txn: &Txn, id: ForecastId, result: Option<&ForecastResult>) -> Result<()> {
    let status = if result.is_some() { ForecastStatus::Completed } else { ForecastStatus::Failed };
    let finish = (Entity::update_many().filter(Column::Id.eq(id.0)))
        .col_expr(Column::Status, Expr::val(status.as_ref()))
        .col_expr(Column::Draft, Expr::val(None::<String>))
        .col_expr(Column::Result, Expr::val(result.map(serde_json::to_string).transpose()?));
    finish.exec(txn).await?;
    Ok(())
}

pub async fn delete_made_before(txn: &Txn, time: DateTime<Utc>) -> Result<()> {
    Entity::delete_many().filter(Column::Id.lt(first_id_at(time))).exec(txn).await?;
    Ok(())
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
