//! Deletes the replies that are too old to be asked for again.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::platform::idempotency;

const AT_A_TIME: u64 = 5000;

pub struct ClearIdempotencyRecords;

#[async_trait::async_trait]
impl Job for ClearIdempotencyRecords {
    fn rules(&self) -> Rules {
        Rules { every: Some(TimeDelta::minutes(10)), ..Rules::of(Kind("clear_idempotency_records")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let clear =
            |txn: Txn| async move { Ok(Next::again_if(idempotency::delete_old(&txn, AT_A_TIME).await? == AT_A_TIME)) };
        run.write(clear).await
    }
}
