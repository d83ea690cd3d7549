//! A distribution whose file is still being stored.

use db::sql;
use domain::Refusal;
use domain::files::distribution::DistributionRecord;
use domain::id::DistributionId;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::row::to_row;
use crate::files::tables::distribution::{Column, Entity};
use crate::platform::jobs;
use crate::platform::jobs::AT_ONCE;
use crate::{Error, Result, Txn};

/// Those that still have rows stored, and so are due at some time.
pub(crate) const MAX_PENDING_FILES: u64 = 5000;

pub async fn insert(txn: &Txn, upload: &DistributionRecord) -> Result<()> {
    let own = Entity::find().filter(sql::equals_or_null(Column::ShopId, upload.shop_id.as_deref()));
    if sql::reaches(txn, own.filter(Column::DueAt.is_not_null()), MAX_PENDING_FILES).await? {
        return Err(Refusal::TooManyFiles.into());
    }
    sql::insert(txn, [to_row(upload.clone())?]).await?;
    jobs::enqueue(txn, super::JOB, upload.id, upload.shop_id.as_deref(), upload.due_at.unwrap_or(AT_ONCE)).await
}

pub async fn lock(txn: &Txn, id: DistributionId) -> Result<DistributionRecord> {
    unless_given_up(super::lock(txn, id).await, |upload| upload.is_still_uploading(txn.now()))
}

/// Fails as an outage does if the upload has been given up or deleted, since the same request may succeed when it is
/// sent again.
pub(crate) fn unless_given_up<T>(upload: Result<T>, is_kept: impl FnOnce(&T) -> bool) -> Result<T> {
    match upload {
        Ok(upload) if is_kept(&upload) => Ok(upload),
        Ok(_) | Err(Error::NotFound(_)) => {
            Err(db::failure::outage("an upload stood still for too long, and was given up").into())
        }
        Err(error) => Err(error),
    }
}

/// Leaves the rows of a failed upload for its job to delete.
pub async fn abandon(txn: &Txn, id: DistributionId) -> Result<()> {
    let upload = Entity::update_many().filter(Column::Id.eq(id.0)).filter(Column::Status.is_null());
    upload.col_expr(Column::DueAt, Expr::val(AT_ONCE)).exec(txn).await?;
    jobs::hasten_all_about(txn, id).await
}

/// For a locked upload whose chunks are gone.
pub async fn delete(txn: &Txn, id: DistributionId) -> Result<()> {
    Entity::delete_by_id(id.0).exec(txn).await?;
    Ok(())
}
