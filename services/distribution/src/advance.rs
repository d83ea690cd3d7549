//! Takes a distribution one step on. The step and the message for the next commit together.

use domain::distribution::DistributionStatus;
use domain::event::DistributionStep;
use domain::template::TemplateStatus;
use events::Failure;
use sea_orm::{DbErr, EntityTrait};
use store::tables::distribution;
use store::{Error, Txn, distributions};

use crate::{Worker, chunks, revoke};

impl Worker {
    pub(crate) async fn advance(&self, step: DistributionStep) -> Result<(), Failure> {
        let row =
            distribution::Entity::find_by_id(step.distribution_id).one(&self.db).await.map_err(Failure::passing)?;
        let row = row.ok_or_else(|| Failure::Permanent("there is no such distribution".to_owned()))?;
        if row.version != step.version || self.waits_for_resume(&row).await? {
            return Ok(());
        }
        match self.db.write(|txn| take_step(txn, step)).await {
            Ok(()) => {
                self.steps.increment(1);
                Ok(())
            }
            // The refusal is a pause that the cache had not heard of yet.
            Err(Error::Refused(_)) => Ok(()),
            Err(error) if error.is_outage() => Err(Failure::passing(error)),
            Err(Error::Database(DbErr::Json(reason))) => {
                let reason = format!("stored rows cannot be read: {reason}");
                self.db.write(|txn| fail(txn, step, &reason)).await.map_err(Failure::passing)?;
                Err(Failure::Permanent(reason))
            }
            // An operator may mend this one. The sweeper will ask again, and meanwhile other distributions go on.
            Err(error) => {
                tracing::error!(%error, distribution_id = %row.id, "a step of a distribution failed");
                Ok(())
            }
        }
    }

    /// A paused template makes its distributions wait, without a lock, until the sweeper asks again.
    async fn waits_for_resume(&self, row: &distribution::Model) -> Result<bool, Failure> {
        if row.dry_run || !row.is(DistributionStatus::Running) {
            return Ok(false);
        }
        let template = self.catalog.find(row.template_id).await.map_err(Failure::passing)?;
        Ok(template.is_some_and(|template| template.value.status_at(store::now()) == TemplateStatus::Paused))
    }
}

async fn take_step(txn: Txn, step: DistributionStep) -> store::Result<()> {
    let mut row = distributions::lock(&txn, step.distribution_id).await?;
    let (is_done, then) = match distributions::from_row(&row)?.status {
        _ if row.version != step.version => return Ok(()),
        DistributionStatus::Running => (chunks::serve_next(&txn, &mut row).await?, DistributionStatus::Completed),
        DistributionStatus::Revoking => (revoke::revoke_some(&txn, &mut row).await?, DistributionStatus::Revoked),
        _ => return Ok(()),
    };
    if is_done {
        distributions::finish(&txn, &mut row, then).await
    } else {
        distributions::save_and_continue(&txn, &mut row).await
    }
}

async fn fail(txn: Txn, step: DistributionStep, reason: &str) -> store::Result<()> {
    let mut row = distributions::lock(&txn, step.distribution_id).await?;
    if row.version == step.version {
        row.failure = Some(reason.to_owned());
        distributions::finish(&txn, &mut row, DistributionStatus::Failed).await?;
    }
    Ok(())
}
