//! What a relay does to the outbox: find messages, take them, and delete those that it has delivered.

use chrono::TimeDelta;
use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::platform::tables::outbox::{Column, Entity, Model};
use crate::{Reader, Result, Txn};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MessageId(pub i64);

pub struct Message {
    pub id: MessageId,
    /// JSON.
    pub payload: String,
    pub trace_parent: Option<String>,
}

/// The oldest messages that have not been set aside, each with the bytes of its payload.
pub async fn available(sql: &impl Reader, limit: u64) -> Result<Vec<(MessageId, i64)>> {
    let available = Entity::find()
        .select_only()
        .column(Column::Id)
        .expr(Expr::cust("CAST(octet_length(payload) AS bigint)"))
        .filter(Column::AvailableAt.lte(sql.now()))
        .order_by_asc(Column::Id)
        .limit(limit);
    let rows: Vec<(i64, i64)> = available.into_tuple().all(sql).await?;
    Ok(rows.into_iter().map(|(id, bytes)| (MessageId(id), bytes)).collect())
}

/// Those of the messages that are still there, oldest first, for this transaction alone.
pub(crate) async fn lock(txn: &Txn, ids: &[MessageId]) -> Result<Vec<Message>> {
    let rows = sql::for_writing(Entity::find().filter(has_one_of(txn, ids)).order_by_asc(Column::Id)).all(txn).await?;
    Ok(rows.into_iter().map(from_row).collect())
}

/// No relay takes the messages for this long.
pub(crate) async fn set_aside(txn: &Txn, ids: &[MessageId], duration: TimeDelta) -> Result<()> {
    let later = Entity::update_many().col_expr(Column::AvailableAt, Expr::val(txn.now() + duration));
    later.filter(has_one_of(txn, ids)).exec(txn).await?;
    Ok(())
}

/// By exact id: a message with a lower id may have committed since these were read.
pub(crate) async fn delete(txn: &Txn, ids: &[MessageId]) -> Result<()> {
    Entity::delete_many().filter(has_one_of(txn, ids)).exec(txn).await?;
    Ok(())
}

fn has_one_of(sql: &impl Reader, ids: &[MessageId]) -> Expr {
    sql::any_of(sql, Column::Id, ids.iter().map(|id| id.0).collect::<Vec<i64>>())
}

fn from_row(row: Model) -> Message {
    Message { id: MessageId(row.id), payload: row.payload, trace_parent: row.trace_parent }
}

/// When the oldest message was written that has not been set aside.
pub(crate) async fn oldest(sql: &impl Reader) -> Result<Option<chrono::DateTime<chrono::Utc>>> {
    let first = Entity::find().filter(Column::AvailableAt.lte(sql.now())).order_by_asc(Column::Id);
    Ok(first.select_only().column(Column::CreatedAt).into_tuple().one(sql).await?)
}
