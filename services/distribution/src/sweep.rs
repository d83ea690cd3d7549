//! Acts on distributions whose time has come: those that are due to start, those whose message may be lost, and
//! those whose rows are not wanted any more. So nothing depends on Kafka keeping a message.

use chrono::DateTime;
use domain::distribution::DistributionStatus::{Revoking, Running, Scheduled};
use domain::distribution::{DistributionRecord, FollowUp};
use domain::id::DistributionId;
use service_kit::host::Backlog;
use store::distributions::{self, chunks, due, upload};
use store::{Database, Txn};

use crate::backlog::{Step, work_through};

const DISTRIBUTIONS_READ_AT_ONCE: u64 = 100;
const CHUNKS_DELETED_AT_ONCE: u64 = 50;

pub async fn sweep(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { due::ids(db, &skipped, DISTRIBUTIONS_READ_AT_ONCE).await };
    work_through(next, |id| db.write(move |txn| sweep_one(txn, id))).await
}

async fn sweep_one(txn: Txn, id: DistributionId) -> store::Result<Step> {
    let Some(mut record) = due::lock(&txn, id).await? else { return Ok(Step::Skipped) };
    match record.status {
        Some(Scheduled) => {
            let follow_up = record.run(txn.now());
            distributions::save(&txn, &mut record, follow_up).await?;
        }
        Some(Running | Revoking) => due::resend_step(&txn, &record).await?,
        // An abandoned upload, or a dry run that nobody started.
        _ => delete_some_rows(&txn, record).await?,
    }
    Ok(Step::Taken)
}

/// The distribution stays due until the last of its rows are gone.
async fn delete_some_rows(txn: &Txn, mut record: DistributionRecord) -> store::Result<()> {
    if chunks::delete_some(txn, record.id, CHUNKS_DELETED_AT_ONCE).await? == CHUNKS_DELETED_AT_ONCE {
        // It must look due by every clock from now on, or one that is behind this process's would use what is left.
        record.due_at = Some(DateTime::UNIX_EPOCH);
        return distributions::save(txn, &mut record, FollowUp::Nothing).await;
    }
    if record.status.is_none() {
        return upload::delete(txn, record.id).await;
    }
    if record.dry_run {
        chunks::delete_report(txn, record.id).await?;
    }
    record.due_at = None;
    distributions::save(txn, &mut record, FollowUp::Nothing).await
}
