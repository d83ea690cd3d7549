//! Erases the customers who have asked for it. All who are waiting share one pass through the files, the log and the records.

use chrono::TimeDelta;
use domain::id::ErasureId;
use jobs::{Committed, Job, Next, Rules, Run};
use store::customers::erasure;
use store::customers::erasure_pass::{self, Step};

pub struct EraseCustomers;

#[async_trait::async_trait]
impl Job for EraseCustomers {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, every: Some(TimeDelta::days(1)), ..Rules::of(erasure::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        step_of_pass(run, None).await
    }
}

/// For an erasure that has failed in the shared pass.
pub struct EraseOneCustomer;

#[async_trait::async_trait]
impl Job for EraseOneCustomer {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, ..Rules::of(erasure::JOB_FOR_ONE) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        step_of_pass(run, Some(run.subject())).await
    }
}

async fn step_of_pass(run: &Run, alone: Option<ErasureId>) -> anyhow::Result<Committed> {
    let (pass, next) = match erasure_pass::step(&run.db, alone, run.cursor()?.flatten()).await? {
        Step::NobodyWaits => (None, Next::Done),
        Step::Unfinished(pass) => (Some(pass), Next::Again),
        Step::Ended => (None, Next::Again),
    };
    run.set_cursor(&pass)?;
    run.leave(next).await
}
