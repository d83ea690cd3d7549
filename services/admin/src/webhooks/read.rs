use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::OwnerAccess;
use domain::events::webhook::{AttemptOutcome, Webhook, WebhookAttempt};
use domain::id::WebhookId;
use domain::page::{Limit, Page, PageQuery};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::events::webhooks;
use store::events::webhooks::attempts;
use utoipa::IntoParams;
use uuid::Uuid;

/// Lists webhooks, newest first.
#[service_kit::route(
    tag = "events",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<Webhook>)),
)]
#[get("/webhooks")]
pub async fn list_webhooks(
    caller: OwnerAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Webhook>>, Problem> {
    Ok(Json(list(&db, &caller, page.0).await?))
}

pub async fn list(db: &Database, caller: &OwnerAccess, page: PageQuery) -> store::Result<Page<Webhook>> {
    webhooks::list(db, caller.scope(), page.cursor, page.limit).await
}

/// Reads a webhook, with its lag and its last error.
#[service_kit::route(
    tag = "events",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The webhook.", body = Webhook)),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK"),
)]
#[get("/webhooks/{id}")]
pub async fn get_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    id: Path<WebhookId>,
) -> Result<Json<Webhook>, Problem> {
    Ok(Json(find(&db, &caller, *id).await?))
}

pub async fn find(db: &Database, caller: &OwnerAccess, id: WebhookId) -> store::Result<Webhook> {
    webhooks::view(db, webhooks::find(db, caller.scope(), id).await?).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AttemptQuery {
    pub outcome: Option<AttemptOutcome>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

/// Lists a webhook's latest attempts, newest first. 200 of each outcome are kept.
#[service_kit::route(
    tag = "events",
    params(AttemptQuery, ("id" = Uuid, Path)),
    responses((status = 200, description = "A page.", body = Page<WebhookAttempt>)),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK"),
)]
#[get("/webhooks/{id}/attempts")]
pub async fn list_webhook_attempts(
    caller: OwnerAccess,
    db: Data<Database>,
    id: Path<WebhookId>,
    query: Query<AttemptQuery>,
) -> Result<Json<Page<WebhookAttempt>>, Problem> {
    Ok(Json(list_attempts(&db, &caller, *id, query.0).await?))
}

pub async fn list_attempts(
    db: &Database,
    caller: &OwnerAccess,
    id: WebhookId,
    query: AttemptQuery,
) -> store::Result<Page<WebhookAttempt>> {
    webhooks::find(db, caller.scope(), id).await?;
    attempts::list(db, id, query.outcome, query.cursor, query.limit).await
}
