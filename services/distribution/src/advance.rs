//! Takes a distribution some steps on. Each step and the message for the next commit together.

use std::time::{Duration, Instant};

use domain::distribution::DistributionStatus::{Failed, Revoking, Running};
use domain::distribution::{DistributionRecord, FollowUp};
use domain::event::DistributionStep;
use domain::template::TemplateStatus;
use events::Failure;
use store::{Error, Txn, distributions};

use crate::{Worker, chunks, revoke};

/// For this long a worker takes the next step itself, which saves waiting for its message. Then others have their turn.
const TURN: Duration = Duration::from_millis(250);

enum Advance {
    /// With the step that it has queued, if any.
    Made(Option<DistributionStep>),
    /// The message is void, or the template is paused.
    NotWanted,
    /// The distribution has failed for good, for this reason.
    Failed(String),
}

impl Worker {
    pub(crate) async fn advance(&self, mut step: DistributionStep) -> Result<(), Failure> {
        let began = Instant::now();
        while let Some(next) = self.advance_once(step).await?.filter(|_| began.elapsed() < TURN) {
            step = next;
        }
        Ok(())
    }

    /// Gives the step that follows.
    async fn advance_once(&self, step: DistributionStep) -> Result<Option<DistributionStep>, Failure> {
        match self.try_to_advance(step).await {
            Ok(Advance::Made(next)) => {
                self.steps.increment(1);
                return Ok(next);
            }
            // The refusal is a pause that the cache had not heard of yet.
            Ok(Advance::NotWanted) | Err(Error::Refused(_)) => {}
            Ok(Advance::Failed(reason)) => return Err(Failure::Permanent(reason)),
            Err(error @ Error::NotFound(_)) => return Err(Failure::Permanent(error.to_string())),
            Err(error) if error.is_outage() => return Err(Failure::temporary(error)),
            // An operator may mend this one. The sweeper will ask again, and meanwhile other distributions go on.
            Err(error) => {
                tracing::error!(%error, distribution_id = %step.distribution_id, "a step of a distribution failed");
            }
        }
        Ok(None)
    }

    async fn try_to_advance(&self, step: DistributionStep) -> store::Result<Advance> {
        let record =
            distributions::find(&self.db, step.distribution_id).await?.ok_or(Error::NotFound("distribution"))?;
        if record.version != step.version || self.waits_for_resume(&record).await {
            return Ok(Advance::NotWanted);
        }
        self.db.write(|txn| take_step(txn, step)).await
    }

    /// A paused template makes its distributions wait, without a lock, until the sweeper asks again. If the cache
    /// cannot tell, the step itself finds out.
    async fn waits_for_resume(&self, record: &DistributionRecord) -> bool {
        if record.dry_run || record.status != Some(Running) {
            return false;
        }
        let template = self.catalog.find(record.template_id).await.ok().flatten();
        template.is_some_and(|template| template.value.status_at(self.db.now()) == TemplateStatus::Paused)
    }
}

async fn take_step(txn: Txn, step: DistributionStep) -> store::Result<Advance> {
    let mut record = distributions::lock(&txn, step.distribution_id).await?;
    let follow_up = match record.status {
        _ if record.version != step.version => return Ok(Advance::NotWanted),
        Some(Running) => chunks::serve_next(&txn, &mut record).await?,
        Some(Revoking) => revoke::revoke_some(&txn, &mut record).await?,
        _ => return Ok(Advance::NotWanted),
    };
    let has_next = matches!(follow_up, FollowUp::QueueStep);
    distributions::save(&txn, &mut record, follow_up).await?;
    let made = Advance::Made(has_next.then_some(DistributionStep { version: record.version, ..step }));
    Ok(record.failure.filter(|_| record.status == Some(Failed)).map_or(made, Advance::Failed))
}
