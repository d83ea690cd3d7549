//! One turn of one job: its steps, the renewal of its lease, and what is recorded if it fails or is stopped.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::anyhow;
use chrono::TimeDelta;
use futures_util::FutureExt;
use store::platform::jobs::leases::{LEASE, Lease};
use store::{Database, Txn};
use tokio_util::sync::CancellationToken;

use crate::job::{Job, Rules};
use crate::run::Run;

const RENEWAL_PAUSE: Duration = Duration::from_secs(LEASE.num_seconds().unsigned_abs() / 3);
/// A job that fails is tried again after a quarter of the time for which it has been failing, within these bounds.
const SHORTEST_RETRY: TimeDelta = TimeDelta::milliseconds(250);
const LONGEST_RETRY: TimeDelta = TimeDelta::seconds(60);
/// A process that is stopping does not wait longer for its database. The lease then ends by itself.
const ABANDON_WAIT: Duration = Duration::from_secs(2);

pub(crate) fn failures(rules: Rules) -> metrics::Counter {
    metrics::counter!("job_failures_total", "name" => rules.kind.0)
}

pub(crate) async fn attempt(db: Database, job: &dyn Job, lease: Lease, stopping: CancellationToken) {
    let run = &Run::new(db, lease, job.rules().every);
    let steps = AssertUnwindSafe(take_steps(job, run)).catch_unwind();
    let outcome = tokio::select! {
        biased;
        outcome = steps => Some(outcome.unwrap_or_else(|_| Err(anyhow!("it panicked")))),
        () = keep_renewing(run) => return,
        () = stopping.cancelled() => None,
    };
    match outcome {
        Some(Ok(())) => {}
        Some(Err(error)) => record_failure(job.rules(), run, &error).await,
        None => {
            let abandon = run.db.write(|txn: Txn| async move { run.lease.abandon(&txn).await });
            let _ = tokio::time::timeout(ABANDON_WAIT, abandon).await;
        }
    }
}

async fn take_steps(job: &dyn Job, run: &Run) -> anyhow::Result<()> {
    let steps = metrics::counter!("job_steps_total", "name" => job.rules().kind.0);
    loop {
        let committed = job.step(run).await?;
        steps.increment(1);
        if !committed.keeps_lease {
            return Ok(());
        }
    }
}

/// Returns if the job has passed to another worker.
async fn keep_renewing(run: &Run) {
    loop {
        tokio::time::sleep(RENEWAL_PAUSE).await;
        // A failure is left to the next try, or to the step's own commit.
        if let Ok(false) = run.db.write(|txn: Txn| async move { run.lease.renew(&txn).await }).await {
            // The step itself may have ended the lease just now, and must be left to act on its commit.
            return tokio::time::sleep(RENEWAL_PAUSE).await;
        }
    }
}

async fn record_failure(rules: Rules, Run { db, lease, .. }: &Run, error: &anyhow::Error) {
    failures(rules).increment(1);
    let error = &service_kit::with_causes(error);
    // Ever more seldom, so that an outage does not bury its own cause.
    if lease.attempts.unsigned_abs().is_power_of_two() {
        tracing::warn!(job = rules.kind.0, subject = %lease.subject, error, "job failed; it will keep trying");
    }
    let failing_for = lease.failing_since.map_or(TimeDelta::zero(), |since| db.now() - since);
    let retry_at = db.now() + (failing_for / 4).clamp(SHORTEST_RETRY, LONGEST_RETRY);
    // If this fails too, the job is taken again when its lease ends.
    let _ = db.write(|txn: Txn| async move { lease.record_failure(&txn, error, retry_at).await }).await;
}
