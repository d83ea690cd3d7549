//! Starting a dry run for real, cancelling, and revoking.

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::ShopAccess;
use domain::Refusal;
use domain::distribution::Distribution;
use domain::distribution::DistributionStatus::{Cancelled, Completed, Revoked, Revoking, Running, Scheduled};
use domain::input::Time;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::query::Query;
use store::tables::distribution::Model;
use store::tables::distribution_report;
use store::{Database, Txn, distributions};
use utoipa::IntoParams;
use uuid::Uuid;

use crate::audit::Action;

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StartQuery {
    /// In place of the upload's.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub send_at: Option<Time>,
    /// Distribute the file even though this template has had it before.
    #[serde(default)]
    pub repeat: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Command {
    Start(StartQuery),
    Cancel,
    Revoke,
}

/// Runs a dry run's rows for real, under the same id. They are kept for 7 days.
#[utoipa::path(tag = "distributions", params(StartQuery), responses((status = 202, description = "The distribution.", body = Distribution)))]
#[post("/distributions/{id}/start")]
pub async fn start_distribution(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    query: Query<StartQuery>,
    _: NoBody,
) -> Result<Reply, Problem> {
    control(&db, &caller, *id, &key, &Command::Start(query.0)).await
}

/// Stops a distribution. What it has granted stays, and the rows that are left count as `cancelled`.
#[utoipa::path(tag = "distributions", responses((status = 202, description = "The distribution.", body = Distribution)))]
#[post("/distributions/{id}/cancel")]
pub async fn cancel_distribution(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    control(&db, &caller, *id, &key, &Command::Cancel).await
}

/// Stops a distribution, and revokes those of its coupons that are unused.
#[utoipa::path(tag = "distributions", responses((status = 202, description = "The distribution.", body = Distribution)))]
#[post("/distributions/{id}/revoke")]
pub async fn revoke_distribution(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    control(&db, &caller, *id, &key, &Command::Revoke).await
}

pub async fn control(
    db: &Database,
    caller: &ShopAccess,
    id: Uuid,
    key: &IdempotencyKey,
    command: &Command,
) -> Result<Reply, Problem> {
    super::find_own(db, caller, id).await?;
    let apply = |txn| async move {
        let mut row = distributions::lock(&txn, id).await?;
        let version = row.version;
        let name = match command {
            Command::Start(query) => start(&txn, &mut row, query).await.map(|()| "distribution.started")?,
            Command::Cancel => cancel(&txn, &mut row).await.map(|()| "distribution.cancelled")?,
            Command::Revoke => revoke(&txn, &mut row).await.map(|()| "distribution.revoked")?,
        };
        if row.version != version {
            Action::on_distribution(name, &row).record(&txn, caller, command).await?;
        }
        Ok(Reply::accepted(&distributions::from_row(&row)?)?)
    };
    Ok(db.write_once(caller.idempotency(key, command)?, apply).await?)
}

async fn start(txn: &Txn, row: &mut Model, query: &StartQuery) -> store::Result<()> {
    let is_under_way = row.is(Scheduled) || row.is(Running) || row.is(Completed);
    let is_repeat = row.was_rehearsed && query.send_at.is_none_or(|send_at| Some(send_at.get()) == row.send_at);
    if is_repeat && is_under_way {
        return Ok(());
    }
    if !row.is_startable() {
        return Err(Refusal::NotStartable.into());
    }
    distribution_report::Entity::delete_many()
        .filter(distribution_report::Column::DistributionId.eq(row.id))
        .exec(txn)
        .await?;
    (row.dry_run, row.was_rehearsed) = (false, true);
    (row.granted, row.skipped, row.rejected, row.next_chunk) = (0, 0, 0, 0);
    (row.started_at, row.finished_at) = (None, None);
    row.send_at = query.send_at.map(Time::get).or(row.send_at);
    super::launch::launch(txn, row, query.repeat).await
}

async fn cancel(txn: &Txn, row: &mut Model) -> store::Result<()> {
    if row.is(Scheduled) || row.is(Running) { distributions::finish(txn, row, Cancelled).await } else { Ok(()) }
}

async fn revoke(txn: &Txn, row: &mut Model) -> store::Result<()> {
    if row.is(Revoking) || row.is(Revoked) {
        Ok(())
    } else if row.dry_run || row.granted == 0 {
        distributions::finish(txn, row, Revoked).await
    } else {
        row.stop_as(Revoking);
        distributions::save_and_continue(txn, row).await
    }
}
