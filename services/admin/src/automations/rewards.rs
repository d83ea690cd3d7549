//! What an automation has given, and what it was refused.

use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::{MarketerAccess, ReportAccess};
use domain::automations::automation::AutomationResults;
use domain::automations::reward::{Reward, RewardStatus};
use domain::id::{AutomationId, RewardId};
use domain::page::{Limit, Page};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::OptionalBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::automations::{manage, rewards};
use store::{Database, Outcome, Txn};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::audit::Action;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RewardsQuery {
    status: Option<RewardStatus>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

/// Lists an automation's rewards, newest first.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path), RewardsQuery),
    responses((status = 200, description = "A page.", body = Page<Reward>)),
    refusals(automation_not_found),
    example(id = "$AUTOMATION"),
)]
#[get("/automations/{id}/rewards")]
pub async fn list_rewards(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
    query: Query<RewardsQuery>,
) -> Result<Json<Page<Reward>>, Problem> {
    let (automation, RewardsQuery { status, limit, cursor }) =
        (manage::find(&**db, caller.scope(), *id).await?, query.0);
    Ok(Json(rewards::list(&**db, automation.id, status, cursor, limit).await?))
}

/// Counts an automation's rewards.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The counts.", body = AutomationResults)),
    refusals(automation_not_found),
    example(id = "$AUTOMATION"),
)]
#[get("/automations/{id}/results")]
pub async fn get_automation_results(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
) -> Result<Json<AutomationResults>, Problem> {
    Ok(Json(rewards::results(&**db, manage::find(&**db, caller.scope(), *id).await?.id).await?))
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RetryRequest {
    /// Only this one.
    #[schema(value_type = Option<Uuid>)]
    pub reward_id: Option<RewardId>,
}

#[derive(Serialize, ToSchema)]
pub struct Retried {
    /// How many rewards are pending again.
    count: u64,
}

/// Tries the rewards again that the template has refused, as after more stock has been added.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    request_body = Option<RetryRequest>,
    responses((status = 202, description = "They are tried in the background.", body = Retried)),
    refusals(automation_not_found, automation_ended),
    example(id = "$AUTOMATION", body = "{}"),
)]
#[post("/automations/{id}/retry")]
pub async fn retry_rewards(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
    key: IdempotencyKey,
    body: OptionalBody<RetryRequest>,
) -> Result<Reply<Retried>, Problem> {
    retry(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn retry(
    db: &Database,
    caller: &MarketerAccess,
    id: AutomationId,
    key: &IdempotencyKey,
    request: &RetryRequest,
) -> Result<Outcome<Retried>, Problem> {
    let retry = |txn: Txn| async move {
        let (automation, count) = rewards::retry(&txn, caller.scope(), id, request.reward_id).await?;
        Action::new("automation.retried", id, automation.shop_id.as_deref())
            .record(&txn, caller, &Retried { count })
            .await?;
        Outcome::accepted(Retried { count })
    };
    Ok(db.write_once(caller.idempotency(key, request)?, retry).await?)
}
