//! A worker's round of deliveries for one webhook: what is due, and what happened.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Writes;
use domain::events::event_log::EventCursor;
use domain::events::webhook::{Retry, WebhookAttempt};
use domain::id::WebhookId;
use sea_orm::ActiveValue::Unchanged;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use serde_json::json;

use super::{WebhookRecord, attempts};
use crate::events::event_log;
use crate::events::tables::webhook::{Column, Entity};
use crate::events::tables::{webhook_given_up as given_up, webhook_retry as retry};
use crate::platform::jobs::{AT_ONCE, Wanted};
use crate::platform::{jobs, outbox};
use crate::{Reader, Result, Txn};

/// Enqueues the job of each webhook that may hear of events which these shops may see.
pub async fn enqueue_hearers(txn: &Txn, shop_ids: Vec<String>) -> Result<()> {
    let may_hear = Column::ShopId.is_null().or(sql::any_of(txn, Column::ShopId, shop_ids));
    let enabled = Entity::find().filter(may_hear).filter(Column::DisabledBecause.is_null()).select_only();
    let hearers = enabled.columns([Column::Id, Column::ShopId, Column::PausedUntil]).into_tuple().all(txn).await?;
    let wanted = |(subject, shop_id, paused_until): (_, _, Option<_>)| Wanted {
        subject,
        shop_id,
        due_at: paused_until.unwrap_or(AT_ONCE),
    };
    jobs::enqueue_all(txn, super::JOB, hearers.into_iter().map(wanted).collect()).await
}

pub async fn first_retry_at(sql: &impl Reader, id: WebhookId) -> Result<Option<DateTime<Utc>>> {
    let own = retry::Entity::find().filter(retry::Column::WebhookId.eq(id.0)).order_by_asc(retry::Column::DueAt);
    Ok(own.select_only().column(retry::Column::DueAt).into_tuple().one(sql).await?)
}

pub async fn due_retries(sql: &impl Reader, id: WebhookId, limit: u64) -> Result<Vec<Retry>> {
    let due =
        retry::Entity::find().filter(retry::Column::WebhookId.eq(id.0)).filter(retry::Column::DueAt.lte(sql.now()));
    let from_row = |retry::Model { entry, event_index: index, failures, first_failed_at, due_at, .. }| Retry {
        place: EventCursor { entry, index },
        failures,
        first_failed_at,
        due_at,
    };
    let in_order = due
        .order_by_asc(retry::Column::DueAt)
        .order_by_asc(retry::Column::Entry)
        .order_by_asc(retry::Column::EventIndex);
    Ok(in_order.limit(limit).all(sql).await?.into_iter().map(from_row).collect())
}

pub async fn has_more_retries_than(sql: &impl Reader, id: WebhookId, count: u64) -> Result<bool> {
    Ok(retry::Entity::find().filter(retry::Column::WebhookId.eq(id.0)).offset(count).one(sql).await?.is_some())
}

#[derive(Default)]
pub struct Results {
    pub attempts: Vec<WebhookAttempt>,
    pub retries: Vec<Retry>,
    /// The earlier retries that have succeeded, or are given up on.
    pub settled: Vec<EventCursor>,
    pub given_up: Vec<EventCursor>,
    /// Whether a receiver that was down has answered again, so that no retry need wait any longer.
    pub has_recovered: bool,
}

/// False if the webhook has been written since `record` was read, by its owner or by another worker. Nothing is recorded then.
/// Otherwise, `record` is out of date until it has [`WebhookRecord::note_written`].
pub async fn record(txn: &Txn, record: &WebhookRecord, results: &Results) -> Result<bool> {
    let unchanged = Entity::find_by_id(record.id.0).filter(Column::Turn.eq(record.turn));
    let Some(before) = sql::for_writing(unchanged).one(txn).await? else { return Ok(false) };
    if let (None, Some(reason)) = (before.disabled_because, record.health.disabled_because) {
        // Without its URL, which may hold a token, and which only owners may read.
        let data =
            json!({"id": record.id, "shop_id": record.shop_id, "disabled_because": reason, "version": record.turn + 1});
        outbox::announce(txn, "webhook.disabled", record.id, &data, record.shop_id.as_deref()).await?;
    }
    super::overwrite(txn, record).await?;
    let (webhook_id, mut writes) = (record.id.0, Writes::default());
    let key = |place: &EventCursor| retry::ActiveModel {
        webhook_id: Unchanged(webhook_id),
        entry: Unchanged(place.entry),
        event_index: Unchanged(place.index),
        ..Default::default()
    };
    writes.delete(results.settled.iter().map(key).collect());
    writes.run(txn).await?;
    if !results.given_up.is_empty() {
        note_given_up(txn, record.id, &results.given_up).await?;
    }
    if results.has_recovered {
        let waiting = retry::Entity::update_many().filter(retry::Column::WebhookId.eq(webhook_id));
        waiting.col_expr(retry::Column::DueAt, Expr::val(DateTime::UNIX_EPOCH)).exec(txn).await?;
    }
    if !results.retries.is_empty() {
        let scheduled_at = txn.now();
        let row = |&Retry { place: EventCursor { entry, index }, failures, first_failed_at, due_at }| {
            retry::Model { webhook_id, entry, event_index: index, failures, first_failed_at, scheduled_at, due_at }
                .into_active_model()
        };
        let mut replace =
            OnConflict::columns([retry::Column::WebhookId, retry::Column::Entry, retry::Column::EventIndex]);
        replace.update_columns([
            retry::Column::Failures,
            retry::Column::FirstFailedAt,
            retry::Column::ScheduledAt,
            retry::Column::DueAt,
        ]);
        retry::Entity::insert_many(results.retries.iter().map(row))
            .on_conflict(replace)
            .exec_without_returning(txn)
            .await?;
    }
    attempts::add(txn, record.id, &results.attempts).await.map(|()| true)
}

async fn note_given_up(txn: &Txn, id: WebhookId, places: &[EventCursor]) -> Result<()> {
    use given_up::{Column, Entity, Model};
    let own = Entity::delete_many().filter(Column::WebhookId.eq(id.0));
    own.filter(Column::Entry.lte(event_log::cleared(txn).await?)).exec(txn).await?;
    let row = |place: &EventCursor| Model { webhook_id: id.0, entry: place.entry, event_index: place.index };
    Ok(sql::insert(txn, places.iter().map(row).collect::<Vec<_>>()).await?)
}
