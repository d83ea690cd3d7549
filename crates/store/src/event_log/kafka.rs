//! Kafka's position in the log.

use chrono::TimeDelta;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::Mark;
use crate::outbox::Waiting;
use crate::outbox::relay::{Message, MessageId};
use crate::tables::event_log::{Column, Entity};
use crate::tables::event_log_mark as mark;
use crate::{Database, Reader, Result, Txn};

/// The oldest entries that Kafka has not been sent, each with the bytes of its payload.
pub async fn unsent(sql: &impl Reader, limit: u64) -> Result<Vec<(MessageId, i64)>> {
    let unsent =
        Entity::find().filter(Column::Position.gt(Mark::Kafka.read(sql).await?)).order_by_asc(Column::Position);
    let sizes = unsent
        .select_only()
        .column(Column::Position)
        .expr(Expr::cust("CAST(octet_length(payload) AS bigint)"))
        .limit(limit);
    Ok(sizes.into_tuple().all(sql).await?.into_iter().map(|(position, bytes)| (MessageId(position), bytes)).collect())
}

/// Gives the entries, unless another relay has the lease or has sent the first of them.
pub async fn lease(db: &Database, (first, last): (MessageId, MessageId), duration: TimeDelta) -> Result<Vec<Message>> {
    let take = |txn: Txn| async move {
        let is_free = mark::Column::LeasedUntil.is_null().or(mark::Column::LeasedUntil.lte(db.now()));
        let own = mark::Entity::update_many()
            .filter(mark::Column::Name.eq(Mark::Kafka.as_ref()))
            .filter(mark::Column::Position.lt(first.0));
        Ok(own.filter(is_free).col_expr(mark::Column::LeasedUntil, Expr::val(db.now() + duration)).exec(&txn).await?)
    };
    if db.write(take).await?.rows_affected == 0 {
        return Ok(Vec::new());
    }
    let entries =
        Entity::find().filter(Column::Position.between(first.0, last.0)).order_by_asc(Column::Position).all(db).await?;
    Ok(entries
        .into_iter()
        .map(|it| Message { id: MessageId(it.position), payload: it.payload, trace_parent: it.trace_parent })
        .collect())
}

/// It ends the lease too.
pub async fn mark_sent(txn: &Txn, last: MessageId) -> Result<()> {
    Mark::Kafka.advance(txn, last.0).await
}

pub(crate) async fn waiting(sql: &impl Reader) -> Result<Waiting> {
    let (sent, end) = (Mark::Kafka.read(sql).await?, Mark::End.read(sql).await?);
    let since = Entity::find_by_id(sent + 1).select_only().column(Column::LoggedAt).into_tuple().one(sql).await?;
    Ok(Waiting { messages: end.abs_diff(sent), since })
}
