//! What the admin service and the workers both do to a distribution.

use chrono::TimeDelta;
use domain::distribution::{Distribution, DistributionStatus};
use domain::event::DistributionStep;
use sea_orm::sea_query::Expr;
use sea_orm::{ActiveModelTrait, ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, RuntimeErr};
use uuid::Uuid;

use crate::tables::distribution::{Column, Entity, Model};
use crate::{Database, Error, Result, Txn, outbox, sql};

/// How long a distribution may stand still before the sweeper takes its message for lost.
pub const RESEND_AFTER: TimeDelta = TimeDelta::seconds(5);

/// How long a finished dry run keeps its rows, so that it can be started.
const DRY_RUN_KEPT_FOR: TimeDelta = TimeDelta::days(7);

impl Model {
    pub fn is(&self, status: DistributionStatus) -> bool {
        self.status.as_deref() == Some(status.as_ref())
    }

    pub fn set_status(&mut self, status: DistributionStatus) {
        self.status = Some(status.as_ref().to_owned());
    }

    /// Whether it is a dry run that still has its rows.
    pub fn is_startable(&self) -> bool {
        let is_kept = self.is(DistributionStatus::Completed) && self.due_at > Some(crate::now());
        self.dry_run && (self.is(DistributionStatus::Running) || is_kept)
    }

    pub fn rows_served(&self) -> i64 {
        self.granted + self.skipped + self.rejected
    }

    /// Ends the serving of rows. Those that are left count as rejected, and their chunks stay on as their report.
    pub fn stop_as(&mut self, status: DistributionStatus) {
        self.rejected += self.row_count - self.rows_served();
        self.finished_at.get_or_insert_with(crate::now);
        self.set_status(status);
    }
}

/// Sets a locked distribution running now.
pub async fn run(txn: &Txn, row: &mut Model) -> Result<()> {
    row.set_status(DistributionStatus::Running);
    row.started_at = Some(crate::now());
    save_and_continue(txn, row).await
}

/// Gives a locked distribution a final status, and announces it.
pub async fn finish(txn: &Txn, row: &mut Model, status: DistributionStatus) -> Result<()> {
    row.stop_as(status);
    row.due_at = if row.dry_run && status == DistributionStatus::Completed {
        Some(crate::now() + DRY_RUN_KEPT_FOR)
    } else {
        // A dry run that completed earlier is still to be cleared.
        row.due_at.filter(|due_at| row.dry_run && *due_at > crate::now() + RESEND_AFTER)
    };
    save(txn, row).await?;
    outbox::announce(txn, &format!("distribution.{}", status.as_ref()), row.id, &from_row(row)?).await
}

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
    let step = DistributionStep { distribution_id: row.id.into(), version: row.version };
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
    let is_measured = row.is(DistributionStatus::Running) || row.is(DistributionStatus::Completed);
    let elapsed =
        row.started_at.filter(|_| is_measured).map(|start| row.finished_at.unwrap_or_else(crate::now) - start);
    Ok(Distribution {
        id: row.id.into(),
        template_id: row.template_id.into(),
        name: row.name.clone(),
        status: row.status.as_ref().ok_or(Error::NotFound("distribution"))?.parse()?,
        dry_run: row.dry_run,
        rows: row.row_count,
        granted: row.granted,
        skipped: row.skipped,
        rejected: row.rejected,
        revoked: row.revoked,
        rows_per_second: elapsed.map(|elapsed| row.rows_served() * 1000 / elapsed.num_milliseconds().max(1)),
        failure: row.failure.clone(),
        send_at: row.send_at,
        started_at: row.started_at,
        finished_at: row.finished_at,
        version: row.version,
        created_at: row.created_at,
    })
}
