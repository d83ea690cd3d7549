//! Grants one automation's rewards as they fall due. It sleeps until the soonest, however many are waiting.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::automations::granting;
use store::platform::jobs::AT_ONCE;

pub struct GrantRewards;

#[async_trait::async_trait]
impl Job for GrantRewards {
    fn rules(&self) -> Rules {
        Rules { at_once: 2, ..Rules::of(granting::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let next = |time| if time == Some(AT_ONCE) { Next::Again } else { Next::at_or_done(time) };
        run.write(|txn: Txn| async move { granting::advance(&txn, run.subject()).await.map(next) }).await
    }
}
