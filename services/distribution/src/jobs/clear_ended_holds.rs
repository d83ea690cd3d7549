//! Deletes the holds that ended unconfirmed, once they are past their time.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::orders::checkout::delete_ended_holds;

pub struct ClearEndedHolds {
    pub retention: TimeDelta,
}

#[async_trait::async_trait]
impl Job for ClearEndedHolds {
    fn rules(&self) -> Rules {
        Rules { every: Some(TimeDelta::minutes(10)), ..Rules::of(Kind("clear_ended_holds")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(
            |txn: Txn| async move { delete_ended_holds(&txn, txn.now() - self.retention).await.map(Next::again_if) },
        )
        .await
    }
}
