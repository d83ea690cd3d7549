use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, patch, post};
use auth::OwnerAccess;
use domain::events::event::{CloudEvent, Event};
use domain::events::event_log::{EventCursor, EventPattern};
use domain::events::webhook::{DisabledBecause, Webhook, WebhookAttempt, WebhookContentType, WebhookStatus};
use domain::id::WebhookId;
use domain::input::{Time, given};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::events::event_log;
use store::events::webhooks::attempts;
use store::{Database, Outcome, Txn};
use utoipa::ToSchema;
use webhooks::Sender;

use super::create::{Types, checked_types, checked_url};
use crate::audit::Action;

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookPatch {
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub url: Option<String>,
    /// Null for every type.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<EventPattern>>, min_items = 1, max_items = 50)]
    pub types: Option<Option<Types>>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub content_type: Option<WebhookContentType>,
    /// A webhook that is enabled again goes on from where it stopped.
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub status: Option<WebhookStatus>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    /// An RFC 3339 time, or a cursor of the list of events.
    pub from: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Change {
    Patch(WebhookPatch),
    Replay(ReplayRequest),
}

/// Changes a webhook, disables it or enables it again.
#[service_kit::route(
    tag = "events",
    params(("id" = Uuid, Path)),
    request_body = WebhookPatch,
    responses((status = 200, description = "The webhook.", body = Webhook)),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK", body = r#"{"status": "enabled"}"#),
)]
#[patch("/webhooks/{id}")]
pub async fn update_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    sender: Data<Sender>,
    id: Path<WebhookId>,
    body: JsonBody<WebhookPatch>,
) -> Result<Reply<Webhook>, Problem> {
    change(&db, &sender, &caller, *id, &IdempotencyKey::default(), &Change::Patch(body.0)).await.map(Reply)
}

/// Sends a webhook its events again, from a time or a cursor on.
#[service_kit::route(
    tag = "events",
    params(("id" = Uuid, Path)),
    request_body = ReplayRequest,
    responses((status = 200, description = "The webhook.", body = Webhook)),
    refusals(webhook_not_found, cursor_expired),
    example(id = "$WEBHOOK", body = r#"{"from": "2026-01-01T00:00:00Z"}"#),
)]
#[post("/webhooks/{id}/replay")]
pub async fn replay_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    sender: Data<Sender>,
    id: Path<WebhookId>,
    key: IdempotencyKey,
    body: JsonBody<ReplayRequest>,
) -> Result<Reply<Webhook>, Problem> {
    change(&db, &sender, &caller, *id, &key, &Change::Replay(body.0)).await.map(Reply)
}

pub async fn change(
    db: &Database,
    sender: &Sender,
    caller: &OwnerAccess,
    id: WebhookId,
    key: &IdempotencyKey,
    change: &Change,
) -> Result<Outcome<Webhook>, Problem> {
    let (action, patch, from) = match change {
        Change::Patch(patch) => ("webhook.updated", patch, None),
        Change::Replay(request) => {
            ("webhook.replayed", &WebhookPatch::default(), Some(start_of_replay(db, &request.from).await?))
        }
    };
    let url = &patch.url.as_deref().map(|url| checked_url(sender, url)).transpose()?;
    let types: &Option<Option<Vec<EventPattern>>> =
        &patch.types.as_ref().map(|types| checked_types(types.as_ref())).transpose()?;
    let apply = |txn: Txn| async move {
        let mut record = store::events::webhooks::lock(&txn, caller.scope(), id).await?;
        let has_moved = url.as_ref().is_some_and(|url| *url != record.url);
        record.url = url.clone().unwrap_or(record.url);
        record.types = types.clone().unwrap_or(record.types);
        record.content_type = patch.content_type.unwrap_or(record.content_type);
        if let Some(from) = from {
            store::events::webhooks::rewind(&txn, &mut record, from).await?;
        }
        match (patch.status, record.health.disabled_because) {
            (Some(WebhookStatus::Disabled), None) => record.health.disabled_because = Some(DisabledBecause::Requested),
            (Some(WebhookStatus::Enabled), _) => store::events::webhooks::resume(&txn, &mut record).await?,
            (None, None) if has_moved => store::events::webhooks::resume(&txn, &mut record).await?,
            _ => {}
        }
        store::events::webhooks::save(&txn, &record).await?;
        Action::on_webhook(action, &record).record(&txn, caller, change).await?;
        Outcome::done(store::events::webhooks::view(&txn, record).await?)
    };
    Ok(db.write_once(caller.idempotency(key, change)?, apply).await?)
}

/// Whether a replay would find anything to send.
pub async fn has_events_for(
    db: &Database,
    caller: &OwnerAccess,
    id: WebhookId,
    request: &ReplayRequest,
) -> Result<bool, Problem> {
    let record = store::events::webhooks::find(db, caller.scope(), id).await?;
    let found = event_log::read(db, record.audience(), start_of_replay(db, &request.from).await?, 1).await?;
    Ok(found.has_more || !found.events.is_empty())
}

async fn start_of_replay(db: &Database, from: &str) -> Result<EventCursor, Problem> {
    match (Time::try_from(from.to_owned()), EventCursor::try_from(from.to_owned())) {
        (Ok(time), _) => Ok(EventCursor::after_entry(event_log::last_before(db, time.get()).await?)),
        (_, Ok(cursor)) => crate::events::check_cursor(db, "from", cursor).await.map(|()| cursor),
        _ => {
            Err(Problem::invalid("from", "must be an RFC 3339 time with an offset, or a cursor of the list of events"))
        }
    }
}

/// Deletes a webhook.
#[service_kit::route(
    tag = "events",
    params(("id" = Uuid, Path)),
    responses((status = 204, description = "It is deleted.")),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK"),
)]
#[delete("/webhooks/{id}")]
pub async fn delete_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    id: Path<WebhookId>,
) -> Result<HttpResponse, Problem> {
    delete(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn delete(db: &Database, caller: &OwnerAccess, id: WebhookId) -> store::Result<()> {
    let delete = |txn: Txn| async move {
        let record = store::events::webhooks::lock(&txn, caller.scope(), id).await?;
        store::events::webhooks::delete(&txn, id).await?;
        Action::on_webhook("webhook.deleted", &record).record(&txn, caller, &json!({"url": record.url})).await
    };
    db.write(delete).await
}

/// Sends the event `couponry.webhook.test` at once, and only once. It is not in the log.
#[service_kit::route(
    tags = ["events", "read-only"],
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "What came of it.", body = WebhookAttempt)),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK"),
)]
#[post("/webhooks/{id}/test")]
pub async fn test_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    sender: Data<Sender>,
    id: Path<WebhookId>,
    _: NoBody,
) -> Result<Json<WebhookAttempt>, Problem> {
    send_test(&db, &sender, &caller, *id, None).await.map(Json)
}

/// `url` takes the place of the one that is saved.
pub async fn send_test(
    db: &Database,
    sender: &Sender,
    caller: &OwnerAccess,
    id: WebhookId,
    url: Option<&str>,
) -> Result<WebhookAttempt, Problem> {
    let mut record = store::events::webhooks::find(db, caller.scope(), id).await?;
    if let Some(url) = url {
        record.url = checked_url(sender, url)?;
    }
    let event =
        Event::new(id, &json!({"id": id, "version": 1}), &record.shop_id, db.new_id()).map_err(Problem::internal)?;
    let sent = &[sender.send(&record, &CloudEvent::new("webhook.test", db.now(), event)).await.0];
    let keep = |txn: Txn| async move {
        store::events::webhooks::lock(&txn, caller.scope(), id).await?;
        attempts::add(&txn, id, sent).await
    };
    db.write(keep).await?;
    Ok(sent[0].clone())
}
