//! A distribution's rows, stored some thousands to a chunk, and the parts of its report that served chunks leave.

use db::sql;
use domain::files::distribution::{DistributionRecord, Row};
use domain::id::DistributionId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use crate::files::tables::{distribution_chunk, distribution_report};
use crate::{Reader, Result, Txn};

/// Rows as they are stored. A file's hash covers this text, so its form never changes.
#[derive(Clone)]
pub struct EncodedRows(String);

impl EncodedRows {
    pub fn encode(rows: &[Row]) -> Result<Self> {
        Ok(Self(serde_json::to_string(rows)?))
    }

    pub fn decode(&self) -> serde_json::Result<Vec<Row>> {
        serde_json::from_str(&self.0)
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

pub async fn insert(txn: &Txn, id: DistributionId, number: i32, rows: EncodedRows, duplicate_rows: i32) -> Result<()> {
    let chunk = distribution_chunk::Model { distribution_id: id.0, number, content: rows.0, duplicate_rows };
    Ok(sql::insert(txn, [chunk]).await?)
}

/// How many of the rows that are still to be served repeat an earlier id.
pub async fn duplicates_left(sql: &impl Reader, record: &DistributionRecord) -> Result<i64> {
    use distribution_chunk::{Column, Entity};
    let left =
        Entity::find().filter(Column::DistributionId.eq(record.id.0)).filter(Column::Number.gte(record.next_chunk));
    let sum = left.select_only().column_as(Column::DuplicateRows.sum(), "sum").into_tuple::<Option<i64>>();
    Ok(sum.one(sql).await?.flatten().unwrap_or_default())
}

pub async fn find(sql: &impl Reader, id: DistributionId, number: i32) -> Result<Option<EncodedRows>> {
    Ok(distribution_chunk::Entity::find_by_id((id.0, number)).one(sql).await?.map(|chunk| EncodedRows(chunk.content)))
}

pub async fn delete(txn: &Txn, id: DistributionId, number: i32) -> Result<()> {
    distribution_chunk::Entity::delete_by_id((id.0, number)).exec(txn).await?;
    Ok(())
}

/// Deletes up to `limit` chunks, and says how many.
pub async fn delete_some(txn: &Txn, id: DistributionId, limit: u64) -> Result<u64> {
    use distribution_chunk::{Column, Entity};
    let own = Column::DistributionId.eq(id.0);
    let some = Entity::find().select_only().column(Column::Number).filter(own.clone()).limit(limit);
    let delete = Entity::delete_many().filter(own).filter(Column::Number.in_subquery(some.into_query()));
    Ok(delete.exec(txn).await?.rows_affected)
}

/// Keeps the rows of a served chunk that were not granted.
pub async fn add_to_report(txn: &Txn, id: DistributionId, number: i32, rows: &[Row]) -> Result<()> {
    if !rows.is_empty() {
        let content = EncodedRows::encode(rows)?.0;
        sql::insert(txn, [distribution_report::Model { distribution_id: id.0, number, content }]).await?;
    }
    Ok(())
}

pub async fn replace_in_report(txn: &Txn, id: DistributionId, number: i32, rows: &[Row]) -> Result<()> {
    distribution_report::Entity::delete_by_id((id.0, number)).exec(txn).await?;
    add_to_report(txn, id, number, rows).await
}

/// The first served chunk from this number on that had rows to report: its number, and those rows.
pub async fn next_reported(sql: &impl Reader, id: DistributionId, from: i32) -> Result<Option<(i32, Vec<Row>)>> {
    use distribution_report::{Column, Entity};
    let parts = Entity::find().filter(Column::DistributionId.eq(id.0)).filter(Column::Number.gte(from));
    let first = parts.order_by_asc(Column::Number).one(sql).await?;
    first.map(|part| Ok((part.number, EncodedRows(part.content).decode()?))).transpose()
}

pub async fn delete_report(txn: &Txn, id: DistributionId) -> Result<()> {
    use distribution_report::{Column, Entity};
    Entity::delete_many().filter(Column::DistributionId.eq(id.0)).exec(txn).await?;
    Ok(())
}
