//! The latest attempts of each webhook.

use db::clock::FAR_AHEAD;
use db::sql::Writes;
use domain::events::webhook::{AttemptOutcome, WebhookAttempt};
use domain::id::WebhookId;
use domain::page::{Limit, Page};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use crate::events::tables::webhook_attempt::{Column, Entity, Model};
use crate::{Reader, Result, Txn, paging};

/// This many are kept of each outcome, so that successes never push a failure out.
const KEPT: usize = 200;

/// Lock the webhook first.
pub async fn add(txn: &Txn, webhook_id: WebhookId, attempts: &[WebhookAttempt]) -> Result<()> {
    for outcome in [AttemptOutcome::Delivered, AttemptOutcome::Failed, AttemptOutcome::GivenUp] {
        let latest: Vec<_> = attempts
            .iter()
            .rev()
            .filter(|it| it.outcome == outcome)
            .take(KEPT)
            .map(|it| row(webhook_id, it.clone()))
            .collect();
        if latest.is_empty() {
            continue;
        }
        let mut writes = Writes::default();
        writes.insert(latest);
        writes.run(txn).await?;
        let alike = || {
            sea_orm::Condition::all().add(Column::WebhookId.eq(webhook_id.0)).add(Column::Outcome.eq(outcome.as_ref()))
        };
        // Those that a wrong clock dated in the future would otherwise count as the latest for good.
        let dated = Entity::find().filter(alike()).filter(Column::CreatedAt.lt(txn.now() + FAR_AHEAD));
        let kept = dated.order_by_desc(Column::CreatedAt).select_only().column(Column::Id).limit(KEPT as u64);
        Entity::delete_many().filter(alike()).filter(Column::Id.not_in_subquery(kept.into_query())).exec(txn).await?;
    }
    Ok(())
}

/// A page of attempts, newest first.
pub async fn list(
    sql: &impl Reader,
    id: WebhookId,
    outcome: Option<AttemptOutcome>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<WebhookAttempt>> {
    let own = Entity::find()
        .filter(Column::WebhookId.eq(id.0))
        .apply_if(outcome, |own, outcome| own.filter(Column::Outcome.eq(outcome.as_ref())));
    paging::newest_first(sql, own, Column::Id, cursor, limit).await?.try_map(|row| {
        let Model { id, event_id, event_type, status, duration_ms, reply, created_at, .. } = row;
        Ok(WebhookAttempt {
            id,
            event_id,
            event_type,
            outcome: row.outcome.parse()?,
            status,
            duration_ms,
            reply,
            created_at,
        })
    })
}

fn row(webhook_id: WebhookId, attempt: WebhookAttempt) -> Model {
    let WebhookAttempt { id, event_id, event_type, outcome, status, duration_ms, reply, created_at } = attempt;
    Model {
        webhook_id: webhook_id.0,
        id,
        event_id,
        event_type,
        outcome: outcome.as_ref().to_owned(),
        status,
        duration_ms,
        reply,
        created_at,
    }
}
