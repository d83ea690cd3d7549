//! Deletes the forecasts that are past their time.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::reporting::forecasts;

const KEPT_FOR: TimeDelta = TimeDelta::days(7);

pub struct ClearOldForecasts;

#[async_trait::async_trait]
impl Job for ClearOldForecasts {
    fn rules(&self) -> Rules {
        Rules { every: Some(TimeDelta::minutes(10)), ..Rules::of(Kind("clear_old_forecasts")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let clear = |txn: Txn| async move {
            forecasts::delete_made_before(&txn, txn.now() - KEPT_FOR).await.map(|()| Next::Done)
        };
        run.write(clear).await
    }
}
