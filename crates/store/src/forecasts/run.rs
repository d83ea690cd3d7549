//! Running forecasts. A process has one for as long as it renews its lease, and another starts it again if that ends.

use chrono::DateTime;
use chrono::TimeDelta;
use chrono::Utc;
use domain::forecast::{ForecastResult, ForecastStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select, UpdateMany};

use super::{from_row, replay, running};
use crate::Database;
use crate::Result;
use crate::ledger::first_id_at;
use crate::tables::forecast::{Column, Entity, Model};
use db::sql;

const MAX_ORDERS: usize = 1_000_000;
const MAX_ATTEMPTS: i64 = 3;
const LEASE: TimeDelta = TimeDelta::seconds(15);
const RENEWAL_PAUSE: std::time::Duration = std::time::Duration::from_secs(4);
const KEPT_FOR: TimeDelta = TimeDelta::days(7);

/// Gives whether there was one to run.
pub async fn run_next(db: &Database) -> Result<bool> {
    if next_free(db.now()).one(db).await?.is_none() {
        return Ok(false);
    }
    let Some(mut row) = take(db).await? else { return Ok(false) };
    let result = match row.draft.take().filter(|_| row.attempts < MAX_ATTEMPTS) {
        Some(draft) => {
            let (draft, forecast) = (serde_json::from_str(&draft)?, from_row(row.clone())?);
            let period = forecast.from..forecast.to;
            tokio::select! {
                result = replay(db, draft, (&period, forecast.time_zone), MAX_ORDERS) => Some(result?),
                Err(error) = keep_renewing(db, &row) => return Err(error),
            }
        }
        None => None,
    };
    finish(db, &row, result.as_ref()).await.map(|()| true)
}

/// Shops with the fewest running come first, so that one shop's queue does not keep the others waiting.
fn next_free(now: DateTime<Utc>) -> Select<Entity> {
    let of_its_shop = "(SELECT count(*) FROM forecasts AS other \
                       WHERE other.status = 'running' AND coalesce(other.shop_id, '') = coalesce(forecasts.shop_id, ''))";
    running().filter(Column::FreeAt.lte(now)).order_by_asc(Expr::cust(of_its_shop)).order_by_asc(Column::Id)
}

fn changing(row: &Model) -> UpdateMany<Entity> {
    Entity::update_many().filter(Column::Id.eq(row.id))
}

fn leasing(row: &Model, now: DateTime<Utc>) -> UpdateMany<Entity> {
    changing(row).col_expr(Column::FreeAt, Expr::val(now + LEASE))
}

/// Gives the row as it was.
async fn take(db: &Database) -> Result<Option<Model>> {
    let take = |txn| async move {
        let Some(row) = sql::for_writing_if_free(next_free(db.now())).one(&txn).await? else { return Ok(None) };
        leasing(&row, db.now()).col_expr(Column::Attempts, Expr::val(row.attempts + 1)).exec(&txn).await?;
        Ok(Some(row))
    };
    db.write(take).await
}

async fn keep_renewing(db: &Database, row: &Model) -> Result<()> {
    loop {
        tokio::time::sleep(RENEWAL_PAUSE).await;
        db.write(|txn| async move { Ok(leasing(row, db.now()).exec(&txn).await?) }).await?;
    }
}

async fn finish(db: &Database, row: &Model, result: Option<&ForecastResult>) -> Result<()> {
    let status = if result.is_some() { ForecastStatus::Completed } else { ForecastStatus::Failed };
    let finish = |txn| async move {
        let finish = (changing(row).filter(Column::Result.is_null()))
            .col_expr(Column::Status, Expr::val(status.as_ref()))
            .col_expr(Column::Draft, Expr::val(None::<String>))
            .col_expr(Column::Result, Expr::val(result.map(serde_json::to_string).transpose()?));
        finish.exec(&txn).await?;
        Ok(())
    };
    db.write(finish).await
}

pub async fn clear_old(db: &Database) -> Result<()> {
    let is_old = || Column::Id.lt(first_id_at(db.now() - KEPT_FOR));
    if Entity::find().filter(is_old()).one(db).await?.is_some() {
        db.write(|txn| async move { Ok(Entity::delete_many().filter(is_old()).exec(&txn).await?) }).await?;
    }
    Ok(())
}
