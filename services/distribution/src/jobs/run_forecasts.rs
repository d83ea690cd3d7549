//! Takes a draft through past orders. A worker that takes over starts again, since nothing has been written.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::reporting::forecasts;

const MAX_ORDERS: usize = 1_000_000;
/// After this many, the forecast has failed.
const MAX_ATTEMPTS: i64 = 3;

pub struct RunForecasts;

#[async_trait::async_trait]
impl Job for RunForecasts {
    fn rules(&self) -> Rules {
        Rules::of(forecasts::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let Some((forecast, draft)) = forecasts::find_running(&run.db, run.subject()).await? else {
            return run.leave(Next::Done).await;
        };
        let period = (&(forecast.from..forecast.to), forecast.time_zone);
        let result = &match run.attempts() {
            ..=MAX_ATTEMPTS => {
                Some(forecasts::replay(&run.db, serde_json::from_str(&draft)?, period, MAX_ORDERS).await?)
            }
            _ => None,
        };
        run.write(|txn: Txn| async move {
            forecasts::finish(&txn, run.subject(), result.as_ref()).await.map(|()| Next::Done)
        })
        .await
    }
}
