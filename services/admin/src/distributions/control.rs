//! Starting a dry run for real, rescheduling, finishing, cancelling, and revoking.

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::MarketerAccess;
use domain::files::distribution::{
    Distribution, DistributionRecord, DistributionStatus, DistributionWarning, FollowUp,
};
use domain::id::DistributionId;
use domain::input::Time;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::files::distributions;
use store::files::distributions::{chunks, overlap};
use store::offers::templates;
use store::{Database, Outcome, Txn};
use utoipa::IntoParams;

use super::launch::launch;
use super::read::find_own;
use crate::audit::Action;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct StartQuery {
    /// In place of the upload's.
    #[param(value_type = Option<DateTime<Utc>>)]
    #[serialize_always]
    pub send_at: Option<Time>,
    /// Grant to the whole list, even though this template has had it before.
    #[serde(default)]
    pub repeat: bool,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RescheduleQuery {
    /// The new time. Without one, the coupons are granted now.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub send_at: Option<Time>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Command {
    Start(StartQuery),
    Reschedule(RescheduleQuery),
    Finish,
    Cancel,
    Revoke,
}

/// Runs a dry run's rows for real, under the same id. They are kept for 7 days.
#[service_kit::route(
    tag = "distributions",
    params(StartQuery, ("id" = Uuid, Path)),
    responses((status = 202, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found, not_startable, template_ended, duplicate_distribution),
    example(id = "$DISTRIBUTION", query = "send_at=2098-01-01T09:00:00Z"),
)]
#[post("/distributions/{id}/start")]
pub async fn start_distribution(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
    key: IdempotencyKey,
    query: Query<StartQuery>,
    _: NoBody,
) -> Result<Reply<Distribution>, Problem> {
    control(&db, &caller, *id, &key, &Command::Start(query.0)).await.map(Reply)
}

/// Gives a scheduled distribution another time.
#[service_kit::route(
    tag = "distributions",
    params(RescheduleQuery, ("id" = Uuid, Path)),
    responses((status = 202, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found, not_scheduled, template_ended),
    example(id = "$DISTRIBUTION", query = "send_at=2098-02-01T09:00:00Z"),
)]
#[post("/distributions/{id}/reschedule")]
pub async fn reschedule_distribution(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
    key: IdempotencyKey,
    query: Query<RescheduleQuery>,
    _: NoBody,
) -> Result<Reply<Distribution>, Problem> {
    control(&db, &caller, *id, &key, &Command::Reschedule(query.0)).await.map(Reply)
}

/// Grants to the `unserved` rows of a distribution, once its template has more stock, more budget or a later end.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 202, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found, nothing_to_finish, template_ended, sold_out, budget_exhausted),
    example(id = "$YOUR_DISTRIBUTION"),
)]
#[post("/distributions/{id}/finish")]
pub async fn finish_distribution(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Distribution>, Problem> {
    control(&db, &caller, *id, &key, &Command::Finish).await.map(Reply)
}

/// Stops a distribution. What it has granted stays, and the rows that are left count as `cancelled`.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 202, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found),
    example(id = "$DISTRIBUTION"),
)]
#[post("/distributions/{id}/cancel")]
pub async fn cancel_distribution(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Distribution>, Problem> {
    control(&db, &caller, *id, &key, &Command::Cancel).await.map(Reply)
}

/// Stops a distribution, and revokes those of its coupons that are unused.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 202, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found),
    example(id = "$DISTRIBUTION"),
)]
#[post("/distributions/{id}/revoke")]
pub async fn revoke_distribution(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Distribution>, Problem> {
    control(&db, &caller, *id, &key, &Command::Revoke).await.map(Reply)
}

pub async fn control(
    db: &Database,
    caller: &MarketerAccess,
    id: DistributionId,
    key: &IdempotencyKey,
    command: &Command,
) -> Result<Outcome<Distribution>, Problem> {
    find_own(db, caller, id).await?;
    let apply = |txn| async move {
        let mut record = distributions::lock(&txn, id).await?;
        let (name, change) = match command {
            Command::Start(query) => ("distribution.started", start(&txn, &mut record, query).await?),
            Command::Reschedule(query) => {
                ("distribution.rescheduled", Some(reschedule(&txn, &mut record, query).await?))
            }
            Command::Finish => {
                let template = templates::lock(&txn, record.template_id).await?;
                let same_list = overlap::same_list(&txn, &record).await?;
                ("distribution.resumed", record.serve_the_rest(&template, &same_list, txn.now())?)
            }
            Command::Cancel => {
                let duplicates_left = chunks::duplicates_left(&txn, &record).await?;
                ("distribution.cancelled", record.cancel(duplicates_left, db.now()))
            }
            Command::Revoke => {
                let duplicates_left = chunks::duplicates_left(&txn, &record).await?;
                ("distribution.revoked", record.revoke(duplicates_left, db.now()))
            }
        };
        if let Some(follow_up) = change {
            distributions::save(&txn, &mut record, follow_up).await?;
            Action::on_distribution(name, &record).record(&txn, caller, command).await?;
        }
        let mut distribution = distributions::view(&txn, &record).await?;
        if matches!(command, Command::Cancel) && distribution.status == DistributionStatus::Completed && !record.dry_run
        {
            distribution.warnings.push(DistributionWarning::cancelled_too_late(record.granted));
        }
        Outcome::accepted(distribution)
    };
    Ok(db.write_once(caller.idempotency(key, command)?, apply).await?)
}

/// `None` if it has been started already.
async fn start(txn: &Txn, record: &mut DistributionRecord, query: &StartQuery) -> store::Result<Option<FollowUp>> {
    let send_at = query.send_at.map(Time::get);
    if record.is_started_already(send_at) {
        return Ok(None);
    }
    record.end_dry_run(send_at, txn.now())?;
    chunks::delete_report(txn, record.id).await?;
    launch(txn, record, query.repeat).await.map(Some)
}

async fn reschedule(txn: &Txn, record: &mut DistributionRecord, query: &RescheduleQuery) -> store::Result<FollowUp> {
    let template = templates::lock(txn, record.template_id).await?;
    Ok(record.reschedule(&template, query.send_at.map(Time::get), txn.now())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_hashed_as_the_release_hashes_them() {
        let commands = [Command::Start(serde_json::from_str("{}").unwrap()), Command::Cancel, Command::Revoke];

        assert_eq!(serde_json::to_string(&commands).unwrap(), r#"[{"send_at":null,"repeat":false},null,null]"#);
    }
}
