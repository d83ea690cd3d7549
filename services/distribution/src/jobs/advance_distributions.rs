//! Sees a distribution through: it starts one that is scheduled, has its steps taken, and deletes rows that are not wanted.
//! With Kafka it sends a step again until that has been taken, so nothing depends on Kafka keeping a message.

use catalog::Catalog;
use domain::files::distribution::DistributionStatus::{Revoking, Running, Scheduled};
use domain::files::distribution::{DistributionRecord, DistributionStep, FollowUp, RESEND_AFTER};
use domain::id::DistributionId;
use events::Kafka;
use jobs::{Committed, Job, Next, Rules, Run};
use service_kit::telemetry::continue_trace;
use store::files::distributions;
use store::files::distributions::{chunks, upload};
use store::platform::jobs::AT_ONCE;
use store::{Error, Txn};
use tracing::Instrument;

use crate::files::step::{self, Advance};

const CHUNKS_DELETED_AT_ONCE: u64 = 50;

pub struct AdvanceDistributions {
    pub catalog: Catalog,
    pub kafka: Option<Kafka>,
}

#[async_trait::async_trait]
impl Job for AdvanceDistributions {
    fn rules(&self) -> Rules {
        Rules::of(distributions::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let Some(record) = distributions::find(&run.db, run.subject()).await? else {
            return run.leave(Next::Done).await;
        };
        if !matches!(record.status, Some(Running | Revoking)) {
            return run.write(|txn| start_or_delete_if_due(txn, record.id)).await;
        }
        let (step, trace_parent) =
            (DistributionStep { distribution_id: record.id, version: record.version }, record.trace_parent.as_deref());
        let ask_again_at = run.db.now() + RESEND_AFTER;
        if step::waits_for_resume(&self.catalog, &record).await {
            return run.leave(Next::At(ask_again_at)).await;
        }
        let Some(kafka) = &self.kafka else {
            let taken = run
                .write(|txn| take_step(txn, step))
                .instrument(continue_trace("advance distribution", trace_parent))
                .await;
            return match taken {
                // A pause that the cache had not heard of yet.
                Err(error) if matches!(error.downcast_ref(), Some(Error::Refused(_))) => {
                    run.leave(Next::At(ask_again_at)).await
                }
                taken => taken.inspect(|_| step::steps_taken().increment(1)),
            };
        };
        kafka.send_step(step, trace_parent).await?;
        let was_sent_before = run.cursor()? == Some(step.version);
        run.set_cursor(&step.version)?;
        run.leave(if was_sent_before { Next::StillWaiting(ask_again_at) } else { Next::At(ask_again_at) }).await
    }
}

async fn take_step(txn: Txn, step: DistributionStep) -> store::Result<Next> {
    if let Advance::Failed(reason) = step::take(&txn, step).await? {
        tracing::warn!(reason, distribution_id = %step.distribution_id, "a distribution has failed");
    }
    Ok(Next::Again)
}

async fn start_or_delete_if_due(txn: Txn, id: DistributionId) -> store::Result<Next> {
    let mut record = distributions::lock(&txn, id).await?;
    match record.status {
        Some(Running | Revoking) => Ok(Next::Again),
        _ if record.due_at.is_none_or(|due_at| due_at > txn.now()) => Ok(Next::at_or_done(record.due_at)),
        Some(Scheduled) => {
            let follow_up = record.run(txn.now());
            distributions::save(&txn, &mut record, follow_up).await.map(|()| Next::Again)
        }
        // An abandoned upload, or a dry run that nobody started.
        _ => delete_some_rows(&txn, record).await,
    }
}

async fn delete_some_rows(txn: &Txn, mut record: DistributionRecord) -> store::Result<Next> {
    if chunks::delete_some(txn, record.id, CHUNKS_DELETED_AT_ONCE).await? == CHUNKS_DELETED_AT_ONCE {
        // It must look due by every clock from now on, or one that is behind this process's would use what is left.
        record.due_at = Some(AT_ONCE);
        return distributions::save(txn, &mut record, FollowUp::Nothing).await.map(|()| Next::Again);
    }
    if record.status.is_none() {
        return upload::delete(txn, record.id).await.map(|()| Next::Done);
    }
    if record.dry_run {
        chunks::delete_report(txn, record.id).await?;
    }
    record.due_at = None;
    distributions::save(txn, &mut record, FollowUp::Nothing).await.map(|()| Next::Done)
}
