//! Kafka's position in the log.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{Mark, payload};
use crate::events::tables::event_log::{Column, Entity, Model};
use crate::platform::jobs::status::Waiting;
use crate::platform::outbox::relay::{Message, MessageId};
use crate::{Reader, Result, Txn};

/// The oldest entries that Kafka has not been sent, each with the bytes of its payload.
pub async fn unsent(sql: &impl Reader, limit: u64) -> Result<Vec<(MessageId, i64)>> {
    let unsent =
        Entity::find().filter(Column::Position.gt(Mark::Kafka.read(sql).await?)).order_by_asc(Column::Position);
    let sizes = unsent.select_only().column(Column::Position).expr(payload::size_in_sql()).limit(limit);
    Ok(sizes.into_tuple().all(sql).await?.into_iter().map(|(position, bytes)| (MessageId(position), bytes)).collect())
}

pub async fn read(sql: &impl Reader, first: MessageId, last: MessageId) -> Result<Vec<Message>> {
    let entries = Entity::find().filter(Column::Position.between(first.0, last.0)).order_by_asc(Column::Position);
    let message = |entry: Model| {
        Ok(Message { id: MessageId(entry.position), payload: payload::of(&entry)?, trace_parent: entry.trace_parent })
    };
    entries.all(sql).await?.into_iter().map(message).collect()
}

pub async fn mark_sent(txn: &Txn, last: MessageId) -> Result<()> {
    Mark::Kafka.advance(txn, last.0).await
}

pub(crate) async fn waiting(sql: &impl Reader) -> Result<Waiting> {
    let (sent, end) = (Mark::Kafka.read(sql).await?, Mark::End.read(sql).await?);
    let since = Entity::find_by_id(sent + 1).select_only().column(Column::LoggedAt).into_tuple().one(sql).await?;
    Ok(Waiting { count: end.abs_diff(sent), since })
}
