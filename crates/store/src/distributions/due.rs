//! Distributions that the sweeper should look at.

use domain::distribution::{DistributionRecord, RESEND_AFTER};
use domain::id::DistributionId;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::row::from_row;
use crate::Reader;
use crate::Result;
use crate::Txn;
use crate::tables::distribution::{Column, Entity};
use db::sql;

/// Those that have been due for longest come first.
pub async fn ids(sql: &impl Reader, except: &[DistributionId], limit: u64) -> Result<Vec<DistributionId>> {
    let due = Entity::find().filter(Column::DueAt.lte(sql.now())).filter(sql::no_id(sql, Column::Id, except));
    let ids = due.order_by_asc(Column::DueAt).select_only().column(Column::Id).limit(limit);
    Ok(ids.into_tuple::<Uuid>().all(sql).await?.into_iter().map(DistributionId).collect())
}

/// `None` if it is not due any more.
pub async fn lock(txn: &Txn, id: DistributionId) -> Result<Option<DistributionRecord>> {
    let still_due = Entity::find_by_id(id.0).filter(Column::DueAt.lte(txn.now()));
    sql::for_writing(still_due).one(txn).await?.map(from_row).transpose()
}

/// The version stays, so whichever of the old message and the new arrives first is the one that counts.
pub async fn resend_step(txn: &Txn, record: &DistributionRecord) -> Result<()> {
    let postpone = Entity::update_many().col_expr(Column::DueAt, Expr::val(txn.now() + RESEND_AFTER));
    postpone.filter(Column::Id.eq(record.id.0)).exec(txn).await?;
    super::queue_step(txn, record).await
}
