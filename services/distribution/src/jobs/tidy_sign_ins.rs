//! Deletes the texts that no limit counts any more, and customers' sessions that have ended.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::discovery::sign_in;
use store::identity::customer_sessions;

const SESSIONS_AT_A_TIME: u64 = 5000;

pub struct TidySignIns;

#[async_trait::async_trait]
impl Job for TidySignIns {
    fn rules(&self) -> Rules {
        Rules { every: Some(TimeDelta::minutes(10)), ..Rules::of(Kind("tidy_sign_ins")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let tidy = |txn: Txn| async move {
            sign_in::delete_old(&txn).await?;
            Ok(Next::again_if(customer_sessions::delete_expired(&txn, SESSIONS_AT_A_TIME).await? == SESSIONS_AT_A_TIME))
        };
        run.write(tidy).await
    }
}
