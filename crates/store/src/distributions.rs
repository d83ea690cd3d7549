//! What the admin service and the workers both do to a distribution.

use chrono::TimeDelta;
use domain::distribution::Distribution;
use domain::event::DistributionStep;
use sea_orm::sea_query::Expr;
use sea_orm::{ActiveModelTrait, ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, RuntimeErr};
use uuid::Uuid;

use crate::tables::distribution::{Column, Entity, Model};
use crate::{Database, Error, Result, Txn, outbox, sql};

/// How long a distribution may stand still before the sweeper takes its message for lost.
pub const RESEND_AFTER: TimeDelta = TimeDelta::seconds(5);

pub async fn lock(txn: &Txn, id: Uuid) -> Result<Model> {
    sql::for_writing(Entity::find_by_id(id)).one(txn).await?.ok_or(Error::NotFound("distribution"))
}

/// Writes back a locked distribution under a new version, which makes every message queued for it so far void.
pub async fn save(txn: &Txn, row: &mut Model) -> Result<()> {
    row.version += 1;
    let mut changes = row.clone().into_active_model().reset_all();
    changes.not_set(Column::Id);
    Entity::update_many().set(changes).filter(Column::Id.eq(row.id)).exec(txn).await?;
    Ok(())
}

/// [`save`], with the message that takes it one step further.
pub async fn save_and_continue(txn: &Txn, row: &mut Model) -> Result<()> {
    row.due_at = Some(crate::now() + RESEND_AFTER);
    save(txn, row).await?;
    queue_step(txn, row).await
}

pub async fn queue_step(txn: &Txn, row: &Model) -> Result<()> {
    let step = DistributionStep { distribution_id: row.id, version: row.version };
    outbox::queue_step(txn, step, row.trace_parent.clone()).await
}

/// Fails once the sweeper may have begun to clear the upload's rows away.
pub fn check_still_uploading(row: &Model) -> Result<()> {
    if row.due_at > Some(crate::now()) {
        return Ok(());
    }
    Err(DbErr::Conn(RuntimeErr::Internal("an upload stood still for too long, and was given up".to_owned())).into())
}

/// Hands the rows of a failed upload to the sweeper.
pub async fn abandon_upload(db: &Database, id: Uuid) -> Result<()> {
    db.write(|txn| async move {
        let hidden = Entity::update_many().filter(Column::Id.eq(id)).filter(Column::Status.is_null());
        hidden.col_expr(Column::DueAt, Expr::val(crate::now())).exec(&txn).await?;
        Ok(())
    })
    .await
}

/// A distribution whose file is still being stored is not found.
pub fn from_row(row: &Model) -> Result<Distribution> {
    Ok(Distribution {
        id: row.id,
        template_id: row.template_id,
        status: row.status.as_ref().ok_or(Error::NotFound("distribution"))?.parse()?,
        rows: row.row_count,
        granted: row.granted,
        skipped: row.skipped,
        rejected: row.rejected,
        finished_at: row.finished_at,
        version: row.version,
        created_at: row.created_at,
    })
}
