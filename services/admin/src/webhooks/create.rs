//! The two requests that give a secret.

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::OwnerAccess;
use domain::events::event_log::EventPattern;
use domain::events::webhook::{Webhook, WebhookContentType};
use domain::id::WebhookId;
use domain::input::{ExternalId, List};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::{Database, Outcome, Txn};
use utoipa::ToSchema;
use webhooks::{Sender, new_secret};

use crate::audit::Action;
use crate::shops;

pub type Types = List<EventPattern, 50>;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub url: String,
    /// Leave it out for every type.
    #[schema(value_type = Option<Vec<EventPattern>>, min_items = 1, max_items = 50)]
    pub types: Option<Types>,
    /// `application/json` when left out.
    pub content_type: Option<WebhookContentType>,
    /// A shop key may leave it out. An operator leaves it out to get the events of every shop.
    pub shop_id: Option<ExternalId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookWithSecret {
    #[serde(flatten)]
    pub webhook: Webhook,
    /// Shown this once. Null when the request is a repeat.
    pub secret: Option<String>,
}

/// Adds a webhook. It gets the events from now on.
#[service_kit::route(
    tag = "events",
    request_body = NewWebhook,
    responses((status = 201, description = "The webhook.", body = WebhookWithSecret)),
    refusals(shop_not_found, too_many_webhooks),
    example(body = r#"{"url": "$YOUR_URL", "types": ["couponry.redemption.*"]}"#, gives = "WEBHOOK"),
)]
#[post("/webhooks")]
pub async fn create_webhook(
    caller: OwnerAccess,
    db: Data<Database>,
    sender: Data<Sender>,
    key: IdempotencyKey,
    body: JsonBody<NewWebhook>,
) -> Result<Reply<WebhookWithSecret>, Problem> {
    create(&db, &sender, &caller, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    sender: &Sender,
    caller: &OwnerAccess,
    key: &IdempotencyKey,
    request: &NewWebhook,
) -> Result<Outcome<WebhookWithSecret>, Problem> {
    let shop_id = &request.shop_id.clone().map(String::from).or_else(|| caller.shop_id.clone());
    caller.check_owner("shop", shop_id.as_deref())?;
    let (url, types) = (&checked_url(sender, &request.url)?, &checked_types(request.types.as_ref())?);
    let create = |txn: Txn| async move {
        shops::check_exists(&txn, shop_id.as_deref()).await?;
        let secret = new_secret();
        let record = store::events::webhooks::insert(
            &txn,
            shop_id.clone(),
            url.clone(),
            types.clone(),
            request.content_type.unwrap_or_default(),
            secret.clone(),
        )
        .await?;
        Action::on_webhook("webhook.created", &record).record(&txn, caller, request).await?;
        shown_once(Outcome::created, store::events::webhooks::view(&txn, record).await?, secret)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

pub(super) fn checked_url(sender: &Sender, url: &str) -> Result<String, Problem> {
    sender.check_url(url).map_err(|reason| Problem::invalid("url", reason))
}

pub(super) fn checked_types(types: Option<&Types>) -> Result<Option<Vec<EventPattern>>, Problem> {
    match types {
        Some(types) if types.is_empty() => {
            Err(Problem::invalid("types", "must hold a type, or be null for every type"))
        }
        types => Ok(types.map(|types| types.to_vec())),
    }
}

/// Gives a webhook a new secret. For 24 hours, the old one signs each delivery too.
#[service_kit::route(
    tag = "events",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The webhook.", body = WebhookWithSecret)),
    refusals(webhook_not_found),
    example(id = "$WEBHOOK"),
)]
#[post("/webhooks/{id}/rotate-secret")]
pub async fn rotate_webhook_secret(
    caller: OwnerAccess,
    db: Data<Database>,
    id: Path<WebhookId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<WebhookWithSecret>, Problem> {
    rotate(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn rotate(
    db: &Database,
    caller: &OwnerAccess,
    id: WebhookId,
    key: &IdempotencyKey,
) -> Result<Outcome<WebhookWithSecret>, Problem> {
    let rotate = |txn: Txn| async move {
        let (mut record, secret) = (store::events::webhooks::lock(&txn, caller.scope(), id).await?, new_secret());
        record.rotate(secret.clone(), txn.now());
        store::events::webhooks::save(&txn, &record).await?;
        Action::on_webhook("webhook.rotated", &record).record(&txn, caller, &json!({})).await?;
        shown_once(Outcome::done, store::events::webhooks::view(&txn, record).await?, secret)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, rotate).await?)
}

fn shown_once(
    outcome: fn(WebhookWithSecret) -> store::Result<Outcome<WebhookWithSecret>>,
    webhook: Webhook,
    secret: String,
) -> store::Result<Outcome<WebhookWithSecret>> {
    outcome(WebhookWithSecret { webhook: webhook.clone(), secret: Some(secret) })?
        .repeating_as(&WebhookWithSecret { webhook, secret: None })
}
