//! Deletes the entries of the log that are past their time.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::events::event_log;

pub struct ClearOldEvents {
    pub retention: TimeDelta,
}

#[async_trait::async_trait]
impl Job for ClearOldEvents {
    fn rules(&self) -> Rules {
        Rules { every: Some(TimeDelta::minutes(10)), ..Rules::of(Kind("clear_old_events")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.leave(Next::again_if(event_log::clear_before(&run.db, run.db.now() - self.retention).await?)).await
    }
}
