//! What is done with the messages from Kafka.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use catalog::Catalog;
use domain::files::distribution::DistributionStep;
use domain::files::grant::Grant;
use domain::id::TemplateId;
use events::{Failure, Handler};
use service_kit::clock::DatabaseClock;
use store::files::distributions;
use store::platform::jobs::leases;
use store::{Database, Error, Txn};

use crate::files::step::{self, Advance};
use crate::grants;

/// For this long a worker takes the next step itself, which saves waiting for its message. Then others have their turn.
const TURN: Duration = Duration::from_millis(250);

pub struct Consumer {
    pub db: Database,
    pub catalog: Catalog,
    pub clock: DatabaseClock,
}

#[async_trait::async_trait]
impl Handler for Consumer {
    async fn advance_distribution(&self, mut step: DistributionStep) -> Result<(), Failure> {
        self.require_trusted_clock()?;
        let began = Instant::now();
        while let Some(next) = self.advance_once(step).await?.filter(|_| began.elapsed() < TURN) {
            step = next;
        }
        Ok(())
    }

    async fn grant(&self, grants: Vec<Grant>) -> Result<HashSet<TemplateId>, Failure> {
        self.require_trusted_clock()?;
        grants::grant_all(&self.db, &self.catalog, grants).await
    }
}

impl Consumer {
    /// To a clock that is ahead, a template may seem to have ended, and its grants would be refused for good.
    fn require_trusted_clock(&self) -> Result<(), Failure> {
        let wrong = || Failure::temporary("this process's clock may be ahead of the database's");
        self.clock.is_trusted().then_some(()).ok_or_else(wrong)
    }

    /// Gives the step that follows.
    async fn advance_once(&self, step: DistributionStep) -> Result<Option<DistributionStep>, Failure> {
        match self.try_to_advance(step).await {
            Ok(Advance::Made(next)) => {
                step::steps_taken().increment(1);
                Ok(next)
            }
            // The refusal is a pause that the cache had not heard of yet.
            Ok(Advance::Void) | Err(Error::Refused(_)) => Ok(None),
            Ok(Advance::Failed(reason)) => Err(Failure::Permanent(reason)),
            Err(error @ Error::NotFound(_)) => Err(Failure::Permanent(error.to_string())),
            Err(error) if error.is_outage() => Err(Failure::temporary(error)),
            // An operator may mend this one. Its job will send the step again, and meanwhile other distributions go on.
            Err(error) => self.report(step, &error.to_string()).await.map(|()| None).map_err(Failure::temporary),
        }
    }

    async fn try_to_advance(&self, step: DistributionStep) -> store::Result<Advance> {
        let record =
            distributions::find(&self.db, step.distribution_id).await?.ok_or(Error::NotFound("distribution"))?;
        if record.version != step.version || step::waits_for_resume(&self.catalog, &record).await {
            return Ok(Advance::Void);
        }
        self.db.write(|txn: Txn| async move { step::take(&txn, step).await }).await
    }

    async fn report(
        &self,
        DistributionStep { distribution_id, .. }: DistributionStep,
        error: &str,
    ) -> store::Result<()> {
        tracing::error!(error, %distribution_id, "a step of a distribution failed");
        metrics::counter!("job_failures_total", "name" => distributions::JOB.0).increment(1);
        let note =
            |txn: Txn| async move { leases::note_failure(&txn, distributions::JOB, distribution_id, error).await };
        self.db.write(note).await
    }
}
