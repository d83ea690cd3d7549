//! Webhooks, as their owners manage them.

pub mod attempts;
pub mod rounds;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::Refusal;
use domain::events::event_log::{EventCursor, EventPattern};
use domain::events::webhook::{DisabledBecause, Health, Webhook, WebhookContentType, WebhookStatus};
use domain::id::WebhookId;
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter};
use uuid::Uuid;

use crate::events::event_log;
use crate::events::event_log::Audience;
use crate::events::tables::webhook::{Column, Entity, Model};
use crate::events::tables::{webhook_given_up as given_up, webhook_retry as retry};
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Error, Reader, Result, ShopScope, Txn, locks, paging};

/// Its subject is the webhook.
pub const JOB: Kind = Kind("deliver_webhooks");
const MAX_FOR_AN_OWNER: u64 = 20;
const FORMER_SECRET_SIGNS_FOR: TimeDelta = TimeDelta::hours(24);

/// A webhook as it is stored. It has no `Debug`, so that its secrets cannot reach a log.
#[derive(Clone)]
pub struct WebhookRecord {
    pub id: WebhookId,
    pub shop_id: Option<String>,
    pub url: String,
    pub types: Option<Vec<EventPattern>>,
    pub content_type: WebhookContentType,
    secret: String,
    former_secret: Option<(String, DateTime<Utc>)>,
    /// The next event to try.
    pub next: EventCursor,
    pub health: Health,
    turn: i64,
    created_at: DateTime<Utc>,
}

impl WebhookRecord {
    pub fn audience(&self) -> Audience<'_> {
        Audience { scope: ShopScope::of(self.shop_id.as_deref()), types: self.types.as_deref() }
    }

    /// Those that sign a delivery now.
    pub fn secrets(&self, now: DateTime<Utc>) -> impl Iterator<Item = &str> {
        let former = self.former_secret.as_ref().filter(|(_, until)| now < *until);
        [self.secret.as_str()].into_iter().chain(former.map(|(secret, _)| secret.as_str()))
    }

    pub fn rotate(&mut self, secret: String, now: DateTime<Utc>) {
        self.former_secret = Some((std::mem::replace(&mut self.secret, secret), now + FORMER_SECRET_SIGNS_FOR));
    }

    pub fn note_written(&mut self) {
        self.turn += 1;
    }

    fn from_row(row: Model) -> Result<Self> {
        let health = Health {
            failures_in_a_row: row.failures_in_a_row,
            failing_since: row.failing_since,
            last_error: row.last_error.zip(row.last_error_at),
            last_success_at: row.last_success_at,
            disabled_because: row.disabled_because.map(|reason| reason.parse()).transpose()?,
            paused_until: row.paused_until,
            given_up: row.given_up,
        };
        Ok(Self {
            id: row.id.into(),
            shop_id: row.shop_id,
            url: row.url,
            types: row.types.map(|json| serde_json::from_str(&json)).transpose()?,
            content_type: row.content_type.parse()?,
            secret: row.secret,
            former_secret: row.former_secret.zip(row.former_secret_until),
            next: EventCursor { entry: row.next_entry, index: row.next_index },
            health,
            turn: row.turn,
            created_at: row.created_at,
        })
    }

    fn row(&self) -> Result<Model> {
        let Self { shop_id, url, secret, former_secret, health, .. } = self.clone();
        let ((former_secret, former_secret_until), (last_error, last_error_at)) =
            (former_secret.unzip(), health.last_error.unzip());
        Ok(Model {
            id: self.id.0,
            shop_id,
            url,
            types: self.types.as_ref().map(serde_json::to_string).transpose()?,
            content_type: self.content_type.as_ref().to_owned(),
            secret,
            former_secret,
            former_secret_until,
            next_entry: self.next.entry,
            next_index: self.next.index,
            disabled_because: health.disabled_because.map(|reason| reason.as_ref().to_owned()),
            failures_in_a_row: health.failures_in_a_row,
            failing_since: health.failing_since,
            last_error,
            last_error_at,
            last_success_at: health.last_success_at,
            given_up: health.given_up,
            paused_until: health.paused_until,
            turn: self.turn,
            created_at: self.created_at,
        })
    }
}

/// It gets the events that reach the log from now on.
pub async fn insert(
    txn: &Txn,
    shop_id: Option<String>,
    url: String,
    types: Option<Vec<EventPattern>>,
    content_type: WebhookContentType,
    secret: String,
) -> Result<WebhookRecord> {
    sql::lock(txn, locks::WEBHOOKS, shop_id.as_deref().unwrap_or_default().as_bytes()).await?;
    let same_owner = shop_id.as_deref().map_or(Column::ShopId.is_null(), |id| Column::ShopId.eq(id));
    if Entity::find().filter(same_owner).count(txn).await? >= MAX_FOR_AN_OWNER {
        return Err(Refusal::TooManyWebhooks.into());
    }
    let (id, next, health) =
        (txn.new_id().into(), EventCursor::after_entry(event_log::lock_end(txn).await?), Health::default());
    let record = WebhookRecord {
        id,
        shop_id,
        url,
        types,
        content_type,
        secret,
        former_secret: None,
        next,
        health,
        turn: 0,
        created_at: txn.now(),
    };
    sql::insert(txn, [record.row()?]).await?;
    Ok(record)
}

pub async fn find(sql: &impl Reader, scope: ShopScope<'_>, id: WebhookId) -> Result<WebhookRecord> {
    WebhookRecord::from_row(
        scope.narrow(Entity::find_by_id(id.0), Column::ShopId).one(sql).await?.ok_or(Error::NotFound("webhook"))?,
    )
}

pub async fn lock(txn: &Txn, scope: ShopScope<'_>, id: WebhookId) -> Result<WebhookRecord> {
    let own = sql::for_writing(scope.narrow(Entity::find_by_id(id.0), Column::ShopId));
    WebhookRecord::from_row(own.one(txn).await?.ok_or(Error::NotFound("webhook"))?)
}

/// For a locked webhook. A worker that is delivering it at this moment records nothing, and its events are sent again.
pub async fn save(txn: &Txn, record: &WebhookRecord) -> Result<()> {
    overwrite(txn, record).await?;
    // An event that is reaching the log now is then either seen by the job, or enqueues it again.
    event_log::lock_end(txn).await?;
    jobs::enqueue(txn, JOB, record.id, record.shop_id.as_deref(), AT_ONCE).await
}

async fn overwrite(txn: &Txn, record: &WebhookRecord) -> Result<()> {
    let row = Model { turn: record.turn + 1, ..record.row()? };
    Entity::update_many().filter(Column::Id.eq(row.id)).set(row.into_active_model().reset_all()).exec(txn).await?;
    Ok(())
}

/// Enables a locked webhook, and gives its failed events a fresh start. It must still be saved.
pub async fn resume(txn: &Txn, record: &mut WebhookRecord) -> Result<()> {
    record.health = Health {
        failures_in_a_row: 0,
        failing_since: None,
        disabled_because: None,
        paused_until: None,
        ..record.health.clone()
    };
    let failed = retry::Entity::update_many().filter(retry::Column::WebhookId.eq(record.id.0));
    let due = failed
        .col_expr(retry::Column::DueAt, Expr::val(DateTime::UNIX_EPOCH))
        .col_expr(retry::Column::Failures, Expr::val(0_i64));
    due.col_expr(retry::Column::FirstFailedAt, Expr::val(txn.now())).exec(txn).await?;
    Ok(())
}

/// Takes a locked webhook back to a place in the log. Its events from there on are as if they had never been tried. It must
/// still be saved.
pub async fn rewind(txn: &Txn, record: &mut WebhookRecord, from: EventCursor) -> Result<()> {
    // A replay never passes over an event that has not been sent.
    record.next = record.next.min(from);
    let (id, EventCursor { entry, index }) = (record.id.0, record.next);
    let later = || {
        use sea_orm::ExprTrait;
        let place = Expr::tuple([Expr::col("entry"), Expr::col("event_index")]);
        Expr::col("webhook_id").eq(id).and(place.gte(Expr::tuple([Expr::val(entry), Expr::val(index)])))
    };
    retry::Entity::delete_many().filter(later()).exec(txn).await?;
    let taken_up = given_up::Entity::delete_many().filter(later()).exec(txn).await?.rows_affected.cast_signed();
    // The count also has events whose places are not known.
    let is_whole_log = record.next <= EventCursor::after_entry(event_log::cleared(txn).await?);
    record.health.given_up = if is_whole_log { 0 } else { record.health.given_up - taken_up };
    Ok(())
}

pub async fn delete(txn: &Txn, id: WebhookId) -> Result<()> {
    Entity::delete_by_id(id.0).exec(txn).await?;
    Ok(())
}

/// A page of webhooks, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Webhook>> {
    let Page { data: rows, next_cursor } =
        paging::newest_first(sql, scope.narrow(Entity::find(), Column::ShopId), Column::Id, cursor, limit).await?;
    let mut data = Vec::with_capacity(rows.len());
    for row in rows {
        data.push(view(sql, WebhookRecord::from_row(row)?).await?);
    }
    Ok(Page { data, next_cursor })
}

pub async fn view(sql: &impl Reader, record: WebhookRecord) -> Result<Webhook> {
    let waiting_since = event_log::waiting_since(sql, record.audience(), record.next).await?;
    let WebhookRecord { id, shop_id, url, types, content_type, health, created_at, .. } = record;
    let Health { failing_since, last_success_at, disabled_because, given_up, .. } = health;
    let (last_error, last_error_at) = health.last_error.unzip();
    Ok(Webhook {
        id,
        shop_id,
        url,
        types,
        content_type,
        status: if disabled_because.is_some() { WebhookStatus::Disabled } else { WebhookStatus::Enabled },
        disabled_because,
        lag_seconds: waiting_since.map_or(0, |since| (sql.now() - since).num_seconds().max(0)),
        retrying: retry::Entity::find().filter(retry::Column::WebhookId.eq(id.0)).count(sql).await? as i64,
        given_up,
        last_error,
        last_error_at,
        last_success_at,
        failing_since,
        created_at,
    })
}

/// How many have been disabled by their failures.
pub async fn count_failed(sql: &impl Reader, scope: ShopScope<'_>) -> Result<u64> {
    let failed = Entity::find().filter(Column::DisabledBecause.ne(DisabledBecause::Requested.as_ref()));
    Ok(scope.narrow(failed, Column::ShopId).count(sql).await?)
}
