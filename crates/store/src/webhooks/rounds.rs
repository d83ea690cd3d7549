//! A worker's round of deliveries for one webhook: take it, send, and record what happened.

use chrono::Utc;
use chrono::{DateTime, TimeDelta};
use domain::event_log::EventCursor;
use domain::id::WebhookId;
use domain::webhook::{Retry, WebhookAttempt};
use sea_orm::ActiveValue::Unchanged;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::{WebhookRecord, attempts};
use crate::tables::webhook::{Column, Entity, Model};
use crate::tables::{event_log_shop as shop, webhook_retry as retry};
use crate::{Reader, Result, Txn, event_log};
use db::sql;
use db::sql::Writes;

/// A worker renews it while it is sending.
const LEASE: TimeDelta = TimeDelta::seconds(10);

/// Those that have something to send, and that no worker has. Those that have been left longest come first.
pub async fn due_ids(sql: &impl Reader, limit: u64) -> Result<Vec<WebhookId>> {
    let now = sql.now();
    let own_entries = (shop::Entity::find().filter(shop::Column::ShopId.into_expr().eq(Column::ShopId.into_expr())))
        .filter(shop::Column::Position.into_expr().gte(Column::NextEntry.into_expr()));
    let own_retries = retry::Entity::find()
        .filter(retry::Column::WebhookId.into_expr().eq(Column::Id.into_expr()))
        .filter(retry::Column::DueAt.lte(now));
    let has_work = (Column::ShopId.is_null().and(Column::NextEntry.lte(event_log::end(sql).await?)))
        .or(Expr::exists(own_entries.into_query()))
        .or(Expr::exists(own_retries.into_query()));
    let due = Entity::find().filter(is_free(sql.now())).filter(has_work).order_by_asc(Column::FreeAt).limit(limit);
    Ok(due.select_only().column(Column::Id).into_tuple::<Uuid>().all(sql).await?.into_iter().map(WebhookId).collect())
}

fn is_free(now: DateTime<Utc>) -> Expr {
    let is_not_paused = Column::PausedUntil.is_null().or(Column::PausedUntil.lte(now));
    Column::DisabledBecause.is_null().and(Column::FreeAt.lte(now)).and(is_not_paused)
}

fn is_still_taken(record: &WebhookRecord) -> Expr {
    Column::Id.eq(record.id.0).and(Column::Turn.eq(record.turn))
}

/// `None` if another worker has taken it.
pub async fn take(txn: &Txn, id: WebhookId) -> Result<Option<WebhookRecord>> {
    let free = Entity::update_many().filter(Column::Id.eq(id.0)).filter(is_free(txn.now()));
    let taken = free
        .col_expr(Column::FreeAt, Expr::val(txn.now() + LEASE))
        .col_expr(Column::Turn, Column::Turn.into_expr().add(1));
    taken.exec_with_returning(txn).await?.pop().map(WebhookRecord::from_row).transpose()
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
    /// Whether a receiver that was down has answered again, so that no retry need wait any longer.
    pub has_recovered: bool,
}

/// It also renews the lease, or ends it. False if the webhook has been changed since it was taken, and then nothing is recorded.
pub async fn record(txn: &Txn, record: &WebhookRecord, results: &Results, keeps_lease: bool) -> Result<bool> {
    if sql::for_writing(Entity::find().filter(is_still_taken(record))).one(txn).await?.is_none() {
        return Ok(false);
    }
    let free_at = txn.now() + if keeps_lease { LEASE } else { TimeDelta::zero() };
    super::overwrite(txn, Model { free_at, ..record.row()? }).await?;
    let (webhook_id, mut writes) = (record.id.0, Writes::default());
    let key = |place: &EventCursor| retry::ActiveModel {
        webhook_id: Unchanged(webhook_id),
        entry: Unchanged(place.entry),
        event_index: Unchanged(place.index),
        ..Default::default()
    };
    writes.delete(results.settled.iter().map(key).collect());
    writes.run(txn).await?;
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
